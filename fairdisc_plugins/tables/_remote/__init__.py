"""Tables whose rows stay in an engine. The plans are written once, in SQLAlchemy Core."""

from fairdisc_plugins.tables._remote._table import RemoteTable

__all__ = ["RemoteTable"]
