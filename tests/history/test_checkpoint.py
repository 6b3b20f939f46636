"""A history from a real GX checkpoint."""

import great_expectations as gx
import pytest

from fairdisc_plugins import read_history
from fairdisc_plugins.expectations import ExpectOutcomeRatioToBeAbove
from tests.history.batches import fair, feed, unfair


def checkpoint(context, batches, history):
    gate = ExpectOutcomeRatioToBeAbove(group_columns="g", target_column="y", favorable_label="yes")
    suite = gx.ExpectationSuite("fairness", [gate], meta={"fairdisc_history": history})
    validation = gx.ValidationDefinition(name="v", data=batches, suite=context.suites.add(suite))
    validations = [context.validation_definitions.add(validation)]
    return context.checkpoints.add(gx.Checkpoint(name="c", validation_definitions=validations))


def on_frames(history):
    context = gx.get_context(mode="ephemeral")
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("people")
    return checkpoint(context, asset.add_batch_definition_whole_dataframe("all"), history)


def details(result):
    [validation] = result.run_results.values()
    return validation.results[0].result["details"]


def test_a_batchs_own_identifiers_are_its_key(tmp_path, store, monkeypatch):
    monkeypatch.setenv("FOLDER", str(tmp_path))
    for day in ("09", "10"):
        fair().to_csv(tmp_path / f"2027-01-{day}.csv", index=False)
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    asset = context.data_sources.add_pandas_filesystem(
        "files", base_directory=tmp_path
    ).add_csv_asset("people")
    pattern = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\.csv"
    checkpoint(context, asset.add_batch_definition_daily("day", pattern), "${FOLDER}/fairness.db")
    stored = gx.get_context(project_root_dir=tmp_path).checkpoints.get("c")
    stored.run(batch_parameters={"year": "2027", "month": "01", "day": "09"})
    assert details(stored.run())["history"]["n_batches"] == 2
    assert read_history(store).to_frame()["batch"].tolist() == ["2027-01-09", "2027-01-10"]


def test_a_checkpoint_goes_on_with_the_series_of_run_suite(store):
    feed(store, [unfair() for _ in range(8)])
    result = on_frames(str(store)).run({"dataframe": unfair()}, {"fairdisc_batch": 8})
    assert not result.success
    assert details(result)["history"]["n_batches"] == 9


@pytest.mark.parametrize(
    ("history", "key", "words"),
    [
        ("fairness.db", {}, "no identifiers"),
        ("nodriver://me:hunter2@/db", {"fairdisc_batch": 1}, "no password"),
        ("${NOT_SET_ANYWHERE}", {"fairdisc_batch": 1}, "not set"),
    ],
)
def test_a_history_that_cannot_be_kept_blocks(tmp_path, monkeypatch, history, key, words):
    monkeypatch.chdir(tmp_path)
    result = on_frames(history).run({"dataframe": fair()}, key)
    assert not result.success
    assert words in details(result)["reason"]
    assert "hunter2" not in str(result.run_results)
