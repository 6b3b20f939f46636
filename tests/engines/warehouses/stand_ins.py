"""Warehouses that cannot run here, each behind its real SQLAlchemy dialect.

In the driver's place stands a connection that parses each statement as that warehouse's SQL, holds
it to the documented limits, and has another engine answer it. So the answers show that the SQL
means what it should to sqlglot or to Spark, and not that the warehouse itself takes it.
"""

import datetime as dt
import re
from decimal import Decimal

import duckdb
import sqlglot
from sqlglot import exp

from tests.engines.stores import Store
from tests.engines.warehouses.real import Warehouse, finite

_QUOTED = r"'(?:[^']|'')*'|\"[^\"]*\"|`[^`]*`|\[[^\]]*\]"
_SYNTAX = "and as by cast else from in join not on or over select then values when where listed"
_STANDARD = "abs coalesce count dense_rank exp lower max min nullif round row_number sqrt sum trim"


class Connection:
    """As much of a connection and its cursor as SQLAlchemy uses."""

    rowcount, notices, description = -1, (), None

    def __init__(self, answer):
        self._answer, self.connection = answer, self

    def cursor(self):
        return Connection(self._answer)

    def execute(self, statement, parameters=()):
        self.description, self._rows = self._answer(statement, parameters)

    def fetchmany(self, size):
        found, self._rows = self._rows[:size], self._rows[size:]
        return found

    def fetchall(self):
        return self.fetchmany(len(self._rows))

    def close(self, *_):
        pass

    commit = rollback = add_output_converter = close


class StandIn(Warehouse):
    def __init__(self, folder):
        # With no server to ask, the dialect keeps its defaults.
        options = {"creator": lambda: Connection(self.answer), "_initialize": False}
        super().__init__(folder, self.url, **options)
        self.statements = []

    def parse(self, statement):
        self.statements.append(statement)
        called = re.findall(r"(\w+) ?\(", re.sub(_QUOTED, "", statement).lower())
        assert set(called) <= {*f"{_SYNTAX} {_STANDARD} {self.functions}".split()}
        [tree] = sqlglot.parse(statement, read=self.language)
        assert isinstance(tree, exp.Select)
        return tree


class OnDuckDB(StandIn):
    def __init__(self, folder):
        super().__init__(folder)
        self.database = duckdb.connect()
        self.database.execute("SET TimeZone = 'Asia/Tokyo'; SET integer_division = true")

    def write(self, table, name):
        self.database.from_arrow(table).create(name)

    def run(self, tree):
        # From the leaves up, as a node that is replaced is not looked into.
        for node in reversed(list(tree.dfs())):
            if (new := self.in_duckdb(node)) is not None:
                node.replace(new)
        found = self.database.execute(tree.sql("duckdb"))
        described = [self.described(name, str(kind)) for name, kind, *_ in found.description]
        return described, found.fetchall()


def called(name, *arguments):
    return exp.Anonymous(this=name, expressions=list(arguments))


def is_cast(node, kind):
    return isinstance(node, exp.Cast) and node.to.is_type(kind)


class SqlServer(OnDuckDB):
    url, language = "mssql+pyodbc://nowhere", "tsql"
    functions = (
        "convert count_big datediff_big hashbytes len replace substring switchoffset "
        "binary nvarchar varbinary varchar"
    )

    def as_stored(self, table):
        return finite(table)

    def answer(self, statement, parameters):
        assert len(parameters) <= 2100
        tree = self.parse(statement)
        for node in tree.walk():
            _check_transact_sql(node)
        values = iter(parameters)
        filled = re.sub(
            f"{_QUOTED}|(\\?)", lambda x: _literal(next(values)) if x[1] else x[0], statement
        )
        return self.run(sqlglot.parse_one(filled, "tsql") if parameters else tree)

    def in_duckdb(self, node):
        if isinstance(node, exp.Collate):
            return node.this
        if is_cast(node, "nvarchar") and isinstance(node.this, exp.HexString):
            return exp.Literal.string(bytes.fromhex(node.this.name).decode("utf-16-le"))
        if is_cast(node, "int") and is_cast(node.this, "binary"):
            return called("hash", *(x.this for x in node.dfs() if is_cast(x, "varbinary")))
        if isinstance(node, exp.Anonymous) and node.name == "switchoffset":
            return called("timezone", exp.Literal.string("UTC"), node.expressions[0])
        return None

    def described(self, name, kind):
        """As pyodbc does."""
        if kind == "TIMESTAMP WITH TIME ZONE":
            return name, str, None, 34, 34, 7, True
        classes = {
            **{"VARCHAR": str, "BOOLEAN": bool, "DOUBLE": float, "DECIMAL": Decimal},
            **{"DATE": dt.date, "TIMESTAMP": dt.datetime, "TIME": dt.time},
        }
        code = int if "INT" in kind else classes[re.match("[A-Z]+", kind)[0]]
        return name, code, None, 0, 0, 0, True


