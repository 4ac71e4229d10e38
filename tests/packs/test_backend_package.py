"""The example back end, installed as another package would be."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "xpu_backend"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xpu")
    source, site = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"
    install = ["install", "--no-build-isolation", "--no-index", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | {"PYTHONPATH": path},
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_gradient_crosses_to_the_device_and_back(python):
    program = """if True:
        import pyops
        w = pyops.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
        x = pyops.tensor([[5.0, 6.0]], device="xpu")
        y = x @ w.to("xpu") * pyops.tensor(2.0)
        y.sum().backward()
        print(y.detach(), w.grad.tolist(), w.grad.device, pyops.backends.types())
    """
    assert python("-c", program) == (
        "tensor([[46., 68.]], device='xpu:0') [[10.0, 10.0], [12.0, 12.0]] cpu "
        "['cpu', 'meta', 'cuda', 'xpu']\n"
    )


def test_what_it_lacks_is_refused_by_name(python):
    program = """if True:
        import pyops
        x = pyops.ones(2, 2, device="xpu")
        for call in (lambda: x.cumsum(0), x.argsort, lambda: x + x.cpu(), lambda: x.to("xpu:1")):
            try:
                call()
            except RuntimeError as error:
                print(error)
    """
    assert python("-c", program).splitlines() == [
        "cumsum(): there is no kernel for xpu:0; move the tensors with to()",
        "argsort(): there is no kernel for xpu:0; move the tensors with to()",
        "add(): tensors are on two devices, cpu and xpu:0; move one with to()",
        "to(): there is no device 'xpu:1'; this machine has 1 of that type",
    ]


def test_the_generated_checks_run_on_it(python):
    report = python("-m", "pyops", "test", "--device", "xpu", "lerp", "argmax", "mm")
    assert report.count("on xpu as on the CPU") == 4  # with array_api.argmax
    assert "second derivatives" in report and "not run" not in report


def test_an_indexed_operator_runs_on_it(python, tmp_path):
    (tmp_path / "native_functions.yaml").write_text(
        "- func: steps(Tensor self) -> Tensor\n"
        "  dtypes: float32\n"
        "  shapes: self[N + 1] -> result[N]\n"
        "  indexed: result[n] = self[n + 1] - self[n]\n"
    )
    program = f"""if True:
        import pyops
        x = pyops.tensor([1.0, 4.0, 9.0], device="xpu", requires_grad=True)
        y = pyops.load_pack({str(tmp_path)!r}).steps(x)
        y.sum().backward()
        print(y.device, y.tolist(), x.grad.tolist())
    """
    assert python("-c", program) == "xpu:0 [3.0, 5.0] [-1.0, 0.0, 1.0]\n"


def test_a_pack_can_give_it_a_kernel(python, tmp_path):
    (tmp_path / "native_functions.yaml").write_text(
        "- func: which(Tensor self) -> Tensor\n"
        "  pointwise: self + 1\n"
        "  dispatch:\n"
        "    xpu: return self + 2\n"
    )
    program = f"""if True:
        import pyops
        ops = pyops.load_pack({str(tmp_path)!r})
        print([ops.which(pyops.zeros((), device=d)).item() for d in ("cpu", "xpu")])
    """
    assert python("-c", program) == "[1.0, 2.0]\n"
