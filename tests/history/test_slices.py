"""A backfill gives what the daily checks would have, wherever the rows live."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa

from fairdisc_plugins import FairdiscError, SqlSource, read_history, run_suite, run_suite_by
from fairdisc_plugins import gates as g
from tests.history.batches import people, ratio_gate

DAYS = ["2026-12-30", "2026-12-31", "2027-01-01", "2027-01-04"]
GATES = [
    ratio_gate(threshold=0.5, weight_column="w"),
    g.ExpectMeanRatioToBeAbove(group_columns="g", target_column="pay", threshold=0.8),
    ratio_gate(threshold=0.5, cluster_column="age"),
]


def days(keys=DAYS, n=300):
    seconds = pd.to_timedelta(np.linspace(0, 86_399, n).round(), "s")
    return [people(k, n).assign(at=pd.Timestamp(x) + seconds) for k, x in enumerate(keys)]


def in_database(url, frame):
    engine = sa.create_engine(url)
    frame.to_sql("sliced", engine, index=False, if_exists="replace")
    return SqlSource(engine, table="sliced")


@pytest.mark.parametrize("engine", ["pandas", "polars", "duckdb", "sqlite", "postgres"])
def test_a_backfill_matches_the_daily_checks(tmp_path, request, engine):
    frame = pd.concat(days()).sample(frac=1, random_state=0)
    data = {
        "pandas": lambda: frame,
        "polars": lambda: pl.from_pandas(frame).lazy(),
        "duckdb": lambda: duckdb.from_df(frame),
        "sqlite": lambda: in_database(f"sqlite:///{tmp_path}/rows.db", frame),
        "postgres": lambda: in_database(request.getfixturevalue("postgres_url"), frame),
    }[engine]()
    assert list(run_suite_by(data, GATES, "AT", history=tmp_path / "by.db")) == DAYS
    for key, day in zip(DAYS, days(), strict=True):
        run_suite(day, GATES, history=tmp_path / "daily.db", batch=key)
    by, daily = (read_history(tmp_path / x).to_frame() for x in ("by.db", "daily.db"))
    pd.testing.assert_frame_equal(by.drop(columns="shares"), daily.drop(columns="shares"))


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_moments_that_the_engine_must_bin_fall_on_their_own_days(store, request, engine):
    n = 3 * 86_400
    frame = pd.DataFrame({"g": np.arange(n) % 2, "y": np.where(np.arange(n) % 7, "no", "yes")})
    frame["at"] = pd.Timestamp("2027-01-01") + pd.to_timedelta(np.arange(n), "s")
    frame.loc[1000:1005, "at"] = pd.Timestamp("2026-11-01 23:59:59.999999")
    if engine == "duckdb":
        data = duckdb.from_df(frame)
    else:
        query = (
            "SELECT k % 2 AS g, CASE WHEN k % 7 = 0 THEN 'yes' ELSE 'no' END AS y, CASE WHEN k "
            "BETWEEN 1000 AND 1005 THEN TIMESTAMP '2026-11-01 23:59:59.999999' ELSE TIMESTAMP "
            f"'2027-01-01' + k * INTERVAL '1 second' END AS at FROM generate_series(0, {n - 1}) k"
        )
        data = SqlSource(request.getfixturevalue("postgres_url"), query=query)
    run_suite_by(data, [ratio_gate()], "at", history=store)
    found = read_history(store).to_frame().set_index("batch")["rows"]
    assert found.to_dict() == frame["at"].dt.strftime("%Y-%m-%d").value_counts().to_dict()


def test_more_slices_take_no_more_queries(tmp_path):
    counts = []
    for n_days in (2, 20):
        frame = pd.concat(days(pd.date_range("2027-01-01", periods=n_days), 1000 // n_days))
        source, seen = (
            in_database(f"sqlite:///{tmp_path}/{n_days}.db", frame.assign(at=frame["at"].dt.date)),
            [],
        )
        sa.event.listen(source.database, "before_cursor_execute", lambda *x, s=seen: s.append(x[2]))
        assert len(run_suite_by(source, [ratio_gate()], "at")) == n_days
        counts.append(sum("GROUP BY" in query for query in seen))
    assert counts[0] == counts[1] <= 2


@pytest.mark.parametrize(
    ("period", "keys"),
    [("week", ["2026-12-28", "2027-01-04"]), ("month", ["2026-12-01", "2027-01-01"])],
)
def test_periods(period, keys):
    assert list(run_suite_by(pd.concat(days()), [ratio_gate()], "at", period=period)) == keys


@pytest.mark.parametrize(
    "spoil", [{"y": None}, {"y": 0.25}, {"score": lambda x: x.score * 100 + 1}]
)
def test_a_faulty_slice_blocks_only_itself(store, spoil):
    frames = days()
    frames[2] = frames[2].assign(**spoil)
    gate = g.ExpectPredictionGapToBeBelow(
        group_columns="g", target_column="y", favorable_label="yes", prediction_column="score",
        cutoff=0.5, metric="equal_opportunity", threshold=0.6,
    )  # fmt: skip
    results = run_suite_by(pd.concat(frames), [gate], "at", history=store)
    assert [x.status == "unchecked" for x in results.values()] == [False, False, True, False]


def test_without_a_history_each_slice_stands_alone():
    frame = people(0, 900)
    results = run_suite_by(frame, [ratio_gate()], "job")
    for job, rows in frame.groupby("job"):
        assert (
            results[str(job)].checks[0].reason == run_suite(rows, [ratio_gate()]).checks[0].reason
        )


def test_a_slice_of_under_five_rows_is_counted_and_not_named(store):
    frame = people(0).assign(site=["Atlantis"] * 2 + ["North", "South"] * 199)
    assert list(run_suite_by(frame, [ratio_gate()], "site", history=store)) == ["North", "South"]
    assert read_history(store).to_frame()["rows"].sum() == 400
    assert b"Atlantis" not in store.read_bytes()


@pytest.mark.parametrize(
    ("by", "period", "words"),
    [("y", None, "blank"), ("pay", None, "under 5 rows"), ("job", "day", "cuts dates")],
)
def test_a_bad_column_is_refused(by, period, words):
    with pytest.raises(FairdiscError, match=words):
        run_suite_by(people(0), [ratio_gate()], by, period=period)
