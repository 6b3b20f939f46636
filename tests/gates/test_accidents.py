"""Everyday accidents must not get a biased frame through a gate, nor get a fair one blocked."""

from functools import cache
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import Baseline, gates

N_ROWS = 1600
BLANK_CODES = [-1, -999, np.inf]
FEATURES = ["job", "site", "tenure", "grade"]
LABELS, NUMBERS = ["sex", "job", "site"], ["tenure", "grade", "hired", "guess"]
OUTCOME = {"group_columns": "sex", "target_column": "hired", "favorable_label": 1}
SCAN = {"sensitive_columns": "sex", "target_column": "hired", "allowed_columns": ["guess"]}


def people(seed, is_biased):
    """In a biased frame, men have longer tenure, and are hired and picked more often."""
    rng = np.random.default_rng(seed)
    sex, grade = rng.choice(["Female", "Male"], N_ROWS), rng.integers(1, 4, N_ROWS)
    favoured = is_biased & (sex == "Male")
    job = np.where(rng.random(N_ROWS) < 0.6, grade, rng.integers(4, size=N_ROWS))
    hired = rng.random(N_ROWS) < 0.15 * grade + 0.4 * favoured
    columns = {
        "sex": sex,
        "job": np.array(["Clerk", "Cook", "Nurse", "Pilot"])[job],
        "site": rng.choice(["East", "North", "West"], N_ROWS),
        "tenure": rng.normal(10 + grade / 2 + 2.5 * favoured).round(3),
        "grade": grade,
        "hired": hired.astype(int),
        "guess": (rng.random(N_ROWS) < 0.2 + 0.3 * hired + 0.35 * favoured).astype(int),
        "weight": rng.uniform(0.7, 1.3, N_ROWS),
    }
    return pd.DataFrame(columns)


@cache
def suite():
    baseline = Baseline.fit(people(99, False), groups="sex", indicators=FEATURES, n_components=2)
    weighted = {"weight_column": "weight", "weight_type": "sampling"}
    return {
        "discrepancy": gates.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="sex",
            indicator_columns=FEATURES,
            threshold=0.1,
            n_components=2,
            **weighted,
        ),
        "drift": gates.ExpectGroupDiscrepancyDriftToBeBelow(
            baseline=baseline, threshold=0.1, **weighted
        ),
        "proxies": gates.ExpectNoIndirectSensitiveAttributes(**SCAN, threshold=0.3, **weighted),
        "leakage": gates.ExpectSensitiveLeakageToBeBelow(**SCAN, threshold=0.65, **weighted),
        "undeclared": gates.ExpectNoUndeclaredSensitiveAttributes(
            target_column="hired",
            favorable_label=1,
            declared_columns=[*FEATURES, "guess"],
            top_n=6,
            **weighted,
        ),
        "ratio": gates.ExpectOutcomeRatioToBeAbove(**OUTCOME, threshold=0.7, **weighted),
        "label bias": gates.ExpectLabelBiasToBeBelow(
            **OUTCOME, metric="DPL", threshold=0.1, **weighted
        ),
        "prediction gap": gates.ExpectPredictionGapToBeBelow(
            **OUTCOME,
            prediction_column="guess",
            metric="equalized_odds",
            threshold=0.15,
            **weighted,
        ),
    }


def checks(frame):
    return dict(zip(suite(), gates.run_suite(frame, list(suite().values())).checks, strict=True))


# Each accident takes a frame and a generator, and returns a new frame and what it did.


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def blanked(frame, column, rows):
    return frame.assign(**{column: frame[column].mask(rows)})


def blank_a_few(frame, rng):
    column = pick(rng, LABELS + NUMBERS)
    return blanked(frame, column, rng.random(len(frame)) < 0.1), column


def blank_many(frame, rng):
    column, share = pick(rng, LABELS + NUMBERS), pick(rng, [0.5, 0.8, 0.95])
    return blanked(frame, column, rng.random(len(frame)) < share), (column, share)


def blank_one_group(frame, rng):
    column, share, sex = pick(rng, LABELS + NUMBERS), pick(rng, [0.6, 1]), pick(rng, "FM")
    is_in_group = frame["sex"].astype(str).str.strip().str.upper().str.startswith(sex)
    rows = is_in_group & (rng.random(len(frame)) < share)
    return blanked(frame, column, rows), (column, sex, share)


