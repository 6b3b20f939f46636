"""Compile the kernels once for each machine, and say so."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger("fairdisc_plugins")
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def step(function: Function) -> Function:
    """Compile a function that only kernels call; their cached code includes it."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the code on disk.

    Numba keeps it beside the source or, if that is read-only, in the user's cache folder.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        logger.warning(
            "No folder can hold compiled code; set NUMBA_CACHE_DIR to compile only once."
        )
        return cast(Function, numba.njit(**_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba sends this event when it compiles, and not when it loads code from disk."""

    def __init__(self, function: object) -> None:
        self._function = function

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._function:
            logger.warning("Compiling the latent class engine. This happens once for each install.")

    def on_end(self, compilation: Any) -> None:
        pass


def announced(function: Function) -> Function:
    """Log a line when a kernel has to be compiled, as that takes some seconds."""
    event.register("numba:compile", _Announcer(function))
    return function
