"""Report an engine's faults without its rows or passwords."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fairdisc_plugins.errors import DataError, FairdiscError


@contextmanager
def engine_errors(title: str, secrets: Sequence[str] | None = None) -> Iterator[None]:
    """Turn whatever an engine raises into a `DataError` that is safe to store and to show.

    An engine's own message can quote a row, so only the kind of error is kept. Before any row
    is read, pass `secrets` to keep the message's first line too, without them.
    """
    try:
        yield
    except FairdiscError:
        raise
    except Exception as error:
        cause = getattr(error, "orig", None) or error
        if getattr(error, "connection_invalidated", False):
            raise DataError(f"The connection to {title} was lost.") from None
        if secrets is None:
            raise DataError(
                f"{title} could not read the data ({_kind_of(cause)}). Its message is left out, "
                "as it may quote a row; read the data directly to see it."
            ) from None
        line = str(cause).strip().partition("\n")[0]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            line = line.replace(secret, "***")
        raise DataError(f"{title} could not open the data: {line[:300]}") from None


def _kind_of(error: BaseException) -> str:
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "pgcode", None)
    return type(error).__name__ + (f", {code}" if code else "")
