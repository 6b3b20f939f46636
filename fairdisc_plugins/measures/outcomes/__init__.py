"""How labels and decisions differ between groups."""
