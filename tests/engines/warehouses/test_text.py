"""Numbers and dates stored as text are read as pandas reads them, or refused. None is set aside."""

import re

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import as_table
from fairdisc_plugins.tables._engines import _choice, _snowflake, database_engine, source_column
from fairdisc_plugins.tables._remote._reading import form_totals, serial_ends
from fairdisc_plugins.tables._values import TextColumn, ValueOptions, _patterns
from tests.engines.answers import assert_same, proxy_scores
from tests.engines.test_spellings import KEYS, PROXIES
from tests.engines.test_text_values import MARKERS, SPELT, TEXT, TYPED

WITH_PATTERNS = ["mysql", "mariadb", "snowflake", "bigquery", "databricks"]
WITHOUT = ["sql_server", "redshift"]


def computed(store, values, *expressions):
    """Each expression of the dialect and the text, for each value."""
    engine = database_engine(store.open(pa.table({"j": range(len(values)), "x": values})))
    text = engine.dialect.read(source_column(1), engine.storage(1))
    columns = (f(engine.dialect, text).label(f"a{k}") for k, f in enumerate(expressions))
    select = sa.select(source_column(0), *columns).select_from(engine.source([0, 1]))
    found = engine.fetch(select).sort_by("c0")
    return [np.array(column.to_pylist(), float) for column in found.columns[1:]]


@pytest.mark.parametrize("store", WITH_PATTERNS, indirect=True)
def test_each_spelling_has_the_same_form(store):
    columns = [*PROXIES.values(), *KEYS.values(), *(text for text, _ in SPELT.values())]
    values = [x for column in columns for x in column[:3]] + [x for x in MARKERS if x is not None]
    values += ["[1, 2]", '{"a": 1}', "12\n", "1\n2", "\\N", "-inf", "Ünï"]
    [found] = computed(store, values, lambda dialect, text: dialect.form(text, None))
    expected = TextColumn("x", pa.array(values)).forms()
    assert [x for x, a, b in zip(values, found, expected, strict=True) if a != b] == []


@pytest.mark.parametrize("store", WITH_PATTERNS, indirect=True)
def test_each_spelling_is_parsed(store):
    spelt = {x: SPELT[x] for x in ["science", "dollars", "euros", "iso", "zoned", "named"]}
    values = [x for text, _ in spelt.values() for x in text[:20]]
    readings = [TextColumn(x, pa.array(list(spelt[x][0]))).reading(ValueOptions()) for x in spelt]
    parsers = (lambda dialect, text, x=x: dialect.parse(text, x) for x in readings)
    found = computed(store, values, *parsers)
    for j, (_, numbers) in enumerate(spelt.values()):
        assert_same(found[j][20 * j : 20 * j + 20], np.asarray(numbers[:20]), 1e-13)


def test_a_proxy_stored_as_text_is_found_and_a_key_stays_in_the_engine(store, traffic):
    keys = {"badge": [f"Private-{j:04d}" for j in range(len(TEXT))]}
    text, typed = (frame[["sex", "plain", "ages"]].assign(**keys) for frame in (TEXT, TYPED))
    found, expected = (proxy_scores(x, sensitive="sex") for x in (store.open(text), typed))
    assert found["plain"] > 0.5
    assert_same(found.drop("badge"), expected.drop("badge"))
    assert not any("Private" in str(result.to_pydict()) for _, result in traffic)


@pytest.mark.parametrize("store", WITHOUT, indirect=True)
def test_without_patterns_other_amounts_and_dates_are_refused(store):
    table = as_table(store.open(TEXT))
    for name in ("dollars", "iso"):
        with pytest.raises(DataError, match=f"'{name}' may hold amounts or dates as text"):
            table.profiles([name])


@pytest.mark.parametrize(
    ("store", "most"),
    [("snowflake", 10**6), ("bigquery", 10**6), ("redshift", 16e6), ("databricks", 16e6)],
    indirect=["store"],
)
def test_the_longest_statement_fits(store, most):
    engine = _choice.BACKENDS[store.engine.name]
    text = engine.dialect.read(source_column(100), "other")
    totals = [
        *form_totals(engine.dialect, text, ValueOptions()),
        *serial_ends(engine.dialect, text),
    ]
    written = sa.select(*totals).compile(store.engine, compile_kwargs={"literal_binds": True})
    assert engine.dialect.texts_at_once * len(str(written).encode()) < 0.8 * most


def test_snowflakes_patterns_keep_to_posix():
    """fakesnow would take Perl's syntax too."""
    patterns = [*(x for x, _ in _patterns.forms("%d %b %Y")), _patterns.NEGATIVE, _patterns.PLAIN]
    for pattern in [*patterns, *map(_patterns.capturing, (_patterns.UNIT, _patterns.DIGITS))]:
        tokens = re.findall(r"\\.|\[[^]]+\]|\(\?|[*+?}]\?|.", _snowflake.in_posix(pattern)[0], re.S)
        for token in tokens:
            assert not re.fullmatch(r"\\\w|\[.*\\.*|.\?", token, re.S) or token == r"\?"
