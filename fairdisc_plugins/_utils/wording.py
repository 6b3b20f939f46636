"""Lists and counts as they read in a sentence."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_FLAGS: ContextVar[Mapping[str, str]] = ContextVar("flags")


def argument(name: str, value: str | None = None) -> str:
    """An argument as the reader of a message would type it: in Python, or as a command's flag.

    >>> argument("max_gap"), argument("weight_type", "frequency")
    ('max_gap', "weight_type='frequency'")
    >>> with arguments_as_flags({"weight_type": "--weight-type"}):
    ...     argument("max_gap"), argument("weight_type", "frequency")
    ('max_gap', '--weight-type frequency')
    """
    if flag := _FLAGS.get({}).get(name):
        return flag if value is None else f"{flag} {value}"
    return name if value is None else f"{name}={value!r}"


@contextmanager
def arguments_as_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Within this, `argument` spells these arguments as their flags."""
    token = _FLAGS.set(flags)
    try:
        yield
    finally:
        _FLAGS.reset(token)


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
