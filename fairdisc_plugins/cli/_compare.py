"""`fairdisc compare`."""

from pathlib import Path
from typing import Annotated

import typer

from fairdisc_plugins.cli import _options as options
from fairdisc_plugins.cli._sources import Source, reads_source, split_names
from fairdisc_plugins.cli._terminal import tell
from fairdisc_plugins.errors import DataError, DefinitionError

_PICTURES = (".png", ".svg", ".pdf")


@reads_source
def compare(
    source: Source,
    sensitive: options.Sensitive = None,
    target: options.Target = None,
    favorable: options.Favorable = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Methods, or 'all'; by default, the quick ones."),
    ] = None,
    models: Annotated[str, typer.Option(metavar="A,B", help="The models.")] = "linear,boosted",
    privileged: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="A group to set against the rest.")
    ] = None,
    ignore: options.Ignore = None,
    weights: options.Weights = None,
    bins: options.Bins = None,
    max_gap: Annotated[float, typer.Option(help="The parity gap that our tuners aim for.")] = 0.05,
    selection_rate: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Make every method select this share of the rows."),
    ] = None,
    frontier: Annotated[
        bool, typer.Option("--frontier", help="Also run each method at its other strengths.")
    ] = False,
    splits: Annotated[int, typer.Option(min=1, help="How many paired splits.")] = 5,
    test_size: Annotated[float, typer.Option(help="The share of rows held out.")] = 0.4,
    jobs: Annotated[int, typer.Option(help="Processes; -1 is one for each core.")] = -1,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every split's scores as a table.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw accuracy against the parity gap.")
    ] = None,
) -> None:
    """Compare pre-processors by accuracy, AUC, gaps, leakage and time."""
    if not sensitive or target is None:
        raise DefinitionError("Name the columns with --sensitive and --target.")

    from fairdisc_plugins import comparison
    from fairdisc_plugins._utils.files import replacing
    from fairdisc_plugins.files import check_writable, write_frame
    from fairdisc_plugins.roles import choose_scope
    from fairdisc_plugins.tables import as_table

    source.protect(out, plot)
    if out is not None:
        check_writable(out)
    if plot is not None and plot.suffix.lower() not in _PICTURES:
        raise DefinitionError(f"--plot must end in one of {', '.join(_PICTURES)}.")
    group_bins, frame = options.read_bins(bins), source.read()
    table, ignored = as_table(frame, weights, whole="sampling"), split_names(ignore, frame.columns)
    scope = choose_scope(
        table,
        sensitive=split_names(sensitive, frame.columns),
        target=target,
        favorable_label=options.read_labels(favorable, table, target),
        ignore=ignored,
        group_bins=group_bins,
    )
    for note in [*scope.assumptions, *scope.notes]:
        tell(f"Note: {note}")
    result = comparison.compare(
        table,
        sensitive=scope.sensitive,
        target=target,
        favorable_label=scope.favorable,
        methods=split_names(methods) or None,
        models=split_names([models]),
        privileged=privileged or None,
        ignore=ignored,
        group_bins=scope.group_bins or None,
        max_gap=max_gap,
        selection_rate=selection_rate,
        frontier=frontier,
        n_splits=splits,
        test_size=test_size,
        n_jobs=jobs,
        random_state=seed,
    )
    # The table escapes users' text itself, and wrapping would break its columns.
    typer.echo(result.table())
    runs = result.runs if result.frontier_runs is None else result.frontier_runs
    if out is not None:
        write_frame(runs, out)
    if plot is not None:
        with replacing(plot) as draft:
            result.plot().savefig(draft, dpi=150)
    if runs.query("method != 'majority'")["error"].notna().all():
        raise DataError("Every method failed.")
