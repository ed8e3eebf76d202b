"""Steps, which are also the commands, and job files that run several as one."""
