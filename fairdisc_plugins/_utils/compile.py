"""Compile the kernels once: for this machine on first use, or for any when an image is built."""

import os
import pickle
import pkgutil
import platform
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import numba

from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.errors import FairdiscError

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_INTERNALS = (
    "numba.core.caching:NullCache.load_overload",
    "numba.core.cgutils:get_null_value",
    "numba.core.cgutils:get_or_insert_function",
    "numba.core.codegen:JITCPUCodegen.magic_tuple",
    "numba.core.compiler:CompileResult._rebuild",
    "numba.core.compiler:CompileResult._reduce",
    "numba.core.runtime:rtsys.initialize",
    "numba.core.serialize:dumps",
    "numba.extending:models.PrimitiveModel",
    "numba.misc.appdirs:AppDirs",
)
"""What `kernel_cache` and `latent._lanes` use of Numba beyond its stable interface."""

for _name in _INTERNALS:
    try:
        pkgutil.resolve_name(_name)
    except AttributeError, ImportError:
        raise ImportError(
            f"Numba {numba.__version__} no longer has {_name}, which fairdisc-plugins needs. "
            "Run `pip install --upgrade fairdisc-plugins`, which brings a Numba that it supports."
        ) from None

from fairdisc_plugins._utils.kernel_cache import LEVEL_FEATURES, X86_LEVELS, KernelCache  # noqa: E402

KERNELS: dict[str, Any] = {}
"""Each kernel that has been imported, under `module:name`."""


def allocating_step[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile a function that only kernels call; their cached code includes it."""
    unwrapped = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
    return cast(Function, unwrapped(function))


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """The same for one that makes no array, and so need not count references to those it gets."""
    return allocating_step(function, _nrt=False)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the code on disk.

    `fairdisc warm` must call it, with the types that real data gives it.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    KERNELS[f"{function.__module__}:{function.__name__}"] = compiled
    return cast(Function, compiled)


def announced[Function: Callable[..., Any]](function: Function) -> Function:
    """Log a line when a kernel has to be compiled, as that takes some seconds."""
    notice = "Compiling the latent class engine. This happens once for each install."
    cast(Any, function)._cache.notice = notice
    return function


def compile_for_other_machines() -> set[Path]:
    """Compile the kernels that this process has called for each family of x86-64 processors, and
    return the folders that hold the code. A process has one target, so each family gets its own."""
    folders = {path.parent for each in KERNELS.values() for path in each._cache.files}
    if not folders:
        raise FairdiscError(
            "No folder can hold compiled code. Set NUMBA_CACHE_DIR to one that can."
        )
    wanted = pickle.dumps({name: each.signatures for name, each in KERNELS.items()})
    same_code = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def compile_for(level: str) -> None:
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as c; c._compile_wanted()"],
            input=wanted,
            env=same_code | {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": LEVEL_FEATURES},
            capture_output=True,
            check=False,
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise FairdiscError(f"Could not compile for {level} (exit {done.returncode}). {cause}")

    levels = list(X86_LEVELS) if platform.machine().lower() in ("x86_64", "amd64") else []
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(progress(pool.map(compile_for, levels), "Compiling for other machines", len(levels)))
    return folders


def _compile_wanted() -> None:
    """Nothing is run here, as this machine may lack the instructions that it compiles to."""
    for name, signatures in pickle.load(sys.stdin.buffer).items():
        for signature in signatures:
            pkgutil.resolve_name(name).compile(signature)
