"""What a fresh process imports and compiles."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import pytest

import fairdisc_plugins
from fairdisc_plugins._utils.kernel_cache import LEVEL_FEATURES, runnable_targets

PACKAGE = Path(fairdisc_plugins.__file__).parent
X86 = "x86_64-unknown-linux-gnu"
HASWELL = (
    "+sse2,+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+cx16,+sahf,+avx,+avx2,+bmi,+bmi2,+f16c,+fma,"
    "+lzcnt,+movbe,+xsave,-avx512f"
)
ONE_KERNEL = """
import numpy as np
from fairdisc_plugins.latent._canonical import _sum_by_cell as kernel
kernel(np.zeros((1, 1), np.uint32), np.zeros(1, np.uint64))
print(len(kernel.stats.cache_misses))
"""
REAL_WORK = """
import json
import numpy as np
import fairdisc_plugins as f
from fairdisc_plugins._utils.compile import KERNELS
from fairdisc_plugins.comparison import discrepancy_agreement
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.preprocessing import DebiasedClassifier

adult = load_adult()[:2000]
weights = np.linspace(0.5, 2, len(adult))
fits = [
    f.LatentClassModel(count, continuous=continuous, component_range=(1, 3), n_init=3)
    .fit(adult[columns], sample_weight=weight).log_likelihood_
    for count, continuous, columns, weight in [
        (2, "bins", ["age", "education", "occupation", "sex"], None),
        ("elbow", "gaussian", ["age", "fnlwgt", "relationship"], weights),
        (2, "gaussian", ["age"], None),
    ]
]
for options in {}, {"weights": weights}:
    f.find_proxies(adult, sensitive="sex", **options).near_duplicates
    f.sensitive_leakage(adult, sensitive="sex", **options)
    DebiasedClassifier(sensitive="sex", max_gap=0.1).fit(
        adult.drop(columns="income"), adult["income"], options.get("weights")
    )
for groups in "race", "occupation":
    matrix = f.group_discrepancy(adult, groups=groups, indicators=["age", "sex", "income"]).matrix
    discrepancy_agreement(matrix, reference=matrix)
print(json.dumps({
    "fits": fits,
    "loaded": [name for name, kernel in KERNELS.items() if kernel.stats.cache_hits],
    "compiled": [name for name, kernel in KERNELS.items() if kernel.stats.cache_misses],
    "files": [path.name for kernel in KERNELS.values() for path in kernel._cache.files],
}))
"""


def run(program, folder=None, check=True, **variables):
    environment = os.environ | variables
    if folder is not None:
        environment |= {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
        environment |= {"HOME": str(folder), "NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def install_in(folder):
    shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def test_fitting_storing_and_scoring_import_nothing_heavy():
    program = """
import sys
from fairdisc_plugins import latent
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.tables import as_table

table = as_table(load_adult()[:500])
fitted = latent.fit_classes(table, ["age", "sex", "relationship"], latent.Settings())
restored = latent.LatentClasses.from_json(fitted.to_json())
table.class_counts(table.groups([]), restored.scorer_for(table)), restored.describe_class(0)
print(*sys.modules)
"""
    run(program)  # Compiling, if it is due, imports more.
    heavy = {"sklearn", "joblib", "scipy.stats", "scipy.spatial", "scipy.sparse", "scipy.linalg"}
    assert not heavy.intersection(run(program).stdout.split())


@pytest.mark.parametrize(
    ("triple", "features", "levels"),
    [
        (X86, HASWELL, ["x86-64-v3", "x86-64"]),
        (X86, HASWELL.replace("+fma", "-fma"), ["x86-64"]),
        (X86, HASWELL.replace("-avx512f", "+avx512f"), ["x86-64-v3", "x86-64"]),
        (X86, "", ["x86-64"]),
        ("aarch64-unknown-linux-gnu", "+neon", []),
    ],
)
def test_a_processor_gets_no_code_that_needs_a_feature_it_lacks(triple, features, levels):
    assert [cpu for _, cpu, _ in runnable_targets(triple, "own", features)] == ["own", *levels]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="The portable code is for x86-64.")
def test_a_warmed_install_compiles_nothing_on_other_machines(tmp_path):
    # A builder whose own processor is one of the families has three targets to compile, not four.
    builder = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": LEVEL_FEATURES}
    warm = "from fairdisc_plugins.cli import app; app(['warm'])"
    built = run(warm, install_in(tmp_path / "a"), **builder)
    assert "Compiling" in built.stderr
    # An image's files get other times, and its containers often cannot write to them.
    image = (tmp_path / "a").rename(tmp_path / "b")
    for path in image.rglob("*"):
        os.utime(path, (1, 1))
        path.chmod(0o555)
    n_kernels = sum(path.read_text().count("\n@kernel\n") for path in PACKAGE.rglob("*.py"))
    own = llvmlite.binding.get_host_cpu_features().flatten()
    machines = [own, own.replace("+avx512", "-avx512"), own.replace("+avx", "-avx")]
    found = {}
    for features in machines:
        level = runnable_targets(X86, "nocona", features)[1][1]
        if level not in found:
            done = run(REAL_WORK, image, NUMBA_CPU_NAME="nocona", NUMBA_CPU_FEATURES=features)
            found[level] = json.loads(done.stdout)
    for result in found.values():
        assert result["compiled"] == []
        assert len(result["loaded"]) == n_kernels
        assert result["fits"] == pytest.approx(found["x86-64"]["fits"])
    files = [name for result in found.values() for name in result["files"]]
    assert len(set(files)) == len(files)


def test_a_read_only_install_compiles_once_and_again_after_a_change(tmp_path):
    package = install_in(tmp_path) / PACKAGE.name
    # A file in the cache folder's place stops even root from writing there.
    (package / "latent" / "__pycache__").touch()
    assert [run(ONE_KERNEL, tmp_path).stdout for _ in range(2)] == ["1\n", "0\n"]
    # The kernel's file imports the first of these, and the second only by way of another.
    for name in "latent/_packing.py", "_utils/progress.py":
        with (package / name).open("a") as imported:
            imported.write("# Changed.\n")
        assert run(ONE_KERNEL, tmp_path).stdout == "1\n"
    for path in (tmp_path / "cache").rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    assert run(ONE_KERNEL, tmp_path).stdout == "1\n"

    nowhere = run(ONE_KERNEL, tmp_path, XDG_CACHE_HOME=str(package / "__init__.py"))
    assert "set NUMBA_CACHE_DIR" in nowhere.stderr


def test_a_numba_whose_internals_have_moved_is_named():
    program = (
        "import numba.core.compiler as c; del c.CompileResult._rebuild;"
        "import fairdisc_plugins as f; f.LatentClassModel(1).fit([[0], [1]])"
    )
    assert "no longer has numba.core.compiler" in run(program, check=False).stderr
