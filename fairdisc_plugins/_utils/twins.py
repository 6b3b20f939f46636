"""Labels that count as different, though a person may have meant one."""

import unicodedata
from collections.abc import Iterable
from itertools import repeat

from fairdisc_plugins._utils.wording import counted, listing, quoted

MIN_NAMED_ROWS = 5
"""A label that fewer rows hold could point to one person, so it is counted and never named."""
_MOST_NOTES = 3


def twin_notes(
    column: str, labels: Iterable[object], rows: Iterable[float] | None = None
) -> list[str]:
    """Point out labels that differ only in closing punctuation, quotes or the width of letters.

    `rows` counts each label, so that a rare one is not named. Without it, pass no rare label.

    >>> twin_notes("sex", ["Male", "MALE", "Male.", "Female"], [50, 2, 9, 60])
    ["In 'sex', 'Male' and 'Male.' count as different labels. If they are one, clean the column."]
    >>> twin_notes("sex", ["Male", "Male."], [50, 1])[0].split(" count")[0]
    "In 'sex', 'Male' and 1 rare spelling"
    """
    alike: dict[str, dict[str, tuple[float, str]]] = {}
    counts = repeat(MIN_NAMED_ROWS) if rows is None else rows
    for label, n_rows in zip(labels, counts, strict=False):
        key = str(label).casefold()
        twins = alike.setdefault(
            unicodedata.normalize("NFKC", key).rstrip(".,;!").strip("'\" "), {}
        )
        twins[key] = max(twins.get(key, (0, "")), (n_rows, str(label)))
    notes = []
    for twins in [twins for twins in alike.values() if len(twins) > 1][:_MOST_NOTES]:
        names = [quoted(label) for n_rows, label in twins.values() if n_rows >= MIN_NAMED_ROWS]
        if n_rare := len(twins) - len(names):
            names.append(counted(n_rare, "rare spelling"))
        notes.append(
            f"In {quoted(column)}, {listing(names, quote=False)} count as different labels. If "
            "they are one, clean the column."
        )
    return notes
