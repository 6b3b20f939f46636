"""Show users' text without letting it act on a terminal or reorder a line."""

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    r"""Spell out control characters.

    >>> print(printable("\x1b[31mred\n"))
    \x1b[31mred\n
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))