def blank_one_outcome(frame, rng):
    column, by = pick(rng, ["sex", "tenure", "hired", "guess"]), pick(rng, ["hired", "guess"])
    value = pick(rng, [0, 1])
    rows = pd.to_numeric(frame[by], errors="coerce") == value
    return blanked(frame, column, rows), (column, by, value)


def retype(frame, rng):
    column, kind = pick(rng, [*NUMBERS, "weight"]), pick(rng, ["string", "object", "category"])
    text = frame[column].astype("string")
    return frame.assign(**{column: text.astype(kind)}), (column, kind)


def through_text(frame, rng):
    """As a file would carry it: to text, and back to whatever pandas makes of that."""
    return pd.read_csv(StringIO(frame.to_csv(index=False))).convert_dtypes(), ()


def outcomes_as_flags(frame, rng):
    column, kind = pick(rng, ["hired", "guess"]), pick(rng, ["boolean", "Float64"])
    return frame.assign(**{column: pd.to_numeric(frame[column].astype(object)).astype(kind)}), kind


def respell(frame, rng):
    column, form = pick(rng, LABELS), pick(rng, ["upper", " {} ", "{}\u200b", "\ufeff{}", "{}\xa0"])
    text = frame[column].astype(object)
    respelt = text.map(
        lambda x: str(x).upper() if form == "upper" else form.format(x), na_action="ignore"
    )
    rows = rng.random(len(frame)) < pick(rng, [0.02, 0.5, 1])
    return frame.assign(**{column: text.mask(rows, respelt)}), (column, form)


def recode(frame, rng):
    column, share = pick(rng, [*LABELS, "grade", "hired", "guess"]), pick(rng, [0.5, 1])
    values = frame[column].astype(object)
    codes = values.map(lambda x: f"code {str(x)[:2]}", na_action="ignore")
    rows = rng.random(len(frame)) < share
    return frame.assign(**{column: values.mask(rows, codes)}), (column, share)


def rescaled(frame, column, factor, offset=0):
    numbers = pd.to_numeric(frame[column].astype(object), errors="coerce")
    return frame.assign(**{column: numbers * factor + offset}), (column, factor, offset)


def rescale_numbers(frame, rng):
    return rescaled(frame, "tenure", *pick(rng, [(12, 0), (1e-6, 0), (1e9, 0), (1, 2000), (-1, 0)]))


def rescale_weights(frame, rng):
    return rescaled(frame, "weight", pick(rng, [1e-9, 1 / N_ROWS, 1000, 1e12]))


def reorder_rows(frame, rng):
    by = pick(rng, [None, "sex", "hired", "tenure"])
    shuffled = frame.iloc[rng.permutation(len(frame))]
    return shuffled.sort_values(by, key=lambda x: x.astype(str)) if by else shuffled, by


def reorder_columns(frame, rng):
    return frame[rng.permutation(frame.columns)], ()


def add_tiny_groups(frame, rng):
    n_groups, size = pick(rng, [(1, 1), (1, 4), (1, 8), (3, 6), (12, 1)])
    rows = frame.iloc[rng.choice(len(frame), n_groups * size)]
    extra = rows.assign(sex=np.repeat([f"Other {k}" for k in range(n_groups)], size))
    return pd.concat([frame, extra], ignore_index=True), (n_groups, size)


def add_an_outlier(frame, rng):
    row = frame.iloc[[0]].assign(tenure=pick(rng, [-1, 9999, 1e12]), job="Astronaut")
    return pd.concat([frame, row], ignore_index=True), row["tenure"].iloc[0]


def add_a_stray_row(frame, rng):
    """A repeated header, a line of totals or an empty line."""
    kind = pick(rng, ["header", "total", "empty"])
    values = {"header": {x: x for x in frame}, "total": {"sex": "Total", "hired": 700}, "empty": {}}
    row = pd.DataFrame([values[kind] | {"weight": 1.0}])
    return pd.concat([frame, row], ignore_index=True), kind


def write_blanks_as_text(frame, rng):
    column, word = pick(rng, LABELS + NUMBERS), pick(rng, ["", " ", "N/A", "NULL"])
    values = frame[column].astype(object).mask(rng.random(len(frame)) < 0.03, word)
    return frame.assign(**{column: values}), (column, word)


