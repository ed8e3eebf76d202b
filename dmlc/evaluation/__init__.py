"""Cross-validation, and comparisons between configurations."""
