"""Labels that count as different, though a person may have meant one."""

import unicodedata
from collections.abc import Iterable

from fairdisc_plugins._utils.wording import listing, quoted

_MOST_NOTES = 3


def twin_notes(column: str, labels: Iterable[object]) -> list[str]:
    """Point out labels that differ only in closing punctuation, quotes or the width of letters.

    >>> twin_notes("sex", ["Male", "MALE", "Male.", "Female"])
    ["In 'sex', 'Male' and 'Male.' count as different labels. If they are one, clean the column."]
    """
    alike: dict[str, dict[str, object]] = {}
    for label in labels:
        key = str(label).casefold()
        stem = unicodedata.normalize("NFKC", key).rstrip(".,;!").strip("'\" ")
        alike.setdefault(stem, {}).setdefault(key, label)
    return [
        f"In {quoted(column)}, {listing(twins.values())} count as different labels. If they are "
        "one, clean the column."
        for twins in alike.values()
        if len(twins) > 1
    ][:_MOST_NOTES]
