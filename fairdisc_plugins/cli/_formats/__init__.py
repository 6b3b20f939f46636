"""Read and write the formats that commands take. Importing this loads pandas and Arrow."""

from fairdisc_plugins.cli._formats._databases import database_file, database_name, open_database
from fairdisc_plugins.cli._formats._read import read
from fairdisc_plugins.cli._formats._sheet import Sheet

__all__ = ["Sheet", "database_file", "database_name", "open_database", "read"]
