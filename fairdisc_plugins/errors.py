"""The errors that this package raises. A bad definition and bad data are different faults."""

__all__ = ["DataError", "DefinitionError", "FairdiscError"]


class FairdiscError(ValueError):
    """Base of every error whose message is written for the user."""


class DefinitionError(FairdiscError):
    """An argument, or a stored model or baseline, is wrong whatever the data holds."""


class DataError(FairdiscError):
    """The data cannot answer the question: it is empty, lacks a column, or is past a limit."""
