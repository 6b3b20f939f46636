"""Run a command so that exit code 1 only ever means a failed gate, and a stop leaves no files."""

import atexit
import gc
import io
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from fairdisc_plugins.cli._terminal import tell
from fairdisc_plugins.errors import FairdiscError

COULD_NOT_RUN = 2
_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _Stopped(BaseException):
    """Raised by a signal, so that whatever holds a temporary file removes it on the way out."""


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        # Typer would answer each of these with exit code 1.
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError, typer.Abort) as error:
            raise FairdiscError(error_message(error)) from None


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make a great many objects that never die. Searching them for garbage, again and again
    # and once more at exit, would take a fifth of a check's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    received: list[signal.Signals] = []
    try:
        with _stopping_on_signals(received), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            app(prog_name="fairdisc")
    except BaseException as error:
        # A library may have caught the stop, and raised an error of its own.
        if received:
            _fail(f"Stopped by {received[0].name}.", 128 + received[0])
        # Typer exits while it handles a command's own `Exit`, or a mistake in the arguments.
        if isinstance(error, SystemExit) and (
            isinstance(error.__context__, typer.Exit) or error.code == COULD_NOT_RUN
        ):
            raise
        _fail(error_message(error), COULD_NOT_RUN)


def error_message(error: BaseException) -> str:
    """Only messages that were written for users are shown, as any other may quote a row."""
    if isinstance(error, FairdiscError | ModuleNotFoundError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The data does not fit in memory. Load it into a database, and give its URL."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"An unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno} "
        "stopped the command. Its message is left out, as it may quote a row."
    )


def _fail(message: str, code: int) -> NoReturn:
    with suppress(OSError):
        tell(f"Error: {message}")
    sys.exit(code)


@contextmanager
def _stopping_on_signals(received: list[signal.Signals]) -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        # A second signal must not interrupt the cleaning up after the first.
        if not isinstance(sys.exception(), _Stopped):
            raise _Stopped

    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, stop) for number in numbers if is_main}
    try:
        yield
    finally:
        # Libraries remove their temporary files as Python exits, so that is left undisturbed too.
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if received else handler)
