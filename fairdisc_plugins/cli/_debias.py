"""`fairdisc debias`."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fairdisc_plugins import files
from fairdisc_plugins._utils.files import replacing
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.cli import _options as options
from fairdisc_plugins.cli._repair import repair_to_suite, warn_of_formulas
from fairdisc_plugins.cli._sources import Source, reads_source, split_names
from fairdisc_plugins.cli._terminal import say
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from fairdisc_plugins.cli._fixes import Fix

Method = Literal["tuned", "remove", "reweigh"]
Metric = Literal["demographic_parity", "equal_opportunity", "equalized_odds", "worst"]

_METHODS_OF = {
    "max_gap": ["tuned"],
    "min_ratio": ["tuned"],
    "selection_rate": ["tuned"],
    "confidence": ["tuned"],
    "metric": ["tuned"],
    "threshold": ["remove"],
    "indicators": ["reweigh"],
    "by_label": ["reweigh"],
    "keep": ["tuned", "remove"],
}


@reads_source
def debias(
    source: Source,
    out: Annotated[
        Path, typer.Option(help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.", metavar="FILE")
    ],
    suite: Annotated[
        Path | None,
        typer.Option(help="Change as little as makes this suite pass.", metavar="FILE"),
    ] = None,
    write_suite: Annotated[
        Path | None,
        typer.Option(help="--suite: the matching suite. [default: OUT.suite.json]", metavar="FILE"),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(help="--suite: a parameter's value, as for check.", metavar="NAME=VALUE"),
    ] = None,
    min_effective_share: Annotated[
        float | None,
        typer.Option(
            help="--suite: the least share of effective rows to leave. [default: 0.5]",
            metavar="SHARE",
        ),
    ] = None,
    blocking_only: Annotated[
        bool, typer.Option("--blocking-only", help="--suite: do not repair gates that only warn.")
    ] = False,
    predictions: Annotated[
        list[str] | None,
        typer.Option(help="--suite: columns that hold a model's outputs.", metavar="COLUMNS"),
    ] = None,
    sensitive: options.Sensitive = None,
    target: options.Target = None,
    favorable: options.Favorable = None,
    method: Annotated[
        Method | None,
        typer.Option(
            help="tuned: remove proxies and reweight until a model's gap is small (the default "
            "with --target). remove: drop the proxies. reweigh: weight the groups to look alike "
            "(the default without)."
        ),
    ] = None,
    max_gap: Annotated[
        float | None, typer.Option(help="tuned: the largest gap. [default: 0.05]", metavar="GAP")
    ] = None,
    min_ratio: Annotated[
        float | None,
        typer.Option(help="tuned: the least ratio, in place of a gap.", metavar="RATIO"),
    ] = None,
    selection_rate: Annotated[
        float | None, typer.Option(help="tuned: the share of rows to select.", metavar="SHARE")
    ] = None,
    confidence: Annotated[
        float | None,
        typer.Option(help="tuned: the chance that the goal holds on new data.", metavar="CHANCE"),
    ] = None,
    metric: Annotated[
        Metric | None, typer.Option(help="tuned: which gap. [default: demographic_parity]")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="remove: the proxy score. [default: 0.2]", metavar="SCORE")
    ] = None,
    indicators: options.Indicators = None,
    by_label: Annotated[
        bool, typer.Option("--by-label", help="reweigh: give the groups equal outcome rates too.")
    ] = False,
    keep: Annotated[
        list[str] | None, typer.Option(help="Columns never to remove.", metavar="COLUMNS")
    ] = None,
    keep_sensitive: Annotated[
        bool, typer.Option("--keep-sensitive", help="Keep the sensitive columns, for checking.")
    ] = False,
    ignore: options.Ignore = None,
    weights: options.Weights = None,
    weight_type: options.WeightType = None,
    bins: options.Bins = None,
    weight_column: Annotated[
        str, typer.Option(help="The name of the new weights.", metavar="NAME")
    ] = options.WEIGHT_COLUMN,
    record: Annotated[
        Path | None,
        typer.Option(
            help="The record of what changed. [default: OUT.changes.json]", metavar="FILE"
        ),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Write the data without its proxies, or with weights.

    With --suite, the changes are the least that make that suite pass, and it exits 1 if it finds
    none. Otherwise, name the --sensitive columns and choose a --method.

    The rows, their order and the values of the columns that stay are not changed.
    """
    record = record or out.parent / f"{out.name}.changes.json"
    settings = {
        "max_gap": max_gap,
        "min_ratio": min_ratio,
        "selection_rate": selection_rate,
        "confidence": confidence,
        "metric": metric,
        "threshold": threshold,
        "by_label": by_label or None,
    }
    for_suite = {
        "write_suite": write_suite,
        "param": param,
        "min_effective_share": min_effective_share,
        "blocking_only": blocking_only or None,
        "predictions": predictions,
    }
    if suite is not None:
        unused = {
            "sensitive": sensitive,
            "method": method,
            **settings,
            "indicators": indicators,
            "keep_sensitive": keep_sensitive or None,
            "weights": weights,
            "weight_type": weight_type,
            "bins": bins,
            "seed": seed or None,
        }
        _refuse(unused, "has no effect with --suite, whose gates settle it")
        repair_to_suite(
            source,
            suite,
            (out, write_suite or out.parent / f"{out.name}.suite.json", record),
            param=param or [],
            favorable=favorable,
            names={"keep": keep, "predictions": predictions, "ignore": ignore},
            target=target,
            min_effective_share=0.5 if min_effective_share is None else min_effective_share,
            blocking_only=blocking_only,
            weight_column=weight_column,
        )
        return
    _refuse(for_suite, "needs --suite")
    if not sensitive:
        raise DefinitionError(
            "Give a --suite to pass, or name the columns with --sensitive; `fairdisc audit` can "
            "write the one and suggest the other."
        )
    method = method or ("tuned" if target else "reweigh")
    if (min_ratio, selection_rate) != (None, None) and method == "tuned" and not favorable:
        raise DefinitionError("--min-ratio and --selection-rate need --favorable.")
    _check_settings(method, target, settings | {"indicators": indicators, "keep": keep})
    source.protect(out, record)

    import pandas as pd

    from fairdisc_plugins.cli._fixes import FIXES, Job

    files.check_writable(out)
    sheet = source.contents()
    columns = list(sheet.cells)
    if method != "remove" and weight_column.casefold() in map(str.casefold, columns):
        raise DefinitionError(
            f"The data already has a column {quoted(weight_column)}. Choose another name with "
            "--weight-column."
        )
    cells = files.cells_for(sheet, out)
    job = Job.of(
        sheet.frame,
        sensitive=split_names(sensitive, columns),
        target=target,
        favorable=favorable,
        indicators=split_names(indicators, columns),
        keep=split_names(keep, columns),
        ignore=split_names(ignore, columns),
        weights=weights,
        weight_type=weight_type,
        group_bins=options.read_bins(bins),
        seed=seed,
    )
    fix = FIXES[method](
        job, **{name: value for name, value in settings.items() if value is not None}
    )
    if keep_sensitive:
        fix = fix.keeping(job.scope.sensitive)

    kept = {name: column for name, column in cells.items() if name not in fix.removed}
    added = pd.DataFrame({} if fix.weights is None else {weight_column: fix.weights})
    about = {"source": source.name, "output": out.name, "method": method}
    changes = json.dumps(about | fix.record(job, weight_column), indent=2, ensure_ascii=False)
    with replacing(record) as draft:
        draft.write_text(changes + "\n", encoding="utf-8")
        files.write_frame(added, out, beside=kept, like=sheet)
    warn_of_formulas(kept, out)
    n_rows = len(sheet.frame)
    say(f"Wrote {counted(n_rows, 'row')} to {out}, and what changed to {record}.", bold=True)
    _show(fix, weight_column)
    if set(job.scope.sensitive) & set(fix.removed):
        say("To audit or gate the result, write it with --keep-sensitive.")
    elif fix.weights is not None:
        say(f"To audit or gate the result, give the audit --weights {shlex.quote(weight_column)}.")


