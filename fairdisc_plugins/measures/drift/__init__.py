"""How far groups have moved apart since a baseline."""
