"""scikit-learn estimators that remove bias from training data."""

from fairdisc_plugins.preprocessing._classifier import DebiasedClassifier
from fairdisc_plugins.preprocessing._goal import TunedMetric
from fairdisc_plugins.preprocessing._inputs import as_sample_weight
from fairdisc_plugins.preprocessing._models import (
    FrameEncoder,
    chance_of,
    default_classifier,
    fit_weighted,
    takes_frames,
)
from fairdisc_plugins.preprocessing._path import removal_path
from fairdisc_plugins.preprocessing._refusal import UnreachableGapError
from fairdisc_plugins.preprocessing._remover import SensitiveAttributeRemover
from fairdisc_plugins.preprocessing._reweighing import LatentClassReweighing
from fairdisc_plugins.preprocessing._tuned import TunedDebiaser
from fairdisc_plugins.preprocessing._tuner import CutoffWarning

__all__ = [
    "CutoffWarning",
    "DebiasedClassifier",
    "FrameEncoder",
    "LatentClassReweighing",
    "SensitiveAttributeRemover",
    "TunedDebiaser",
    "TunedMetric",
    "UnreachableGapError",
    "as_sample_weight",
    "chance_of",
    "default_classifier",
    "fit_weighted",
    "removal_path",
    "takes_frames",
]