def _refuse(given: dict[str, Any], why: str) -> None:
    for name, value in given.items():
        if value is not None:
            raise DefinitionError(f"--{name.replace('_', '-')} {why}.")


def _check_settings(method: Method, target: str | None, settings: dict[str, Any]) -> None:
    if target is None and (method == "tuned" or settings["by_label"]):
        needy = "--method tuned" if method == "tuned" else "--by-label"
        raise DefinitionError(f"{needy} needs --target.")
    for name, value in settings.items():
        if value is not None and method not in _METHODS_OF[name]:
            methods = " or ".join(_METHODS_OF[name])
            raise DefinitionError(f"--{name.replace('_', '-')} needs --method {methods}.")


def _show(fix: Fix, weight_column: str) -> None:
    for column, reason in fix.removed.items():
        say(f"Removed {quoted(column)}: {reason}")
    if fix.weights is not None:
        say(
            f"Added {quoted(weight_column)}, from {fix.weights.min():.3g} to "
            f"{fix.weights.max():.3g}. Train with it as the sample weight, not as a feature."
        )
        say(f"The weights leave {fix.effective_rows:,} effective rows.")
    for name, (before, after) in fix.effects.items():
        say(f"{name}: {before:.3f} before, {after:.3f} after")
    for note in fix.notes:
        say(note)
