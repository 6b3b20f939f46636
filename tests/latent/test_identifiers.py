"""Which columns are row and person numbers, and so never indicators."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError, LatentClassModel
from fairdisc_plugins.roles import is_identifier, without_identifiers
from fairdisc_plugins.tables import as_table

N = 3000
rng = np.random.default_rng(0)
RISING = np.cumsum(rng.integers(1, 5000, N))
SOME_REPEATED = np.sort(rng.choice(RISING, N))
PANEL = np.repeat(np.arange(N // 20), 20)
DUPLICATED_ROWS = np.concatenate([np.arange(N - 90), np.arange(90)])


def looks_like_one(name, values):
    return is_identifier(as_table(pd.DataFrame({name: values})).profiles([name])[0])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("encounter_id", RISING),
        ("patient_nbr", SOME_REPEATED),
        ("PatientID", PANEL),
        ("userid", PANEL.astype(float)),
        ("customer_no", PANEL),
        ("member_id", np.char.add("M", PANEL.astype(str))),
        ("email", np.char.add(PANEL.astype(str), "@example.org")),
        ("loan_id", SOME_REPEATED),
        ("id", np.where(np.arange(N) % 9, RISING, np.nan)),
        ("Unnamed: 0", np.arange(N)),
        ("x", DUPLICATED_ROWS),
    ],
)
def test_row_and_person_numbers_are_identifiers(name, values):
    assert looks_like_one(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", 30_000 + np.arange(N)),
        ("waiting_list_position", np.arange(N)),
        ("paid", RISING),
        ("x", SOME_REPEATED),
        ("zip", 10_000 + np.arange(N)),
        ("postcode", np.char.add("N", SOME_REPEATED.astype(str))),
        ("school_id", SOME_REPEATED),
        ("discharge_disposition_id", rng.integers(1, 27, N)),
        ("customer_segment_id", rng.integers(1, 60, N)),
        ("employee_number", rng.geometric(0.05, N)),
        ("number_of_visits", rng.geometric(0.001, N)),
        ("days_since_email", rng.integers(1, 400, N)),
        ("price_index", rng.integers(1, 10**6, N)),
    ],
)
def test_amounts_counts_codes_and_places_are_not(name, values):
    assert not looks_like_one(name, values)


@pytest.mark.parametrize("n_rows", [25, 100, 1000, 48_842])
def test_no_column_of_adult_is_one_under_any_name(adult, n_rows):
    unnamed = adult.head(n_rows).set_axis([f"x{j}" for j in range(adult.shape[1])], axis=1)
    assert without_identifiers(as_table(unnamed), list(unnamed)) == (list(unnamed), [])


def test_random_measurements_are_never_taken_for_one():
    for seed in range(200):
        draw = np.random.default_rng(seed)
        n_rows, span = draw.integers(21, 2000), int(10 ** draw.uniform(1.5, 7))
        assert not looks_like_one("x", draw.integers(0, span, n_rows))


def test_identifiers_are_left_out_with_a_note_or_refused_if_named():
    frame = pd.DataFrame({"encounter_id": RISING, "patient_nbr": SOME_REPEATED, "x": PANEL % 3})
    kept, [note] = without_identifiers(as_table(frame), list(frame))
    assert kept == ["x"]
    assert "'encounter_id' and 'patient_nbr'" in note
    with pytest.raises(DataError, match="'patient_nbr' looks like an identifier"):
        LatentClassModel().fit(frame[["x", "patient_nbr"]])
