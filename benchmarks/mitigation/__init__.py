"""The accuracy, gaps and speed of the pre-processors."""
