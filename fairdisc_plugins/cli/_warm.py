"""`fairdisc warm`: compile when an image is built, so that its containers never do."""

from fairdisc_plugins.cli._terminal import say


def warm() -> None:
    """Compile the numeric code now, for this machine and for any other x86-64 one."""
    from fairdisc_plugins._utils.compile import compile_for_other_machines

    _call_every_kernel()
    for folder in sorted(compile_for_other_machines()):
        say(f"The compiled code is in {folder}")


def _call_every_kernel() -> None:
    import numpy as np
    import pandas as pd

    from fairdisc_plugins.comparison import discrepancy_agreement
    from fairdisc_plugins.measures import find_proxies, group_discrepancy, sensitive_leakage
    from fairdisc_plugins.preprocessing import removal_path

    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 3, (300, 4)), columns=["group", "a", "b", "c"])
    matrix = group_discrepancy(rows, groups="group", n_components=2).matrix
    discrepancy_agreement(matrix, reference=matrix)
    _ = find_proxies(rows, sensitive="group").near_duplicates
    sensitive_leakage(rows, sensitive="group")
    removal_path(rows, rng.integers(0, 2, len(rows)), sensitive="group")
