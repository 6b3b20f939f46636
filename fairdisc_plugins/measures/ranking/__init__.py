"""Which columns look like sensitive attributes."""
