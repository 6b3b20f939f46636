"""A query runs as it is written."""

import pandas as pd
import pytest
import sqlalchemy as sa

from fairdisc_plugins.tables import Categories, SqlSource, as_table, load_rows

PLANS = [":gold", "tier :gold", "50% off", "%s %%", "%(x)s", r"a\:b", "a::b", "?", "$1", "; --"]
PLANS += ["__[POSTCOMPILE_x]"]
PEOPLE = pd.DataFrame({"id": range(len(PLANS)), "plan": PLANS})


def ids(database, query):
    """By counting and by loading, over an open connection."""
    with database.engine.connect() as connection:
        source = SqlSource(connection, query=query.replace("people", database.put(PEOPLE)))
        # Dropping blanks puts bound values beside the query.
        [profile] = as_table(source).complete(["plan"]).profiles(["id"])
        assert sorted(load_rows(source)["id"]) == profile.values.tolist()
        inside = SqlSource(connection, query=sa.select(sa.column("id")).select_from(source.rows()))
        assert sorted(load_rows(inside)["id"]) == profile.values.tolist()
    return profile.values.tolist()


def test_text_in_quotes_is_left_alone(database):
    for j, plan in enumerate(PLANS):
        assert ids(database, f"SELECT * FROM people WHERE plan = '{plan}'") == [j]


@pytest.mark.parametrize(
    "ending", ["", ";", " ;;\n", " -- it's :odd", "; -- odd;", ";\n/* it's; */\n", " -- a;\n;"]
)
def test_endings(database, ending):
    query = f"-- 5% of :them\nSELECT * FROM people WHERE id % 4 = 1 AND plan != ';'{ending}"
    assert ids(database, query) == [1, 5, 9]


def test_casts_and_other_quotes(postgres, duckdb_url):
    query = r"SELECT * FROM people WHERE id::text = '3' OR plan IN ($$; --$$, E'\' -- ');"
    assert ids(postgres, query) == ids(duckdb_url, query) == [3, 9]


def test_invisible_characters_make_no_new_label(store):
    spellings = [
        "Café noir",
        "\ufeffCafe\u0301\u00a0noir",
        "Caf\u00adé  noir\u200e",
        "CAFÉ noir\ufe0f",
    ]
    frame = pd.DataFrame({"x": [*spellings, spellings[0], "\u200b", "\u2060 ", "tea"]})
    for table in map(as_table, (frame, store.open(frame))):
        groups = table.groups([Categories.of(table.profiles(["x"])[0])])
        assert groups.labels == ["Café noir", "tea", "(missing)"]
        assert groups.counts.rows.tolist() == [5, 1, 2]
        assert table.complete(["x"]).groups([]).counts.rows.tolist() == [6]


def test_invisible_characters_among_identifiers(store):
    frame = pd.DataFrame({"x": [*(f"k{j}" for j in range(40)), "k1\u200b", "\u200b", "\u00a0"]})
    for table in map(as_table, (frame, store.open(frame))):
        groups = table.groups([Categories.of(table.profiles(["x"])[0])])
        assert sorted(groups.counts.rows) == [*[1] * 39, 2, 2]
        assert table.complete(["x"]).groups([]).counts.rows.tolist() == [41]
