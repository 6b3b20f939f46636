"""How a model's scores differ between groups, and how well they work for each."""