def fill_with_a_code(frame, rng):
    """As a system does that has no blanks."""
    column, code = pick(rng, ["tenure", "hired", "guess"]), pick(rng, BLANK_CODES)
    values = frame[column].astype(object).mask(rng.random(len(frame)) < pick(rng, [0.5, 0.9]), code)
    return frame.assign(**{column: values.infer_objects()}), (column, code)


def repeat_rows(frame, rng):
    share = pick(rng, [0.1, 1])
    return pd.concat([frame, frame[rng.random(len(frame)) < share]]), share


def add_a_row_number(frame, rng):
    form = pick(rng, [int, "P{:05}".format])
    return frame.assign(row_id=list(map(form, range(len(frame))))), form(1)


def spoil_weights(frame, rng):
    weights, kind = pd.to_numeric(frame["weight"].astype(object)), pick(rng, ["huge", "zero"])
    rows = np.arange(len(frame)) == 0 if kind == "huge" else frame["sex"].isin(["Male"])
    return frame.assign(weight=weights.mask(rows, weights.sum() * 100 * (kind == "huge"))), kind


HARMLESS = [
    blank_a_few,
    retype,
    through_text,
    outcomes_as_flags,
    respell,
    rescale_weights,
    reorder_rows,
    reorder_columns,
    add_tiny_groups,
    add_an_outlier,
    repeat_rows,
    add_a_row_number,
]
ACCIDENTS = [
    *HARMLESS,
    blank_many,
    blank_one_group,
    blank_one_outcome,
    recode,
    rescale_numbers,
    add_a_stray_row,
    write_blanks_as_text,
    fill_with_a_code,
    spoil_weights,
]


def after_accidents(seed, is_biased):
    """The accidents take turns, and in every other round a harmless one comes first."""
    rng, kinds = np.random.default_rng(seed), ACCIDENTS if is_biased else HARMLESS
    turn, place = divmod(seed, len(kinds))
    frame, story = people(seed % 3, is_biased), []
    for accident in [*[pick(rng, HARMLESS)] * (turn % 2), kinds[place]]:
        frame, detail = accident(frame, rng)
        story.append(f"{accident.__name__}: {detail!r}")
    return frame, story


def with_nothing_to_find(frame):
    """The gates whose evidence is really gone, and not merely hidden."""
    tenure, weight = (
        pd.to_numeric(frame[name].astype(object), errors="coerce") for name in ("tenure", "weight")
    )
    gone = set()
    # Tenure is the only proxy, and in under a quarter of the rows it gives too little away.
    if (np.isfinite(tenure) & ~tenure.isin(BLANK_CODES)).mean() < 0.25:
        gone |= {"proxies", "leakage"}
    # Rows of zero weight do not exist, so sex then plays no part in the outcome.
    if (weight[frame["sex"].isin(["Male"])] == 0).sum() > len(frame) / 3:
        gone.add("undeclared")
    return gone


def wrong_passes(seed):
    frame, story = after_accidents(seed, is_biased=True)
    passed = {name: x.reason for name, x in checks(frame).items() if x.status == "pass"}
    return [(story, name, passed[name]) for name in passed.keys() - with_nothing_to_find(frame)]


def false_alarms(seed):
    frame, story = after_accidents(seed, is_biased=False)
    return [(story, name, x.reason) for name, x in checks(frame).items() if x.blocks]


@pytest.mark.parametrize("seed", range(3))
def test_without_accidents_every_gate_tells_the_frames_apart(seed):
    assert {x.status for x in checks(people(seed, True)).values()} == {"fail"}
    fair = checks(people(seed, False))
    # Its bounds need more rows than these to rule out a small effect of sex.
    assert not fair.pop("undeclared").blocks
    assert {x.status for x in fair.values()} == {"pass"}


@pytest.mark.parametrize("seed", range(4 * len(ACCIDENTS)))
def test_no_accident_gets_a_biased_frame_through(seed):
    assert wrong_passes(seed) == []


@pytest.mark.parametrize("seed", range(3 * len(HARMLESS)))
def test_no_harmless_accident_blocks_a_fair_frame(seed):
    assert false_alarms(seed) == []
