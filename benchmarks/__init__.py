"""Side-by-side measurements of dmlc and its peers."""
