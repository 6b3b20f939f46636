"""`fairdisc audit`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.cli import _options as options
from fairdisc_plugins.cli._sources import Source, reads_source, split_names
from fairdisc_plugins.cli._terminal import say

_COLORS = {"fail": "red", "unchecked": "magenta", "inconclusive": "yellow"}


@reads_source
def audit(
    source: Source,
    sensitive: options.Sensitive = None,
    target: options.Target = None,
    favorable: options.Favorable = None,
    lower_is_better: options.LowerIsBetter = None,
    prediction: options.Prediction = None,
    cutoff: options.Cutoff = None,
    score: options.Score = None,
    reference: options.Reference = None,
    strata: options.Strata = None,
    min_group_share: options.MinGroupShare = 0.0,
    exclude_groups: options.ExcludeGroups = None,
    intersections: options.Intersections = False,
    subgroups: options.Subgroups = None,
    indicators: options.Indicators = None,
    ignore: options.Ignore = None,
    weights: options.Weights = None,
    weight_type: options.WeightType = None,
    clusters: options.Clusters = None,
    bins: options.Bins = None,
    out: Annotated[Path, typer.Option(help="The HTML report.", metavar="FILE")] = Path(
        "fairdisc-audit.html"
    ),
    write_suite: Annotated[
        Path | None,
        typer.Option(help="Also save a starter suite for `fairdisc check`.", metavar="FILE"),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --write-suite replace a suite.")
    ] = False,
    seed: options.Seed = 0,
) -> None:
    """Write an HTML report on the fairness of data or a model.

    What you do not name is chosen, and the report says how. The exit code is 0 whatever is found;
    to block a pipeline, run `fairdisc check` on the suite.
    """
    source.protect(out, write_suite)
    if write_suite is not None and write_suite.exists() and not force:
        raise FileExistsError(f"{write_suite} exists, and may hold your edits. Pass --force.")
    group_bins, data = options.read_bins(bins), source.data()

    from fairdisc_plugins import report
    from fairdisc_plugins.tables import as_table

    table = as_table(data)
    result = report.audit(
        table if weights is None and clusters is None else data,
        sensitive=split_names(sensitive, table.columns),
        target=target,
        favorable_label=options.read_labels(favorable, table, target or prediction),
        lower_is_better=lower_is_better,
        prediction=prediction,
        cutoff=cutoff,
        score=score,
        reference=options.read_references(reference, table.columns),
        strata=split_names(strata, table.columns),
        min_group_share=min_group_share,
        exclude_groups=exclude_groups or (),
        intersections=intersections,
        subgroups=split_names(subgroups, table.columns),
        indicators=split_names(indicators, table.columns),
        ignore=split_names(ignore, table.columns),
        weights=weights,
        weight_type=weight_type,
        clusters=clusters,
        group_bins=group_bins,
        name=source.name,
        random_state=seed,
    )
    result.save(out)
    if write_suite is not None:
        from fairdisc_plugins.cli._starter import starter_suite_json

        write_text(write_suite, starter_suite_json(result))
    for status, indent, text in result.lines():
        say(text, color=_COLORS.get(status or ""), bold=status is not None, indent=indent)
    say()
    if not result.scope.sensitive:
        say(f"Name one with --sensitive. The columns are {listing(table.columns, 12)}.")
    if result.scope.left_out:
        say(f"Left out: {listing(result.scope.left_out)}. The report says why.")
    if weights is None and (column := options.WEIGHT_COLUMN) in result.scope.features:
        say(f"The weights from debias were read as a feature. To apply them: --weights {column}")
    say(f"Report: {out}")
    if write_suite is not None:
        say(f"Suite: {write_suite}. It has the audit's checks, and a baseline. To run it:")
        say(f"fairdisc check SOURCE --suite {shlex.quote(str(write_suite))}", indent=2)
