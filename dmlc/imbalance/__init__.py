"""How imbalanced the labels are, and how often rare ones share a row with common ones."""
