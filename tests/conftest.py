import os
from pathlib import Path

import pytest
from hypothesis import settings

from fairdisc_plugins.datasets import load_adult

os.environ["GX_ANALYTICS_ENABLED"] = "false"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The public data sets that are not bundled."""
    if "FAIRDISC_DATA" not in os.environ:
        pytest.skip("FAIRDISC_DATA does not name the folder of public data sets")
    return Path(os.environ["FAIRDISC_DATA"]).resolve()


@pytest.fixture(scope="session")
def adult():
    """Shared by every test, so none may change it."""
    return load_adult()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("FAIRDISC_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, though FAIRDISC_NO_SKIPS is set: {report.longrepr}"
    return report
