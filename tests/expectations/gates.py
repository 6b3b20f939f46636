"""One of each gate, and a way to run them."""

import great_expectations as gx
import numpy as np

from fairdisc_plugins import Baseline
from fairdisc_plugins import expectations as fair
from fairdisc_plugins.datasets import load_adult

INDICATORS = ["age", "education", "occupation", "marital-status"]
OUTCOME = {"group_columns": "sex", "target_column": "income", "favorable_label": ">50K"}


def biased():
    """Every gate fails on these rows."""
    frame = load_adult().head(3000)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(frame))
    return frame.assign(
        guess=np.where(frame["relationship"] == "Husband", ">50K", "<=50K"), w=weights
    )


def fair_rows():
    """The same rows with sex dealt at random. Only the undeclared and the shares gates fail."""
    frame = biased()
    return frame.assign(sex=np.random.default_rng(1).permutation(frame["sex"]))


def arguments():
    baseline = Baseline.fit(fair_rows(), groups="sex", indicators=INDICATORS, n_components=4)
    scan = {"sensitive_columns": "sex", "target_column": "income"}
    return {
        fair.ExpectMaxGroupDiscrepancyToBeBelow: {
            "group_columns": "sex",
            "indicator_columns": INDICATORS,
            "threshold": 0.1,
        },
        fair.ExpectNoIndirectSensitiveAttributes: scan | {"threshold": 0.2},
        fair.ExpectSensitiveLeakageToBeBelow: scan | {"threshold": 0.6},
        fair.ExpectNoUndeclaredSensitiveAttributes: {
            "target_column": "income",
            "favorable_label": ">50K",
            "declared_columns": ["race"],
        },
        fair.ExpectGroupDiscrepancyDriftToBeBelow: {"baseline": baseline, "threshold": 0.1},
        fair.ExpectOutcomeRatioToBeAbove: OUTCOME | {"threshold": 0.7},
        fair.ExpectNoDisadvantagedSubgroups: {
            "columns": ["sex"],
            "target_column": "income",
            "favorable_label": ">50K",
            "threshold": 0.7,
        },
        fair.ExpectLabelBiasToBeBelow: OUTCOME | {"metric": "DPL", "threshold": 0.1},
        fair.ExpectPredictionGapToBeBelow: OUTCOME
        | {"prediction_column": "guess", "metric": "worst", "threshold": 0.1},
        fair.ExpectMeanRatioToBeAbove: {
            "group_columns": "sex",
            "target_column": "hours-per-week",
            "strata_columns": "race",
            "threshold": 0.92,
        },
        fair.ExpectScoreGapToBeBelow: OUTCOME | {"score_column": "age", "threshold": 0.08},
        fair.ExpectGroupSharesToMatch: {
            "group_columns": "sex",
            "expected": {"Female": 0.5, "Male": 0.5},
        },
    }


GATES = [getattr(fair, name) for name in fair.__all__ if name.startswith("Expect")]


def batch_definition(context):
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("people")
    return asset.add_batch_definition_whole_dataframe("all")


def validate(frame, expectation, **options):
    definition = batch_definition(gx.get_context(mode="ephemeral"))
    return definition.get_batch({"dataframe": frame}).validate(expectation, **options)


def add_checkpoint(context, expectations, actions=()):
    suite = context.suites.add(gx.ExpectationSuite("fairness", expectations))
    definition = gx.ValidationDefinition(name="people", data=batch_definition(context), suite=suite)
    definitions = [context.validation_definitions.add(definition)]
    return context.checkpoints.add(
        gx.Checkpoint(name="gate", validation_definitions=definitions, actions=list(actions))
    )
