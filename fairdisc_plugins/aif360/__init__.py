"""The pre-processors as AIF360 Transformers, for `BinaryLabelDataset`."""

from fairdisc_plugins._utils.extras import import_extra

import_extra("aif360", "aif360")

from fairdisc_plugins.aif360._datasets import ReducedDataset, dataset_to_frame  # noqa: E402
from fairdisc_plugins.aif360._transformers import (  # noqa: E402
    LatentClassReweighing,
    SensitiveAttributeRemover,
    TunedDebiaser,
)

__all__ = [
    "LatentClassReweighing",
    "ReducedDataset",
    "SensitiveAttributeRemover",
    "TunedDebiaser",
    "dataset_to_frame",
]
