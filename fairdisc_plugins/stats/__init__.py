"""Arrays in, numbers out: distances, tests and bounds."""
