import gc
import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's cache. `make gpu-check` names one for all its workers."""
    folder = os.environ.get("PYOPS_TEST_CACHE") or str(tmp_path_factory.mktemp("cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYOPS_CACHE_DIR", folder)
        yield


def pytest_collection_finish():
    """Spares each later search for garbage the modules and the collected tests."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def device():
    """tests/cuda runs the tests that take this again."""
    return "cpu"
