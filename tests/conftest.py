import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

REAL_DATA = os.environ.get("ADBENCH_DATA") and Path(os.environ["ADBENCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not part of the project."""
    if not REAL_DATA:
        pytest.skip("needs real data: set ADBENCH_DATA to the folder that holds it")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep downloads and preprocessed scans out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADBENCH_DATA", str(tmp_path_factory.mktemp("cache")))
        yield
