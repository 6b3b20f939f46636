"""What a gate says as batches come."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks import history as simulated
from fairdisc_plugins import DefinitionError, read_history, run_suite
from fairdisc_plugins.gates import ExpectGroupSharesToMatch
from fairdisc_plugins.history._keys import checks_a_year, in_order
from tests.history.batches import batch, fair, feed, ratio_gate, unfair


def letters(checks):
    return "".join(check.status[0] for check in checks)


def test_a_gap_that_no_batch_shows_blocks_and_then_recovers(store):
    frames = [make() for make in [fair] * 12 + [unfair] * 14 + [fair] * 18]
    assert not run_suite(unfair(), [ratio_gate()]).blocks
    checks = feed(store, frames)
    found = letters(checks)
    assert found[0] + found[11] + found[-1] == "ipp"
    assert "p" not in found[15:26], "a fair past hid a fresh fall"
    assert found[20:26] == "f" * 6
    assert "f" not in found[36:]
    assert checks[20].reason.endswith("This rests on 9 batches, from '12' to '20'.")
    [change] = read_history(store).trends[0].changes
    assert (change.began, change.recovered is None) == ("12", False)


def test_a_gross_fault_blocks_at_once_and_only_once(store):
    checks = feed(store, [*(fair() for _ in range(9)), batch(a=(25, 100), b=(0, 100)), fair()])
    assert letters(checks[-3:])[:2] == "pf"
    assert "batch '9' alone" in checks[-2].reason
    assert not checks[-1].blocks


def test_large_batches_recover_on_the_next(store):
    sizes = [(1000, 1000), (1000, 300), (1000, 300), (1000, 1000)]
    assert letters(feed(store, [batch(a=(a, 5000), b=(b, 5000)) for a, b in sizes])) == "pffp"


def test_a_small_group_is_not_cleared_by_a_window_that_hardly_holds_it(store):
    frames = [batch(a=(500, 1000), b=(500, 1000), c=(k % 4 == 0, 4)) for k in range(20)]
    assert letters(feed(store, frames))[-6:] == "f" * 6


@pytest.mark.parametrize(
    "frames",
    [
        [batch(a=(5, 10), b=(0, 10)) for _ in range(9)],
        [batch(a=(10, 20)) if k % 2 else batch(b=(1, 20)) for k in range(9)],
    ],
)
def test_batches_too_small_to_judge_alone_count(store, frames):
    assert run_suite(frames[0], [ratio_gate()]).status == "unchecked"
    checks = feed(store, frames)
    assert (checks[0].status, checks[0].blocks) == ("inconclusive", False)
    assert "u" not in letters(checks)
    assert checks[-1].status == "fail"


def test_small_batches_of_shares_count(store):
    gate = ExpectGroupSharesToMatch(group_columns="g", expected={"a": 0.5, "b": 0.5})
    found = letters(feed(store, [batch(a=(0, 17), b=(0, 3)) for _ in range(4)], gate))
    assert found[0] + found[-1] == "if"


def test_a_tiny_batch_whose_strata_happen_to_tell_its_outcomes_counts(store):
    frame = batch(a=(2, 4), b=(2, 4)).assign(job=lambda x: x.y)
    assert letters(feed(store, [frame], ratio_gate(strata_columns="job"))) == "i"


def test_a_day_with_no_rare_outcome_counts(store):
    frames = [batch(a=(k, 100), b=(k, 100)) for k in (1, 1, 0)]
    assert letters(feed(store, frames)) == "iii"


FAULTS = {
    "a lost column": lambda: fair().drop(columns="y"),
    "a lost group": lambda: batch(a=(40, 200)),
    "blanks for a group": lambda: fair().assign(y=lambda x: x.y.where(x.g == "a")),
    "a recoded outcome": lambda: fair().replace({"y": {"yes": "hired"}}),
    "a small blank batch": lambda: batch(a=(2, 10), b=(2, 10)).assign(y=None),
    "a small untidy batch": lambda: pd.concat(
        [batch(a=(5, 10)), batch(b=(5, 10)).replace("yes", "yes.")]
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_batch_blocks_and_spoils_no_later_one(store, fault):
    checks = feed(store, [fair(), fair(), FAULTS[fault](), fair()])
    assert (checks[2].status, checks[2].blocks) == ("unchecked", True)
    assert (checks[3].observed_value, checks[3].details["history"]["n_batches"]) == (1, 3)


def test_a_misspelt_label_blocks_once_there_are_rows_enough(store):
    frames = [batch(a=(5, 10), b=(5, 10)) for _ in range(5)]
    assert letters(feed(store, frames, ratio_gate(favorable_label="hired"))) == "iiuuu"


def test_a_retry_replaces_and_a_late_batch_takes_its_place(store):
    def check(frame, key):
        return run_suite(frame, [ratio_gate()], history=store, batch=key).checks[0]

    check(batch(a=(60, 100), b=(0, 100)), "2027-01-02")
    check(fair(), "2027-01-10")
    assert check(fair(), date(2027, 1, 1)).details["history"]["n_batches"] == 1
    check(fair(), pd.Timestamp("2027-01-02T01:00+01:00"))
    last = check(fair(), "2027-01-11")
    assert last.observed_value == 1
    assert last.reason.endswith("4 batches, from '2027-01-01' to '2027-01-11'.")


@pytest.mark.parametrize(
    "keys",
    [
        ["-1", "2", "2.5", "10"],
        ["week 9", "week 10"],
        ["scheduled__2027-01-04T00:00:00+00:00", "manual__2027-01-05T09:00:00+00:00"],
    ],
)
def test_keys_go_by_their_values_however_they_arrive(keys):
    assert in_order({key: -k for k, key in enumerate(keys)}) == keys


def test_hourly_batches_share_the_error_rate_over_more_checks():
    hours = [f"2027-01-04T0{k}:00:00" for k in range(5)]
    assert (checks_a_year(hours), checks_a_year(["1", "2"])) == (365 * 24, 365)


@pytest.mark.parametrize("key", [None, "", "04/01/2027", float("nan"), ["a"], "x" * 201])
def test_a_bad_key_is_refused(store, key):
    with pytest.raises(DefinitionError, match="batch"):
        run_suite(fair(), [ratio_gate()], history=store, batch=key)
    assert not store.exists()


def test_a_key_needs_a_history():
    with pytest.raises(DefinitionError, match="together"):
        run_suite(fair(), [ratio_gate()], batch=1)


def test_simulated_years():
    rng = np.random.default_rng(1)
    assert simulated.alarms_in_fair_years(rng, 40, n_groups=2) <= 0.05
    assert np.median(simulated.days_to_block(rng, 15, fair_days=30)) <= 10
