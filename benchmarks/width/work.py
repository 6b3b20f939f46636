"""The work to time. Imports wait until they are needed, so that a cold run pays only its own."""

import io
import math
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import fairdisc_plugins as fair
from benchmarks.harness import peak_megabytes
from benchmarks.width import peers
from benchmarks.width.shapes import Data, Shape, pooled_gates

ANY = Shape(math.inf, math.inf, math.inf)
NARROW = Shape(100_000, 9, 2)
TRAINING = Shape(1_000_000, 500, 63)
REPAIRING = Shape(1_000_000, 500, 2)


class Work(NamedTuple):
    prepare: Callable
    """Takes a `Data`, and returns the call to time."""
    bare: Callable | None = peers.groupby_each
    """What it stands beside wherever its peer is not run."""
    peer: Callable | None = None
    largest: Shape = ANY
    largest_for_peer: Shape = Shape(100_000, 500, 2)
    is_met: Callable | None = None
    """Takes our seconds and those of `bare`."""


def package(name):
    return import_module(f"fairdisc_plugins.{name}")


def call(function):
    """Work that needs nothing made beforehand."""
    return lambda data: partial(function, data)


OUTCOME = {"groups": "group", "target": "hired"}
OUTCOME_COLUMNS = {"group_columns": "group", "target_column": "hired", "favorable_label": 1}


def discrepancy(data, **options):
    return fair.group_discrepancy(data.X, groups="group", **options).judge(0.1)


def frozen(data):
    return partial(discrepancy, data, model=data.model)


def drift(data):
    return lambda stored=data.baseline: fair.discrepancy_drift(data.X, baseline=stored).judge(0.1)


def proxies(data, **options):
    return fair.find_proxies(data.X, sensitive="group", **options).judge()


def leakage(data):
    return fair.sensitive_leakage(data.X, sensitive="group").judge(0.7)


def ranking(data):
    return fair.rank_sensitive_attributes(data.frame, target="hired")


def outcomes(data):
    return fair.outcome_rates(data.frame, **OUTCOME).judge()


def label_bias(data):
    return fair.label_bias(data.frame, **OUTCOME).judge(0.1, metric="DPL")


def gaps(data):
    return fair.prediction_gaps(data.frame, **OUTCOME, prediction="decided").judge(
        0.1, metric="worst"
    )


def on_outputs(function):
    """Work on the rows that have a model's outputs, which are made before the clock starts."""
    return lambda data: partial(function, data.outputs, data)


def within_strata(rows, _):
    return fair.outcome_rates(rows, **OUTCOME, strata="job").judge()


def cddl(rows, _):
    return fair.label_bias(rows, **OUTCOME, strata="job").judge(0.1, metric="CDDL")


def means(rows, _):
    return fair.mean_gaps(rows, groups="group", target="pay").judge(0.9)


def scores(metric, rows, _):
    return fair.score_gaps(rows, **OUTCOME, score="score").judge(0.05, metric=metric)


def shares(data):
    return fair.group_shares(data.frame, groups="group", expected=data.even_shares).judge()


def subgroups(data):
    return fair.find_subgroups(data.frame, columns=data.searched, target="hired").judge()


def audit_of_a_model(rows, _):
    roles = {"sensitive": "group", "target": "hired", "favorable_label": 1, "score": "score"}
    return fair.audit(rows, **roles, prediction="decided", ignore=["day", "pay"]).to_html()


def gates_to_repair(data):
    """The true ratio is 0.91. With few rows, not even equal rates could be shown to pass 0.95."""
    gates, least = package("gates"), 0.95 if data.shape.n_rows >= 10_000 else 0.87
    return [
        gates.ExpectOutcomeRatioToBeAbove(**OUTCOME_COLUMNS, threshold=least),
        gates.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="group", indicator_columns=data.features[:6], threshold=0.1
        ),
    ]


def audit(data):
    return fair.audit(data.frame, sensitive="group", target="hired", ignore="decided").to_html()


def agreement(name, data):
    result, function = data.result, getattr(package("comparison"), name)
    if name == "error_rate_agreement":
        return partial(function, result, rates=data.y.groupby(data.frame["group"]).mean())
    return partial(function, result, reference=result.matrix**2)


def compare(data):
    options = {"methods": "remover", "models": "linear", "n_splits": 1, "ignore": "decided"}
    return package("comparison").compare(data.frame, sensitive="group", target="hired", **options)


