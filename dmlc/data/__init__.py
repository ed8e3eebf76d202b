"""Data sets: column roles, readers, sampling and publishing."""
