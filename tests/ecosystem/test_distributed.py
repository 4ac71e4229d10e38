import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import scipy.special

import pyops
from generator.miniature import run_python
from manual import blocks


def two_ranks(*names):
    return launch(Path(__file__).with_name("ranks.py"), *names)


def launch(*arguments):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    launcher = [shutil.which("mpiexec", path=folders), "-launcher", "fork", "-hosts", "127.0.0.1"]
    command = [*launcher, "-n", "2", sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


def test_collectives_and_training_on_the_joint_batch():
    job = two_ranks("collectives", "training")
    assert (job.returncode, job.stdout.count("done")) == (0, 2), job.stderr


def test_ranks_never_mix_up_their_gradients():
    job = two_ranks("unusual_models", "disagreements")
    assert (job.returncode, job.stdout.count("done")) == (0, 2), job.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [("raises", "the cause"), ("raises_in_a_thread", "the cause"), ("exits", "rank 1 has left")],
)
def test_one_rank_cannot_leave_the_other_waiting(name, cause):
    job = two_ranks(name)
    assert job.returncode != 0
    assert cause in job.stderr
    assert "done" not in job.stdout


def test_a_job_ends_only_when_the_traceback_has_been_read():
    program = (
        "import sys, types; from pyops.distributed import _group; _group._PATIENCE = 200; "
        "print('ready', flush=True); print('the cause', file=sys.stderr); "
        "mpi = types.SimpleNamespace(COMM_WORLD=types.SimpleNamespace(Abort=sys.exit)); "
        "_group._abort(types.SimpleNamespace(mpi=mpi))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as rank:
        assert rank.stdout.readline() == b"ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            rank.wait(0.5)
        assert rank.communicate()[1] == b"the cause\n"


def test_pytorchs_spelling_needs_no_import():
    program = "from pyops import nn; nn.parallel.DistributedDataParallel"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_before_the_group_exists():
    assert not pyops.distributed.is_initialized()
    with pytest.raises(RuntimeError, match="init_process_group"):
        pyops.distributed.all_reduce(pyops.ones(1))
    with pytest.raises(ValueError, match="'nccl'"):
        pyops.distributed.init_process_group("nccl")


def test_the_manual(tmp_path):
    on_dask, on_mpi = blocks("python", "docs/distributed.md")
    (script := tmp_path / "example.py").write_text(on_dask)
    done, omega = run_python(script), scipy.special.lambertw(1).real
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(omega + 1 / omega - 2, abs=1e-3)  # the integral
    job = launch("-c", f"{on_mpi}assert (model.module.weight - 1).abs().max() < 1e-3")
    assert job.returncode == 0, job.stderr
