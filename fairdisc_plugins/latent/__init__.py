"""The latent class model."""

from fairdisc_plugins.latent._indicators import (
    MAX_INDICATOR_LEVELS,
    Continuous,
    Indicators,
    Missing,
)
from fairdisc_plugins.latent._model import LatentClassModel, UnseenLevelWarning
from fairdisc_plugins.latent._problem import Problem
from fairdisc_plugins.latent._selection import Criterion

__all__ = [
    "MAX_INDICATOR_LEVELS",
    "Continuous",
    "Criterion",
    "Indicators",
    "LatentClassModel",
    "Missing",
    "Problem",
    "UnseenLevelWarning",
]
