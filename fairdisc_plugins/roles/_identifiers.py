"""Tell the columns that name rows or people from those that describe them."""

from fairdisc_plugins.tables import Profile


def is_identifier(profile: Profile) -> bool:
    """Whether the column may never be a group, a stratum or an indicator."""
    return profile.is_identifier