FUNCTIONS = {
    "group_discrepancy": Work(call(discrepancy), peers.groupby_all),
    "group_discrepancy, frozen": Work(frozen, peers.groupby_all),
    "discrepancy_drift": Work(drift, peers.groupby_all),
    "discrepancy_matrix": Work(
        lambda data: partial(fair.discrepancy_matrix, data.result.proportions), peers.pdist
    ),
    "Baseline, saved and read": Work(
        lambda data: lambda r=data.result: fair.Baseline.from_json(fair.Baseline(r).to_json()),
        peers.json_round_trip,
    ),
    "find_proxies": Work(call(proxies), peer=peers.dython),
    "sensitive_leakage": Work(call(leakage), peer=peers.boosted_cross_val),
    "rank_sensitive_attributes": Work(call(ranking)),
    "verify_with_svd": Work(
        call(lambda data: fair.verify_with_svd(data.frame, columns="group", target="hired")),
        peer=peers.truncated_svd,
    ),
    "outcome_rates": Work(call(outcomes), peers.groupby_outcomes),
    "label_bias": Work(call(label_bias), peers.groupby_outcomes),
    "prediction_gaps": Work(call(gaps), peers.groupby_outcomes, peers.metric_frame),
    "outcome_rates, within strata": Work(on_outputs(within_strata), peers.groupby_outcomes),
    "label_bias, CDDL": Work(on_outputs(cddl), peers.groupby_outcomes),
    "mean_gaps": Work(on_outputs(means), peers.groupby_moments),
    **{
        f"score_gaps, {metric}": Work(on_outputs(partial(scores, metric)), peers.groupby_ranks)
        for metric in ("auc", "calibration")
    },
    "group_shares": Work(call(shares), peers.groupby_outcomes),
    "find_subgroups": Work(call(subgroups)),
    "audit": Work(call(audit)),
    "audit, of a model": Work(on_outputs(audit_of_a_model)),
    "debias": Work(call(lambda d: fair.debias(d.frame, gates_to_repair(d))), largest=REPAIRING),
    "removal_path": Work(
        call(lambda d: package("preprocessing").removal_path(d.X, d.y, sensitive="group")),
        largest=TRAINING,
    ),
    "compare": Work(call(compare), largest=TRAINING),
}
BETWEEN_GROUPS = {
    name: Work(partial(agreement, name), peers.pdist)
    for name in ("discrepancy_agreement", "error_rate_agreement")
}
"""These need three groups."""


def make(module, name, data, **options):
    gap = {"max_gap": data.max_gap} if name == "TunedDebiaser" else {}
    return getattr(package(module), name)(**options, **gap)


def estimator(module, name, method, **options):
    def run(data):
        made = make(module, name, data, **options)
        return getattr(made, method)(data.X, data.y)

    return call(run)


def classify(data):
    model = package("preprocessing").DebiasedClassifier(sensitive="group", max_gap=data.max_gap)
    return model.fit(data.X, data.y).predict(data.X)


ESTIMATORS = {
    "LatentClassModel.fit": Work(
        call(lambda data: fair.LatentClassModel(4).fit(data.X[data.features])),
        peers.groupby_all,
        peers.one_stepmix_start,
    ),
    "LatentClassModel.predict": Work(
        lambda data: partial(data.result.model.predict, data.X), peers.groupby_all
    ),
    "SensitiveAttributeRemover": Work(
        estimator("preprocessing", "SensitiveAttributeRemover", "fit_transform", sensitive="group"),
        peer=peers.correlation_remover,
    ),
    "LatentClassReweighing": Work(
        estimator("preprocessing", "LatentClassReweighing", "fit_transform", groups="group"),
        peers.groupby_all,
    ),
    "TunedDebiaser": Work(
        estimator("preprocessing", "TunedDebiaser", "fit_transform", sensitive="group"),
        peer=peers.exponentiated_gradient,
        largest=TRAINING,
        largest_for_peer=NARROW,
    ),
    "DebiasedClassifier": Work(call(classify), largest=TRAINING),
    "FrameEncoder": Work(
        estimator("preprocessing", "FrameEncoder", "fit_transform"), peers.get_dummies
    ),
    "Capuchin": Work(
        estimator("comparison", "Capuchin", "fit_resample", sensitive="group"), peers.groupby_all
    ),
    "NSGAFeatureSelector": Work(
        estimator("comparison", "NSGAFeatureSelector", "fit_transform", sensitive="group"),
        largest=Shape(1_000_000, 50, 200),
    ),
}


