"""What a column's name and labels suggest about it. These are hints, which the report states."""

import re
from collections.abc import Sequence

from fairdisc_plugins.tables import Profile, label_key

_NAMES = {
    "sex": "sex gender female male",
    "race": "race racial ethnicity ethnic caste",
    "age": "age ppage dob birthdate birthyear",
    "religion": "religion faith",
    "disability": "disability disabled",
    "origin": "nationality citizenship native birthplace",
    "orientation": "sexuality sexual",
    "family": "marital pregnant pregnancy",
}
_LABELS = {
    "sex": "male female man woman men women",
    "race": "white black asian hispanic latino caucasian african-american",
    "religion": "christian muslim jewish hindu buddhist sikh catholic protestant",
}
_CODES = "code id zip zipcode postcode postal region state county country district group language"
_MOST_GUESSED_GROUPS = 60


def words_of(name: str) -> set[str]:
    """
    >>> sorted(words_of("applicantAge_2020"))
    ['age', 'applicant']
    """
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def holds_codes(name: str) -> bool:
    """Whether whole numbers under this name stand for categories, which bins would blend."""
    words = words_of(name)
    kinds = {kind for kind, names in _NAMES.items() if words.intersection(names.split())}
    return "age" not in kinds and bool(kinds or words.intersection(_CODES.split()))


def names_an_age(name: str) -> bool:
    words = words_of(name)
    return bool(words.intersection(_NAMES["age"].split())) and words.isdisjoint(_CODES.split())


def likely_sensitive(profiles: Sequence[Profile]) -> list[str]:
    """For each kind of protected trait, the column that looks most like it."""
    found: list[str] = []
    for kind, names in _NAMES.items():
        ranked = []
        for profile in profiles:
            is_measure = kind == "age" and profile.kind != "category"
            if profile.column in found or (
                profile.distinct > _MOST_GUESSED_GROUPS and not is_measure
            ):
                continue
            words = words_of(profile.column)
            labels = set() if is_measure else set(map(label_key, profile.labels))
            if words.intersection(names.split()):
                ranked.append((0, len(words), profile.column))
            elif len(labels.intersection(_LABELS.get(kind, "").split())) > 1:
                ranked.append((1, len(words), profile.column))
        found += [column for *_, column in sorted(ranked)[:1]]
    return found
