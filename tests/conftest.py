import os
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