def adapter(name, group_parameter):
    def prepare(data):
        return partial(make("aif360", name, data).fit_transform, data.dataset)

    def wrapped_estimator(data):
        made = make("preprocessing", name, data, **{group_parameter: "group"})
        return partial(made.fit_transform, data.X, data.y)

    return Work(
        prepare, wrapped_estimator, largest=TRAINING, is_met=lambda ours, bare: ours <= 2 * bare
    )


ADAPTERS = {
    "aif360.SensitiveAttributeRemover": adapter("SensitiveAttributeRemover", "sensitive"),
    "aif360.LatentClassReweighing": adapter("LatentClassReweighing", "groups"),
    "aif360.TunedDebiaser": adapter("TunedDebiaser", "sensitive"),
}


def loaded_batch(data, frame):
    """GX copies no rows, but hashes them all, whatever the suite holds."""
    from great_expectations.validator.v1_validator import Validator

    validator = Validator(data.batches, batch_parameters={"dataframe": frame})
    assert validator.active_batch_id
    return validator


def gate(name, function, arguments, rows="X"):
    def prepare(data):
        expectation = getattr(package("expectations"), name)(**arguments(data))
        validator = loaded_batch(data, getattr(data, rows))

        def validate():
            result = validator.validate_expectation(expectation)
            assert result.result["details"]["checked"], result

        return validate

    def wrapped_function(data):
        return function(data)

    return Work(
        prepare, wrapped_function, is_met=lambda ours, bare: ours <= max(1.1 * bare, bare + 0.05)
    )


def outcome_gate(name, function, **arguments):
    return gate(name, call(function), lambda _: OUTCOME_COLUMNS | arguments, "frame")


def two_gates(module="expectations"):
    gates = package(module)
    return [
        gates.ExpectNoIndirectSensitiveAttributes(
            sensitive_columns="group", target_column="hired", threshold=0.9
        ),
        gates.ExpectOutcomeRatioToBeAbove(**OUTCOME_COLUMNS, threshold=0.1),
    ]


GATES = {
    "GX's loading of a batch": Work(lambda data: partial(loaded_batch, data, data.frame)),
    "discrepancy gate": gate(
        "ExpectMaxGroupDiscrepancyToBeBelow",
        call(discrepancy),
        lambda d: {"group_columns": "group", "indicator_columns": d.features, "threshold": 0.1},
    ),
    "discrepancy gate, frozen": gate(
        "ExpectMaxGroupDiscrepancyToBeBelow",
        frozen,
        lambda data: {"group_columns": "group", "model": data.model, "threshold": 0.1},
    ),
    "drift gate": gate(
        "ExpectGroupDiscrepancyDriftToBeBelow",
        drift,
        lambda data: {"baseline": data.baseline, "threshold": 0.1},
    ),
    "proxy gate": gate(
        "ExpectNoIndirectSensitiveAttributes",
        call(partial(proxies, near_duplicates=False)),
        lambda _: {"sensitive_columns": "group", "threshold": 0.2},
    ),
    "leakage gate": gate(
        "ExpectSensitiveLeakageToBeBelow",
        call(leakage),
        lambda _: {"sensitive_columns": "group", "threshold": 0.7},
    ),
    "undeclared gate": gate(
        "ExpectNoUndeclaredSensitiveAttributes",
        call(ranking),
        lambda _: {"target_column": "hired", "favorable_label": 1, "declared_columns": "group"},
        "frame",
    ),
    "outcome gate": outcome_gate("ExpectOutcomeRatioToBeAbove", outcomes),
    "label bias gate": outcome_gate(
        "ExpectLabelBiasToBeBelow", label_bias, metric="DPL", threshold=0.1
    ),
    "prediction gate": outcome_gate(
        "ExpectPredictionGapToBeBelow",
        gaps,
        prediction_column="decided",
        metric="worst",
        threshold=0.1,
    ),
    "mean gate": gate(
        "ExpectMeanRatioToBeAbove",
        on_outputs(means),
        lambda _: {"group_columns": "group", "target_column": "pay", "threshold": 0.9},
        "outputs",
    ),
    "score gate": gate(
        "ExpectScoreGapToBeBelow",
        on_outputs(partial(scores, "auc")),
        lambda _: OUTCOME_COLUMNS | {"score_column": "score", "metric": "auc", "threshold": 0.05},
        "outputs",
    ),
    "shares gate": gate(
        "ExpectGroupSharesToMatch",
        call(shares),
        lambda data: {"group_columns": "group", "expected": data.even_shares},
    ),
    "subgroup gate": gate(
        "ExpectNoDisadvantagedSubgroups",
        call(subgroups),
        lambda data: {"columns": data.searched, "target_column": "hired", "favorable_label": 1},
        "frame",
    ),
    "run_suite": Work(call(lambda d: package("expectations").run_suite(d.frame, two_gates()))),
}


