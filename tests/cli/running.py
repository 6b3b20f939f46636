"""Run the real command in this process, through the entry point that handles errors."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest import mock

from fairdisc_plugins.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str


def fairdisc(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["fairdisc", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit:
            code = exit.code
    return Run(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line that a mistake gets."""
    run = fairdisc(*arguments)
    [line] = [line for line in run.err.splitlines() if not line.startswith("Note: ")]
    assert run.code == 2
    assert line.startswith("Error: ")
    return line
