"""SQL for an engine whose regular expressions cannot be used. It reads plain numbers from text.

Any other text with a digit counts as an amount that cannot be read, unless it is surely a key. So
a column may be refused here that a pattern would have set aside, and never the other way round.
"""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from string import ascii_lowercase, digits

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._dialect import DRAWS, Dialect, Sql, whole, word
from fairdisc_plugins.tables._labels import MISSING
from fairdisc_plugins.tables._values import CURRENCIES, MARKERS, MONTHS, OTHER_DIGITS, Form, Reading

_GOLDEN_STEP = 663_608_943
_SPACES, _INVISIBLE = "\t\n\r\xa0", "\xad\u200b\u200e\u2060\ufeff"
"""The commonest, as each takes a call of its own."""
_GAP = "~"
"""Stands for a space, which some engines ignore at the end of a text."""
_OTHER_DIGITS = [
    chr(j)
    for low, high in re.findall("(.)-(.)", OTHER_DIGITS)
    for j in range(ord(low), ord(high) + 1)
]
_NOT_KEYS = [*CURRENCIES.split("|"), "about", "approx", "ca", "circa", "w", "week"]
"""Words that make an amount or a date of the digits that follow, as a month's name does."""


class Portable(Dialect):
    texts_at_once = 25

    def text(self, value: str) -> Sql:
        # Our own marks come by the hundred, and engines limit a statement's parameters.
        return (
            word(f"'{value}'") if re.fullmatch(r"[\w .~%@-]*", value, re.A) else sa.literal(value)
        )

    def without_nan(self, number: Sql) -> Sql:
        """Whether NaN is above all numbers or compares with none, it fails both tests."""
        is_infinite = self.number(1).op("/", precedence=8)(number) == self.number(0)
        is_finite = func.abs(number) <= self.number(sys.float_info.max)
        return sa.case((is_finite, number), (is_infinite, number))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        return sa.case((self.without_nan(number).is_not(None), super().bin(number, edges)))

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        """With no hash, golden-ratio steps are taken through the rows in the order they come."""
        position = func.row_number().over() % whole(DRAWS) + whole(seed % DRAWS)
        return position * whole(_GOLDEN_STEP) % whole(DRAWS)

    def label_key(self, text: Sql) -> Sql:
        seen = self._replaced(self._replaced(text, _INVISIBLE, ""), _SPACES, " ")
        key = self.null_if_empty(func.lower(func.trim(seen)))
        return func.nullif(key, self.text(MISSING))

    def cluster_key(self, text: Sql) -> Sql:
        key = self.label_key(text)
        return sa.case((sa.not_(self._is_among(key, [*MARKERS, "none"])), key))

    def form(self, text: Sql, date_format: str | None, code: Callable[[int], int] = int) -> Sql:
        bare, marks = self._bare(text)
        length, start = func.char_length(bare), func.substring(bare, whole(1), whole(1))
        is_digits, has_no_digit = self._is_empty(marks), func.char_length(marks) == length
        is_padded = self._is_like(bare, "0_%")
        is_point = self._is_signed(bare, marks, ".")
        thousands = [sign + "_" * n + ".___" for sign in ("", "-") for n in (1, 2, 3)]
        cases = [
            (self._is_empty(bare) | self._is_among(bare, [MISSING]), Form.BLANK),
            (self._is_among(bare, [x.replace(" ", _GAP) for x in MARKERS]), Form.MARKER),
            (self._is_among(bare, ["none"]), Form.NONE),
            (self._is_like(bare, '{"%') | self._is_like(bare, '_{"%'), Form.NESTED),
            (has_no_digit & self._is_among(start, _OTHER_DIGITS), Form.UNREADABLE),
            (has_no_digit, Form.WORDS),
            (is_digits & (length > whole(15)), Form.CODE),
            (
                is_digits & is_padded & (self._is_like(bare, "00%") | (length < whole(10))),
                Form.PADDED,
            ),
            (is_digits & is_padded, Form.CODE),
            (self._is_signed(bare, marks, "") & (length <= whole(16)), Form.WHOLE),
            (is_point & (self._is_like(bare, "0%") | self._is_like(bare, "-0%")), Form.POINT),
            (
                is_point & sa.or_(*(self._is_like(bare, x) for x in thousands)),
                Form.POINT_OR_THOUSANDS,
            ),
            (is_point, Form.POINT),
            (self._is_key(bare, marks), Form.OTHER),
        ]
        if date_format:
            # Any of these might be a date in that format.
            cases = [case for case in cases if case[1] <= Form.NONE or case[1] == Form.WORDS]
        whens = [(test, whole(code(form))) for test, form in cases]
        return sa.case(*whens, else_=whole(code(Form.UNREADABLE)))

    def serial(self, text: Sql) -> Sql:
        marks = self._replaced(self._replaced(text, " ", _GAP), digits, "")
        is_serial = self._is_empty(marks) & func.char_length(text).between(whole(1), whole(15))
        return sa.case((is_serial, sa.cast(text, sa.Double)), else_=whole(-1))

    def can_parse(self, reading: Reading) -> bool:
        return reading.is_plain

    def parse(self, text: Sql, reading: Reading) -> Sql:
        bare, marks = self._bare(text)
        is_number = self._is_signed(bare, marks, "") | self._is_signed(bare, marks, ".")
        has_digit = func.char_length(marks) < func.char_length(bare)
        return sa.case((is_number & has_digit, sa.cast(bare, sa.Double)))

    def _bare(self, text: Sql) -> tuple[Sql, Sql]:
        """The text trimmed and in lower case, and what is left of that without its digits."""
        bare = self._replaced(func.lower(func.trim(text)), " ", _GAP)
        return bare, self._replaced(bare, digits, "")

    def _is_signed(self, bare: Sql, marks: Sql, mark: str) -> Sql:
        """Whether it has only digits and this mark, after a minus or none."""
        is_unsigned = marks == self.text(mark) if mark else self._is_empty(marks)
        return is_unsigned | ((marks == self.text(f"-{mark}")) & self._is_like(bare, "-%"))

    def _is_key(self, bare: Sql, marks: Sql) -> Sql:
        """An e-mail address, a long hexadecimal such as a UUID, or letters and then digits."""
        letters = self._replaced(marks, "-_", "")
        is_hexadecimal = sa.and_(
            func.char_length(bare) >= whole(24),
            sa.not_(self._is_empty(letters)),
            self._is_empty(self._replaced(letters, "abcdefx", "")),
        )
        last = func.substring(letters, func.char_length(letters), whole(1))
        is_prefixed = sa.and_(
            func.substring(bare, whole(1), func.char_length(marks)) == marks,
            self._is_among(func.substring(marks, whole(1), whole(1)), ascii_lowercase),
            self._is_among(last, ascii_lowercase),
            sa.not_(self._is_like(marks, f"%{_GAP}%")),
            sa.not_(self._is_among(letters, _NOT_KEYS)),
            sa.not_(self._is_among(func.substring(marks, whole(1), whole(3)), MONTHS)),
        )
        return self._is_like(bare, "%@%") | is_hexadecimal | is_prefixed

    def _replaced(self, text: Sql, characters: str, new: str) -> Sql:
        return reduce(
            lambda x, old: func.replace(x, self.text(old), self.text(new)), characters, text
        )

    def _is_empty(self, text: Sql) -> Sql:
        return self.null_if_empty(text).is_(None)

    def _is_like(self, text: Sql, pattern: str) -> Sql:
        return text.like(self.text(pattern))

    def _is_among(self, text: Sql, words: Iterable[str]) -> Sql:
        return text.in_(list(map(self.text, words)))
