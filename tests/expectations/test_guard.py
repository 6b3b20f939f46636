"""A saved suite is checked or raises, in real processes that never import the plugin."""

import itertools
import json
import subprocess
import sys
from contextlib import suppress

import great_expectations as gx
import pytest
from great_expectations.expectations.row_conditions import Column

from fairdisc_plugins import DefinitionError
from fairdisc_plugins import expectations as fair
from tests.expectations.gates import OUTCOME, add_checkpoint, batch_definition

GUARD = "module_name: fairdisc_plugins.expectations.store"
RUN = """
import json, great_expectations as gx, pandas as pd
context = gx.get_context(mode="file")
frame = pd.read_parquet("batch.parquet")
checkpoint = context.checkpoints.get("gate")
result = checkpoint.run({"dataframe": frame}, expectation_parameters={"p": 0.01})
[run] = result.run_results.values()
found = {r.expectation_config.type: [r.expectation.severity.value, r.result] for r in run.results}
context.suites.get("fairness").save()
print(json.dumps({"success": result.success, "found": found}))
"""
NOT_INSTALLED = "import sys; sys.modules['fairdisc_plugins'] = None\n"


def python(program, folder):
    return subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True
    )


def config(folder):
    return folder / "gx" / "great_expectations.yml"


def suite_file(folder):
    return folder / "gx" / "expectations" / "fairness.json"


@pytest.fixture
def context(tmp_path, biased):
    biased.to_parquet(tmp_path / "batch.parquet")
    return gx.get_context(mode="file", project_root_dir=tmp_path)


@pytest.fixture
def gate():
    return fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, significance=None)


def test_every_gate_survives_save_load_and_run(context, tmp_path, arguments, biased, caplog):
    common = {
        "row_condition": (Column("age") > 20) & Column("race").is_in(["White", "Black"]),
        "significance": {"$PARAMETER": "p"},
        "weight_column": "w",
    }
    severities = itertools.cycle(["critical", "warning", "info"])
    gates = [
        cls(**own, **common, severity=s)
        for (cls, own), s in zip(arguments.items(), severities, strict=False)
    ]
    checkpoint = add_checkpoint(context, gates)
    assert caplog.text.count("Guarded the GX project") == 1
    [here] = checkpoint.run(
        {"dataframe": biased}, expectation_parameters={"p": 0.01}
    ).run_results.values()
    saved = suite_file(tmp_path).read_text()

    there = json.loads(python(RUN, tmp_path).stdout)
    assert there["success"] is False
    assert there["found"] == {
        r.expectation_config.type: [r.expectation.severity.value, r.result] for r in here.results
    }
    checked = [result["details"]["checked"] for _, result in there["found"].values()]
    assert checked == [True] * len(arguments)
    assert suite_file(tmp_path).read_text() == saved


def test_without_the_package_the_project_raises(context, tmp_path, gate):
    add_checkpoint(context, [gate])
    saved, outcome = suite_file(tmp_path).read_text(), python(NOT_INSTALLED + RUN, tmp_path)
    assert outcome.returncode == 1
    assert "fairdisc_plugins.expectations.store" in outcome.stderr
    assert suite_file(tmp_path).read_text() == saved


def test_opting_out_leaves_gx_to_drop_the_gate_until_init(context, tmp_path, gate, monkeypatch):
    monkeypatch.setenv("FAIRDISC_NO_GUARD", "1")
    add_checkpoint(context, [gate, gx.expectations.ExpectColumnToExist(column="sex")])
    saved = suite_file(tmp_path).read_text()
    assert json.loads(python(RUN, tmp_path).stdout)["success"] is True

    suite_file(tmp_path).write_text(saved)
    before = f"# Ours.\n{config(tmp_path).read_text()}"
    config(tmp_path).write_text(before)
    init = python(
        "from fairdisc_plugins.cli import app; app(['init'])", tmp_path / "gx" / "expectations"
    )
    assert init.stdout.startswith("Added the guard")
    after = [
        line.rstrip() for line in config(tmp_path).read_text().splitlines() if GUARD not in line
    ]
    assert "".join(after).split() == "".join(before.splitlines()).split()
    assert json.loads(python(RUN, tmp_path).stdout)["success"] is False
    assert fair.install_guard(tmp_path) is False


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ratio_to_be_above", "ratio_to_be_abov", "Did you mean"),
        ('"significance"', '"signif"', "not valid"),
    ],
)
def test_a_damaged_suite_raises_and_is_never_rewritten(context, tmp_path, gate, old, new, cause):
    add_checkpoint(context, [gate])
    held = context.suites.get("fairness")
    damaged = suite_file(tmp_path).read_text().replace(old, new)
    suite_file(tmp_path).write_text(damaged)
    extra = gx.expectations.ExpectColumnToExist(column="sex")
    for use in (
        context.suites.all,
        lambda: context.suites.get("fairness"),
        lambda: held.add_expectation(extra),
    ):
        with pytest.raises(DefinitionError, match=cause):
            use()
    assert cause in python(RUN, tmp_path).stderr
    assert suite_file(tmp_path).read_text() == damaged


@pytest.mark.parametrize("route", ["add", "add_or_update", "add_expectation", "save"])
def test_every_way_to_save_a_gate_installs_the_guard(context, tmp_path, gate, route):
    if route in ("add", "add_or_update"):
        getattr(context.suites, route)(gx.ExpectationSuite("fairness", [gate]))
    else:
        suite = context.suites.add(gx.ExpectationSuite("fairness"))
        assert GUARD not in config(tmp_path).read_text()
        if route == "save":
            suite.expectations.append(gate)
            suite.save()
        else:
            suite.add_expectation(gate)
    # This makes GX rewrite its config from memory.
    batch_definition(context)
    assert GUARD in config(tmp_path).read_text()


def test_a_project_that_is_not_the_current_one_is_guarded_or_refused(context, tmp_path, gate):
    gx.get_context(mode="ephemeral")
    with suppress(DefinitionError):
        context.suites.add(gx.ExpectationSuite("fairness", [gate]))
    assert suite_file(tmp_path).exists() == (GUARD in config(tmp_path).read_text())


def test_a_store_of_the_users_own_refuses_the_save(tmp_path, gate, monkeypatch):
    gx.get_context(mode="file", project_root_dir=tmp_path)
    module = "from great_expectations.data_context import store\n"
    module += "class ExpectationsStore(store.ExpectationsStore): ..."
    (tmp_path / "own_store.py").write_text(module)
    monkeypatch.syspath_prepend(tmp_path)
    line = "    class_name: ExpectationsStore\n"
    config(tmp_path).write_text(
        config(tmp_path).read_text().replace(line, f"{line}    module_name: own_store\n")
    )
    with pytest.raises(DefinitionError, match="Make that class extend"):
        gx.get_context(mode="file", project_root_dir=tmp_path).suites.add(
            gx.ExpectationSuite("fairness", [gate])
        )
    assert not suite_file(tmp_path).exists()


def test_an_empty_suite_does_not_pass(context, tmp_path):
    add_checkpoint(context, [])
    fair.install_guard(tmp_path)
    assert "is empty, so it would pass any data" in python(RUN, tmp_path).stderr


def test_init_needs_a_project(tmp_path):
    with pytest.raises(DefinitionError, match="no Great Expectations project"):
        fair.install_guard(tmp_path)