def copy_of_history(data):
    return shutil.copy(data.history, data.new_path("history.db"))


def next_batch(data):
    options = {"history": copy_of_history(data), "batch": "2027-01-31"}
    return partial(fair.run_suite, data.outputs, pooled_gates(), **options)


def backfill(data):
    history = data.new_path("history.db")
    return partial(fair.run_suite_by, data.outputs, pooled_gates(), "day", history=history)


HISTORY = {
    "run_suite, after 30 batches": Work(next_batch, peers.groupby_moments),
    "run_suite_by, 30 days": Work(backfill, peers.groupby_days),
    "history_page": Work(lambda d: partial(package("report").history_page, d.history), None),
}


def command(arguments, largest=ANY, bare=peers.read_csv, codes=(None, 0)):
    def run(words):
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            code = package("cli").app(list(map(str, words)), standalone_mode=False)
        assert code in codes, words

    return Work(lambda data: partial(run, arguments(data)), bare, largest=largest)


def suite_file(data, gates):
    (path := data.new_path("suite.json")).write_text(package("gates").Suite.of(gates).to_json())
    return path


def check(data):
    return ["check", data.csv, "--suite", suite_file(data, two_gates("gates"))]


def check_by_day(data):
    options = ["--by", "day", "--history", data.new_path("history.db")]
    return ["check", data.outputs_csv, "--suite", suite_file(data, pooled_gates()), *options]


def debias_to_suite(data):
    suite = suite_file(data, gates_to_repair(data))
    return ["debias", data.csv, "--suite", suite, "--out", data.new_path("fixed.csv")]


def init(data):
    import great_expectations as gx

    return ["init", gx.get_context(mode="file", project_root_dir=data.folder).root_directory]


ROLES = ["--sensitive", "group", "--target", "hired"]
ONE_SPLIT = ["--methods", "remover", "--models", "linear", "--splits", 1, "--jobs", 1]
NO_DATA = {"largest": Shape(1000), "bare": None}

COMMANDS = {
    "fairdisc check": command(check),
    "fairdisc check --by --history": command(check_by_day, codes=(None, 0, 1)),
    "fairdisc history": command(
        lambda d: ["history", d.history, "--out", d.folder / "out.html"], bare=None
    ),
    "fairdisc debias --suite": command(debias_to_suite, REPAIRING),
    "fairdisc audit": command(lambda d: ["audit", d.csv, *ROLES, "--out", d.folder / "out.html"]),
    "fairdisc debias": command(
        lambda d: ["debias", d.csv, *ROLES, "--max-gap", d.max_gap, "--out", d.folder / "x.csv"],
        TRAINING,
    ),
    "fairdisc compare": command(lambda d: ["compare", d.csv, *ROLES, *ONE_SPLIT], TRAINING),
    "fairdisc init": command(init, **NO_DATA),
    "fairdisc demo": command(lambda _: ["demo"], **NO_DATA),
}

PARTS = {
    "functions": FUNCTIONS | BETWEEN_GROUPS,
    "estimators": ESTIMATORS,
    "adapters": ADAPTERS,
    "gates": GATES,
    "history": HISTORY,
    "commands": COMMANDS,
}
WORK = {name: work for part in PARTS.values() for name, work in part.items()}


def fits(shape, largest):
    return all(size <= most for size, most in zip(shape[:3], largest, strict=False))


def applies(name, shape):
    return fits(shape, WORK[name].largest) and (name not in BETWEEN_GROUPS or shape.n_groups > 2)


def first_run(name):
    """Run on 1,000 rows, and return the peak memory of the process."""
    shape = Shape(1000, n_groups=5 if name in BETWEEN_GROUPS else 2)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        WORK[name].prepare(Data(shape, Path(folder)))()
    return peak_megabytes()
