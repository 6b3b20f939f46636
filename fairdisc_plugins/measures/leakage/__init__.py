"""How well all the other columns together give a sensitive one away."""
