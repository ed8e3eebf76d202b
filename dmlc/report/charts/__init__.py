"""The drawings of results. `dmlc.plot` and the page are both made of these."""