def _check_transact_sql(node):
    """What SQL Server refuses, and sqlglot would take."""
    assert not isinstance(node, exp.Boolean | exp.DPipe | exp.Filter | exp.Offset)
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        parent = node.parent
        is_test = isinstance(parent, exp.If) and node.arg_key == "this"
        places = exp.Where | exp.Having | exp.Join | exp.Connector | exp.Not | exp.Paren
        assert is_test or isinstance(parent, places), "A condition is not a value."
    cases = exp.Case, exp.Nullif, exp.Coalesce
    if isinstance(node, cases):
        depth, outer = 0, node
        while isinstance(outer, cases):
            depth, outer = depth + 1, outer.find_ancestor(*cases, exp.Select)
        assert depth <= 10
    if isinstance(node, exp.Collate):
        assert not node.this.find(exp.Collate)
    if isinstance(node, exp.Round):
        assert node.args.get("decimals")
    if isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber):
        assert node.args.get("order")
    if isinstance(node, exp.Select):
        assert len(node.expressions) <= 4096


def _literal(value):
    return exp.convert(value).sql("tsql")


class Redshift(OnDuckDB):
    url, language = "redshift+psycopg2://nowhere", "redshift"
    functions = (
        "char_length chr collate datediff fnv_hash greatest md5 replace strtol substring timezone "
        "varchar"
    )

    def answer(self, statement, parameters):
        if statement == "SET extra_float_digits TO 2":
            return None, []
        assert "\\" not in "".join(map(str, parameters.values()))
        written = {name: exp.convert(value).sql("redshift") for name, value in parameters.items()}
        tree = self.parse(statement % written)
        assert len(self.statements[-1].encode()) <= 16 * 2**20
        assert not tree.find(exp.Values, exp.Filter)
        assert all(len(select.expressions) <= 1600 for select in tree.find_all(exp.Select))
        return self.run(tree)

    def in_duckdb(self, node):
        if isinstance(node, exp.Collate):
            return node.this
        name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        if name == "fnv_hash":
            return called("hash", *node.expressions)
        if isinstance(node, exp.FromBase):
            return exp.cast(called("concat", exp.Literal.string("0x"), node.this), "bigint")
        return None

    def described(self, name, kind):
        from redshift_connector.utils.oids import RedshiftOID

        names = {"DOUBLE": "FLOAT", "DECIMAL": "NUMERIC", "TIMESTAMP_NS": "TIMESTAMP"}
        kind = kind.partition("(")[0].replace(" WITH TIME ZONE", "TZ")
        kind = "BIGINT" if "INT" in kind else "SUPER" if "[" in kind else names.get(kind, kind)
        return name, int(RedshiftOID[kind]), *[None] * 5


class Databricks(StandIn):
    """Spark, on which Databricks SQL is built, is given each statement as it was written."""

    url, language = "databricks://token:none@nowhere?http_path=/none", "databricks"
    functions = (
        "bit_or collect_set first greatest isnan make_date regexp_extract regexp_like "
        "regexp_replace size timestampdiff to_timestamp_ntz try_cast typeof unix_date unix_micros "
        "xxhash64"
    )

    def __init__(self, folder, spark):
        super().__init__(folder)
        self.spark = spark

    def write(self, table, name):
        Store.write(self, table, name)
        self.spark.read.parquet(self.path(name)).createTempView(name)

    def answer(self, statement, parameters):
        assert len(parameters) <= 256
        self.parse(statement)
        found = self.spark.sql(statement, args=dict(parameters))
        # The driver's type codes are not used.
        return [(name, *[None] * 6) for name in found.columns], list(map(tuple, found.collect()))
