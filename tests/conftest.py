import gc

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's cache of packs and fused functions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYOPS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_finish():
    """Spares each later search for garbage the modules and the collected tests."""
    gc.collect()
    gc.freeze()
