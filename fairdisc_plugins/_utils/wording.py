"""Lists and counts as they read in a sentence."""

import difflib
from collections.abc import Iterable


def listing(
    items: Iterable[object], most: int = 5, *, quote: bool = True, last: str = "and"
) -> str:
    """Join items, and count those past the first `most`.

    >>> listing("abc"), listing("abcd", most=2)
    ("'a', 'b' and 'c'", "'a', 'b' and 2 more")
    """
    words = [quoted(item) if quote else str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def short(item: object, longest: int = 80) -> str:
    """A user's name or label, cut to a length that a sentence can hold."""
    text = str(item)
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def quoted(item: object, longest: int = 80) -> str:
    return f"'{short(item, longest)}'"


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """Put a count before its noun.

    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"


def near_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` may be a slip for.

    >>> near_name("educaton", ["age", "Education"])
    'Education'
    """
    folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.7)
    return folded[near[0]] if near else None
