import itertools
import os

import pytest

import cuda_on_host
import pyops

ON_A_GPU = os.environ.get("PYOPS_TEST_GPU") == "1"
GIBIBYTE, MOST_WORKERS = 1 << 30, 16
LARGEST_TEST = 5 * GIBIBYTE  # those in the group `gigabytes` run one after another


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, help="run every n-th test of each file")


def pytest_collection_modifyitems(config, items):
    step, files = config.getoption("--one-in"), itertools.groupby(items, lambda item: item.path)
    items[:] = [item for _, own in files for item in list(own)[::step]]


def pytest_sessionstart():
    if ON_A_GPU:
        _free_memory()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Each worker has a context and a cuBLAS of its own on the GPU."""
    if not ON_A_GPU:
        return None
    fitting = (_free_memory() - LARGEST_TEST) // GIBIBYTE
    return max(min(fitting, MOST_WORKERS, len(os.sched_getaffinity(0))), 1)


def _free_memory():
    """Without a usable GPU the run ends with the reason, in place of a failure for each test."""
    try:
        return pyops.cuda.mem_get_info()[0]
    except RuntimeError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture(scope="session", autouse=True)
def simulation():
    """The simulated driver. With PYOPS_TEST_GPU=1 the tests use a real GPU, and this is None."""
    return None if ON_A_GPU else cuda_on_host.install()


@pytest.fixture
def driver(simulation):
    if simulation is None:
        pytest.skip("it looks into the simulated driver")
    return simulation


@pytest.fixture
def device():
    return "cuda"
