"""The latent class model."""

from fairdisc_plugins.latent._indicators import Continuous, Indicators, Missing
from fairdisc_plugins.latent._model import LatentClassModel, UnseenLevelWarning
from fairdisc_plugins.latent._problem import Problem
from fairdisc_plugins.latent._selection import Criterion

__all__ = [
    "Continuous",
    "Criterion",
    "Indicators",
    "LatentClassModel",
    "Missing",
    "Problem",
    "UnseenLevelWarning",
]
