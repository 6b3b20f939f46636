"""Keep compiled kernels on disk, in a form that outlives the machine that built an image.

Numba's own cache serves only the very processor that it was made on, is not read from a folder
that cannot be written, misses a change in a file that a kernel imports, and loads the whole
compiler (and scipy.linalg) before it loads any code. This one stands in for it on our kernels.
"""

import hashlib
import inspect
import logging
import pickle
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from fairdisc_plugins._utils.files import replacing

logger = logging.getLogger("fairdisc_plugins")

_V3 = "sse3 ssse3 sse4.1 sse4.2 popcnt cx16 sahf avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
X86_LEVELS = {
    "x86-64-v4": f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl".split(),
    "x86-64-v3": _V3.split(),
    "x86-64": [],
}
"""The standard families of processors, fastest first, with the features that each one needs."""
LEVEL_FEATURES = "+sse2"
"""What Numba is told beside a level's name. Every level has it, so it adds nothing."""


def runnable_targets(triple: str, cpu: str, features: str) -> list[tuple[str, str, str]]:
    """The targets whose code this processor can run, best first."""
    own = (triple, cpu, features)
    if not triple.startswith("x86_64") or (cpu in X86_LEVELS and features == LEVEL_FEATURES):
        return [own]
    has = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    levels = [level for level, needs in X86_LEVELS.items() if has.issuperset(needs)]
    return [own, *((triple, level, LEVEL_FEATURES) for level in levels)]


class KernelCache:
    """What a Numba dispatcher asks of its cache. Each signature and target has its own file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.notice: str | None = None
        """What to log when the kernel has to be compiled."""
        self.files: set[Path] = set()
        """Those that this process has read or written."""
        self._name, self._source = function.__name__, _source_digest(function)
        self.cache_path = Path(function.__code__.co_filename).parent / "__pycache__"

    def load_overload(self, signature: Any, context: Any) -> Any:
        for target in runnable_targets(*context.codegen().magic_tuple()):
            for path in self._paths(signature, target):
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    stored = pickle.loads(path.read_bytes())
                    self.files.add(path)
                    rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *stored)
        if self.notice:
            logger.warning(self.notice)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        stored = serialize.dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen.magic_tuple()):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(stored)
                self.files.add(path)
                return
        _warn_of_no_folder()

    def _paths(self, signature: Any, target: tuple[str, str, str]) -> list[Path]:
        versions = numba.__version__, sysconfig.get_config_var("EXT_SUFFIX")
        key = _digest([self._source, str(signature), target, versions])
        name = f"{self._name}-{key}.nbc"
        chosen, users = numba.config.CACHE_DIR, AppDirs("numba", appauthor=False).user_cache_dir
        first = [Path(chosen, "fairdisc")] if chosen else []
        return [folder / name for folder in (*first, self.cache_path, Path(users, "fairdisc"))]


def _source_digest(function: Callable[..., Any]) -> str:
    """Of the kernel's file, and of each of ours that it takes code from, at any remove."""
    names = [function.__module__]
    for name in names:
        used = {str(getattr(each, "__module__", "")) for each in vars(sys.modules[name]).values()}
        names += [x for x in used if x.startswith("fairdisc_plugins.") and x not in names]
    return _digest([inspect.getsource(sys.modules[name]) for name in sorted(names)])


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _warn_of_no_folder() -> None:
    logger.warning("No folder can hold compiled code; set NUMBA_CACHE_DIR to compile only once.")
