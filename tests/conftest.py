import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets that are not shipped with the project."""
    folder = os.environ.get("CORRMINE_REFERENCE_DATA")
    if not folder:
        pytest.skip("CORRMINE_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c():
    """A shell starts background jobs with Ctrl-C ignored, and Python and its children obey."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
