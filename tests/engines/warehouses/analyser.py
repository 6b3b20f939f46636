"""Google's own analyser of BigQuery's SQL, which knows its types and functions."""

import re
from contextlib import suppress

from google.protobuf.message import DecodeError
from zetasql import api, types

from tests.engines.warehouses.real import bigquery_type

_KINDS = {"FLOAT64": "DOUBLE"}


class Analyser:
    def __init__(self):
        language = types.LanguageOptions.maximum_features()
        language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        # BigQuery has collations, which the analyser leaves out unless it is asked.
        features = types.LanguageFeature
        language.enabled_language_features += [
            features.FEATURE_ANNOTATION_FRAMEWORK,
            features.FEATURE_COLLATION_SUPPORT,
            features.FEATURE_COLLATION_IN_EXPLICIT_CAST,
        ]
        self._language = language

    def check(self, statement, parameters, schemas):
        """Raise unless the statement is valid over these tables."""
        catalogue = api.CatalogBuilder("hr")
        for name, schema in schemas.items():
            if f"`{name}`" in statement or re.search(rf"\b{name}\b", statement):
                table = api.TableBuilder(name)
                for field in schema:
                    kind = bigquery_type(field.type)
                    table.add_column(field.name, types.TypeKind[f"TYPE_{_KINDS.get(kind, kind)}"])
                catalogue.add_table(table.build())
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=self._language)
        catalogue = catalogue.with_builtin_functions(functions).build()
        marks = r"%%|%\((\w+)(?::\w+)?\)s"
        filled = re.sub(marks, lambda x: ascii(parameters[x[1]]) if x[1] else "%", statement)
        assert len(statement) < 2**20
        assert len(parameters) <= 10_000
        options = types.AnalyzerOptions(language_options=self._language)
        # A statement that passes may have too deep a tree for Python's protobuf to read.
        with suppress(DecodeError):
            api.Analyzer(options, catalogue).analyze_statement(re.sub(r"`?hr`?\.", "", filled))
