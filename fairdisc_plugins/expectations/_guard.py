"""Put the guard into a GX project, on request or when a gate is first saved there."""

import io
import logging
import os
from pathlib import Path
from typing import Any

from great_expectations.data_context import FileDataContext
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.expectations import store
from fairdisc_plugins.expectations._history import with_history
from fairdisc_plugins.expectations._metric import counting_together
from fairdisc_plugins.gates import Gate
from fairdisc_plugins.gates._suite import empty_suite

OPT_OUT = "FAIRDISC_NO_GUARD"
_GX_STORES = "great_expectations.data_context.store"

logger = logging.getLogger("fairdisc_plugins")


def find_project(folder: str | Path = ".") -> Path:
    """The `great_expectations.yml` of the project in or above `folder`."""
    start = Path(folder).resolve()
    for parent in [start, *start.parents] if start.exists() else []:
        for inner in (".", "gx", "great_expectations"):
            if (config := parent / inner / FileDataContext.GX_YML).is_file():
                return config
    raise DefinitionError(
        f"There is no Great Expectations project in or above {folder}. Create one with "
        "gx.get_context(mode='file')."
    )


def install_guard(folder: str | Path = ".") -> bool:
    """Make a project load its suites through the guard. Returns whether anything changed.

    One line of `great_expectations.yml` is set; the rest, and its comments, are kept.
    """
    path, yaml = find_project(folder), YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        config = yaml.load(path)
        entry = config["stores"][config["expectations_store_name"]]
        module = entry.get("module_name", _GX_STORES)
    except AttributeError, KeyError, TypeError, YAMLError:
        raise DefinitionError(f"{path} is damaged: it defines no expectations store.") from None
    if entry.get("class_name") != "ExpectationsStore" or not module.startswith(
        (_GX_STORES, store.__name__)
    ):
        raise DefinitionError(
            f"{path} has an expectations store of its own. Make that class extend "
            f"{store.__name__}.ExpectationsStore, or set {OPT_OUT}=1 to go unguarded."
        )
    if module == store.__name__:
        return False
    entry["module_name"] = store.__name__
    text = io.StringIO()
    yaml.dump(config, text)
    write_text(path, text.getvalue())
    return True


def _guard_project(suites: inside.ExpectationsStore, context: FileDataContext) -> None:
    if isinstance(suites, store.ExpectationsStore) and type(suites) is not store.ExpectationsStore:
        return  # The user's own class, which extends the guard.
    try:
        changed = install_guard(context.root_directory)
    except OSError as error:
        raise DefinitionError(
            f"The suite was not saved, as its project could not be guarded ({error}). Run "
            f"`fairdisc init` there, or set {OPT_OUT}=1."
        ) from None
    # GX rewrites the file from memory whenever a data source changes.
    context.config.stores[context.expectations_store_name]["module_name"] = store.__name__
    suites.__class__ = store.ExpectationsStore
    if changed:
        logger.warning(
            "Guarded the GX project in %s, so that its fairness gates cannot be silently skipped. "
            "To opt out, set %s=1.",
            context.root_directory,
            OPT_OUT,
        )


def _guard_before_saving(suites: inside.ExpectationsStore, suite: Any) -> None:
    has_gate = any(isinstance(expectation, Gate) for expectation in suite["expectations"])
    opted_out = os.environ.get(OPT_OUT, "0") not in ("", "0")
    if not has_gate or opted_out:
        return
    if isinstance(context := inside.context_of(suites), FileDataContext):
        _guard_project(suites, context)
    elif not (context or isinstance(suites, store.ExpectationsStore)) and inside.is_on_disk(suites):
        raise DefinitionError(
            "The suite was not saved, as its project is not GX's current one, and so could not be "
            f"guarded. Open it again with gx.get_context, or set {OPT_OUT}=1."
        )


def _refuse_empty_suite(_: object, suite: Any) -> None:
    if not suite.expectations and isinstance(inside.store_of(suite), store.ExpectationsStore):
        raise empty_suite(suite.name)


def add_hooks() -> None:
    """GX has no event for saving or running a suite, so the one method for each is wrapped."""
    inside.check_store_calls()
    inside.wrap(inside.ExpectationsStore, "serialize", _guard_before_saving)
    inside.wrap(inside.SuiteValidator, "validate_expectation_suite", _refuse_empty_suite)
    inside.around_validation(with_history)
    inside.around_validation(counting_together)
