"""Subgroups that fare worse than the rest, though every single column may look fair."""
