"""`fairdisc compare`."""

from pathlib import Path
from typing import Annotated

import typer

from fairdisc_plugins.cli._sources import Source, reads_source, split_names
from fairdisc_plugins.errors import DataError, DefinitionError

_PICTURES = (".png", ".svg", ".pdf")


@reads_source
def compare(
    source: Source,
    sensitive: Annotated[list[str], typer.Option(metavar="COLUMN", help="A sensitive column.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The outcome to predict.")],
    favorable: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="A favourable label; by default, 1.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Methods, or 'all'; by default, the quick ones."),
    ] = None,
    models: Annotated[str, typer.Option(metavar="A,B", help="The models.")] = "linear,boosted",
    privileged: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="A group to set against the rest.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that is not a feature.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The sampling weights.")
    ] = None,
    cut: Annotated[
        list[float] | None,
        typer.Option(metavar="EDGE", help="Where to cut a numeric sensitive column."),
    ] = None,
    max_gap: Annotated[float, typer.Option(help="The parity gap that 'tuned' aims for.")] = 0.05,
    splits: Annotated[int, typer.Option(min=1, help="How many paired splits.")] = 5,
    test_size: Annotated[float, typer.Option(help="The share of rows held out.")] = 0.4,
    jobs: Annotated[int, typer.Option(help="Processes; -1 is one for each core.")] = -1,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the splits and methods.")] = 0,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every split's scores as a table.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw accuracy against the parity gap.")
    ] = None,
) -> None:
    """Compare pre-processors on your data: accuracy, gaps, leakage and time."""
    from fairdisc_plugins import comparison
    from fairdisc_plugins._files import replacing
    from fairdisc_plugins.cli._formats import check_writable, write_frame

    source.protect(output, plot)
    if output is not None:
        check_writable(output)
    if plot is not None and plot.suffix.lower() not in _PICTURES:
        raise DefinitionError(f"--plot must end in one of {', '.join(_PICTURES)}.")
    frame = source.read()
    result = comparison.compare(
        frame,
        sensitive=split_names(sensitive, frame.columns),
        target=target,
        favorable_label=favorable or None,
        methods=split_names(methods) or None,
        models=split_names([models]),
        privileged=privileged or None,
        exclude=split_names(exclude, frame.columns),
        weights=weights,
        group_bins=cut or None,
        max_gap=max_gap,
        n_splits=splits,
        test_size=test_size,
        n_jobs=jobs,
        random_state=seed,
    )
    # The table escapes users' text itself, and wrapping would break its columns.
    typer.echo(result.table())
    if output is not None:
        write_frame(result.runs, output)
    if plot is not None:
        with replacing(plot) as draft:
            result.plot().savefig(draft, dpi=150)
    if result.runs.query("method != 'majority'")["error"].notna().all():
        raise DataError("Every method failed.")
