"""The statements are shown as they were run, without anything private."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from fairdisc_plugins.cli import main
from fairdisc_plugins.tables import Categories, Scorer, SqlSource, as_table, recorded_sql
from tests.engines.postgres import PASSWORD
from tests.engines.test_types import no_joint_tallies  # noqa: F401

PEOPLE = pd.DataFrame(
    {
        "sex": ["f", "m"] * 200,
        "hired": [1, 1, 0, 0] * 100,
        "faith": ["Zorblat", *["none", "some", "any"] * 133],
        "ward": [86753, *[1, 2, 3] * 133],
        "pay": 31337 + np.arange(400) / 8,
    }
)
PRIVATE = re.compile(f"Zorblat|{b'Zorblat'.hex()}|86753|8.6753|313[3-9]|3.13[3-9]|{PASSWORD}", re.I)
RATIO = {"group_columns": "sex", "target_column": "hired", "favorable_label": 1}
GATE = {"type": "expect_outcome_ratio_to_be_above", "kwargs": RATIO}


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    def run(source, *options, expectations=(GATE,)):
        suite = tmp_path / "suite.json"
        suite.write_text(json.dumps({"name": "s", "expectations": expectations}))
        command = ["fairdisc", "check", str(source), "--suite", str(suite), "--explain", *options]
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_no_value_is_shown(store, traffic, no_joint_tallies):  # noqa: F811
    with recorded_sql() as statements:
        table = as_table(store.open(PEOPLE))
        codings = tuple(map(Categories.of, table.profiles(["faith", "ward"])))
        tables = tuple(np.zeros((coding.n_codes, 2)) for coding in codings)
        scorer = Scorer(
            np.zeros(2), codings, tables, ("pay",), np.full((1, 2), 31337.5), np.ones((1, 2))
        )
        table.class_counts(table.groups([]), scorer)
    sent = traffic[-1][0].compile()
    assert "86753" in f"{sent} {sent.params}"
    assert "WHEN ? THEN 3" in statements[-1]
    assert not PRIVATE.search("".join(statements))


def test_every_statement_that_the_server_gets_is_shown(postgres):
    sent, engine = [], sa.create_engine(postgres.url)
    source = SqlSource(engine, table=postgres.put(PEOPLE))
    sa.event.listen(engine, "before_cursor_execute", lambda *event: sent.append(event[2]))
    with recorded_sql() as statements:
        as_table(source).profiles(["sex", "hired"])
    as_table(source)

    def shape(text):
        return re.sub(r"%\(\w+\)s|[?\d]+|\s|::\w+", "", text)

    selects = [text for text in sent[:-1] if "SAVEPOINT" not in text]
    assert list(map(shape, statements))[:3] == list(map(shape, selects))[:3]
    assert len(statements) == len(selects) > 3


def test_the_command_shows_them_apart_from_its_result(explain, postgres):
    name = postgres.put(PEOPLE)
    code, out, err = explain(postgres.url, "--table", name, "--json")
    assert (code, json.loads(out)["status"]) == (0, "pass")
    assert re.search(rf"FROM {name}\b.*GROUP BY", err, re.S)
    assert "LIMIT 10000" in err
    assert not PRIVATE.search(err)


def test_a_querys_text_and_a_built_ins_values_are_left_out(explain, postgres):
    query = f"SELECT * FROM {postgres.put(PEOPLE)} WHERE faith <> '{PASSWORD}' -- Zorblat"
    largest = {
        "type": "expect_column_max_to_be_between",
        "kwargs": {"column": "ward", "max_value": 3},
    }
    code, out, err = explain(postgres.url, "--query", query, expectations=[GATE, largest])
    assert code == 1
    assert "max(ward)" in err
    assert "FROM (..." in err
    assert not PRIVATE.search(out + err)


def test_the_statement_that_failed_is_shown(explain, sqlite):
    sqlite.put(PEOPLE)
    code, _, err = explain(sqlite.url, "--table", "absent")
    assert code == 2
    assert "FROM absent" in err


def test_a_file_that_is_read_into_memory_takes_no_sql(explain, tmp_path):
    PEOPLE.to_csv(path := tmp_path / "people.csv", index=False)
    assert "No SQL was run" in explain(path)[2]
