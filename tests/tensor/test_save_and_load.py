"""`save` and `load`: what comes back, what other programs see, and what goes wrong."""

import collections
import errno
import gzip
import io
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import zipfile
import zlib

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import pyops
from generator.miniature import python_output, run_python
from pyops._runtime import _files
from pyops._saving import manifest, reading, writing

DTYPES = sorted({each for each in vars(pyops).values() if isinstance(each, pyops.dtype)}, key=str)


def saved(value):
    pyops.save(value, file := io.BytesIO())
    return file.getvalue()


def loaded(content):
    return pyops.load(io.BytesIO(content))


def foreign(header, elements=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + elements


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_layout(dtype):
    def grid():
        values = pyops.arange(12).reshape(3, 4)
        return (values * (1 - 2j) if dtype.is_complex else values).to(dtype)

    tensors = [
        grid(),
        grid().T,
        grid()[::-1, 1::2],
        grid()[1].expand(2, 4),
        grid()[2, 3],
        grid()[:0],
    ]
    pyops.testing.assert_close(loaded(saved(tensors)), tensors, rtol=0, atol=0)


def test_plain_values():
    value = {
        "numbers": [
            None,
            True,
            1,
            -(2**53) - 1,
            1.0,
            0.1,
            -0.0,
            5e-324,
            -math.inf,
            math.nan,
            1 - 2j,
        ],
        "text": ("", "é\n\ud800", b"\0\xff"),
        "keys": {0: [], "0": (), None: {}, (1, "a"): 2, 2.5: 3, True: 4},
        "dict": {"tensor": 0},
        "pyops": [pyops.bfloat16, pyops.Size([2, 3]), pyops.device("cpu")],
    }
    assert repr(loaded(saved(value))) == repr(value)
    assert loaded(saved(10**5000)) == 10**5000


def test_subclasses_of_containers_and_numpy_scalars_come_back_plain():
    point = collections.namedtuple("point", "x y")(np.float32(0.5), np.int64(3))
    assert repr(loaded(saved(collections.OrderedDict(a=point)))) == "{'a': (0.5, 3)}"


def test_tied_tensors_stay_tied_and_are_stored_once():
    weight, apart = pyops.rand(50, 40), pyops.rand(4, 3).T
    tied = [weight.T, weight, weight, weight.data, weight[::-2, 3], apart, apart.detach()]
    content = saved(tied)
    assert len(content) < 1.2 * weight.nbytes
    found = loaded(content)
    assert found[1] is found[2]
    for each in (found, tied):
        each[1].add_(1)
        each[5].add_(1)
    pyops.testing.assert_close(found, tied, rtol=0, atol=0)


def test_a_slice_does_not_bring_its_base():
    assert len(saved(pyops.zeros(10_000)[:2])) < 400


def test_requires_grad_is_kept_without_the_history():
    x = pyops.ones(2, requires_grad=True)
    found = loaded(saved([x, x * 2, x.detach()]))
    assert [(each.requires_grad, each.is_leaf) for each in found] == [(1, 1), (1, 1), (0, 1)]


def test_names_that_collide():
    one, two, three, four = (pyops.tensor(number) for number in range(1, 5))
    value = {"a.b": one, "a": {"b": two}, "__metadata__": three, "\ud800": four}
    assert repr(loaded(saved(value))) == repr(value)


def test_a_flat_dict_is_an_ordinary_safetensors_file(tmp_path):
    pyops.save({"fc.weight": pyops.eye(2), "steps": pyops.tensor(3)}, tmp_path / "weights")
    found = safetensors.numpy.load_file(tmp_path / "weights")
    expected = {"fc.weight": [[1, 0], [0, 1]], "steps": 3}
    assert {name: array.tolist() for name, array in found.items()} == expected


def test_foreign_files(tmp_path):
    arrays = {name: np.arange(6).reshape(2, 3).astype(name) for name in ("u2", "f2", "c8", "?")}
    safetensors.numpy.save_file(arrays, tmp_path / "weights", {"format": "pt"})
    expected = {name: pyops.from_numpy(array) for name, array in arrays.items()}
    pyops.testing.assert_close(pyops.load(tmp_path / "weights"), expected, rtol=0, atol=0)
    assert pyops.load(tmp_path / "weights", "meta", weights_only=True)["f2"].is_meta
    header = {
        "half": {"dtype": "BF16", "shape": [1], "data_offsets": [1, 3]},
        "flag": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
    }
    found = loaded(foreign(header, b"\x07\xc0\x3f"))
    assert (found["half"].item(), found["flag"].view(pyops.uint8).item()) == (1.5, 1)


def test_several_values_in_one_compressed_stream(tmp_path):
    with gzip.open(tmp_path / "stream", "wb") as file:
        pyops.save(pyops.arange(3), file)
        pyops.save("second", file)
    with gzip.open(tmp_path / "stream") as file:
        assert (pyops.load(file).tolist(), pyops.load(file)) == ([0, 1, 2], "second")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_loading_needs_no_memory_but_the_tensors(tmp_path):
    pyops.save([pyops.ones(2**23), pyops.ones(2**23)], tmp_path / "large")
    program = """
import re, sys, pyops
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
tensors = pyops.load(sys.argv[1])
print((peak() - before) / 2**26)
"""
    assert (
        float(subprocess.check_output([sys.executable, "-c", program, tmp_path / "large"])) < 1.15
    )


CYCLE = [1]
CYCLE.append({"again": CYCLE})


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ({"a": [1, {2}]}, TypeError, r"obj\['a'\]\[1\] is of type set"),
        ({3: np.array([None])}, TypeError, r"obj\[3\] is an array of object"),
        (np.ma.masked_array([1]), TypeError, "obj is of type MaskedArray"),
        ({"m": np.eye(2).view(np.matrix)}, TypeError, r"obj\['m'\] is of type matrix, which"),
        ([np.timedelta64(5, "ns")], TypeError, r"obj\[0\] is of type timedelta64"),
        (pyops.optim.SGD([pyops.ones(1)]), TypeError, r"save its state_dict\(\)"),
        ([{pyops.ones(1): 1}], TypeError, r"obj\[0\] has a key of type Tensor"),
        ([pyops.empty(1, device="meta")], TypeError, r"obj\[0\] is on the meta device"),
        (CYCLE, ValueError, r"obj\[1\]\['again'\] contains itself"),
    ],
)
def test_what_cannot_be_saved_writes_nothing(tmp_path, value, error, message):
    with pytest.raises(error, match=message):
        pyops.save(value, tmp_path / "file")
    assert os.listdir(tmp_path) == []


def test_bad_destinations(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing/file"):
        pyops.save(1, tmp_path / "missing" / "file")
    with pytest.raises(IsADirectoryError):
        pyops.save(1, tmp_path)
    with pytest.raises(IsADirectoryError, match="new/"):
        pyops.save(1, f"{tmp_path}/new/")
    assert os.listdir(tmp_path) == []
    with pytest.raises(TypeError, match="binary file, not StringIO"):
        pyops.save(1, io.StringIO())
    with pytest.raises(TypeError, match="binary file, not bytes"):
        pyops.load(saved(1))


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(file, content):
        file.write(b"half")
        raise KeyboardInterrupt

    pyops.save("old", tmp_path / "file")
    monkeypatch.setattr(writing, "_write_all", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pyops.save("new", tmp_path / "file")
    assert (os.listdir(tmp_path), pyops.load(tmp_path / "file")) == (["file"], "old")


def test_links_and_permissions_are_those_that_open_would_leave(tmp_path):
    file, link, plain = tmp_path / "file", tmp_path / "link", tmp_path / "plain"
    plain.touch()
    pyops.save(1, file)
    assert file.stat().st_mode == plain.stat().st_mode
    file.chmod(0o640)
    link.symlink_to(file)
    pyops.save(2, str(link))
    assert (link.is_symlink(), file.stat().st_mode & 0o777, pyops.load(file)) == (True, 0o640, 2)


SMALL = saved({"weight": pyops.arange(6.0).reshape(2, 3), "step": 17})


def test_every_truncation_is_reported(tmp_path):
    for length in range(len(SMALL)):
        with pytest.raises(RuntimeError, match="the file is truncated"):
            loaded(SMALL[:length])
    (tmp_path / "long").write_bytes(SMALL + b"\0")
    with pytest.raises(RuntimeError, match="long' is damaged: it goes on after"):
        pyops.load(tmp_path / "long")


def test_every_flipped_bit_is_reported():
    for at in range(8 * len(SMALL)):
        content = bytearray(SMALL)
        content[at // 8] ^= 1 << at % 8
        with pytest.raises(RuntimeError, match=r"load\(\): the file "):
            loaded(content)
    with pytest.raises(RuntimeError, match="the tensor 'weight' does not match its checksum"):
        loaded(SMALL[:-1] + b"\0")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dtype": "F4"}, "dtype F4, which pyops does not have"),
        ({"shape": [3]}, "no valid dtype, shape and offsets for 'x'"),
        ({"shape": [-1, -2]}, "no valid dtype"),
        ({"data_offsets": [1, 3]}, "does not start where another ends"),
        ({"shape": [2**50], "data_offsets": [0, 2**50]}, "is truncated"),
        ({"shape": [2] + [1] * 99}, "impossible shape"),
    ],
)
def test_bad_headers(fields, message):
    with pytest.raises(RuntimeError, match=message):
        loaded(
            foreign({"x": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]} | fields}, b"ab")
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pyops_format": 3}, "has format 3, but this pyops reads up to 2; upgrade"),
        ({"tree": {"call": "print"}}, "structure makes no sense"),
        ({"tensors": [{"name": "tensor", "view": [[9999], [1], 0]}]}, "structure makes no sense"),
    ],
)
def test_bad_manifests_with_right_checksums(changes, message):
    content = saved(pyops.ones(2))
    header = json.loads(content[8:-8])
    manifest = json.loads(header["__metadata__"]["pyops"]) | changes
    del manifest["checksum"]
    manifest["checksum"] = zlib.crc32(json.dumps(manifest, separators=(",", ":")).encode())
    header["__metadata__"]["pyops"] = json.dumps(manifest)
    with pytest.raises(RuntimeError, match=message):
        loaded(foreign(header, content[-8:]))


def test_files_of_torch_save_are_recognised():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps({}))
    for content in (archive.getvalue(), pickle.dumps(0x1950A86A20F9469CFC6C, 2)):
        with pytest.raises(RuntimeError, match=r"(?s)torch\.save.*safetensors\.torch\.save_file"):
            loaded(content)


def test_other_archives_are_not_blamed_on_torch_save():
    np.savez(arrays := io.BytesIO(), weight=np.ones(2))
    with pytest.raises(RuntimeError, match=r"is a NumPy \.npz archive; read it with numpy\.load$"):
        loaded(arrays.getvalue())
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("notes.txt", "")
    with pytest.raises(RuntimeError, match=r"is a zip archive, and no safetensors file$"):
        loaded(archive.getvalue())


def test_a_tensor_that_changes_during_a_save_spoils_no_file(tmp_path, monkeypatch):
    def after_a_step(*arguments):
        weight[0] += 1
        return compose(*arguments)

    weight, path, file = pyops.zeros(1_500_000), tmp_path / "file", io.BytesIO()
    pyops.save({"weight": weight}, path)
    compose = manifest.compose
    monkeypatch.setattr(manifest, "compose", after_a_step)
    for destination in (path, file):
        with pytest.raises(RuntimeError, match="'weight' changed while it was being saved"):
            pyops.save({"weight": weight}, destination)
    assert os.listdir(tmp_path) == ["file"]
    assert pyops.load(path)["weight"].equal(pyops.zeros(1_500_000))
    with pytest.raises(RuntimeError, match="is truncated"):
        loaded(file.getvalue())


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_arrays_come_back_as_arrays(device):
    grid = np.arange(6).reshape(2, 3)
    arrays = [grid, grid[1], grid.T[::-1], grid * 1j, grid > 2, np.array(0.5), np.ones((0, 2))]
    arrays += [np.frombuffer(b"ab", np.uint8), grid.astype(">i2")]
    content = saved([pyops.from_numpy(grid), *arrays])
    tensor, *found = pyops.load(io.BytesIO(content), device)
    assert tensor.device == pyops.device(device)
    for ours, given in zip(found, arrays, strict=True):
        assert type(ours) is np.ndarray and ours.flags.writeable
        np.testing.assert_array_equal(ours, given.astype(given.dtype.name), strict=True)


def test_the_random_state_of_numpy_resumes():
    first, second = np.random.RandomState(1), np.random.RandomState(2)
    second.set_state(loaded(saved(first.get_state())))
    assert first.rand(3).tolist() == second.rand(3).tolist()


def test_a_rewritten_file_is_told_to_drop_the_manifest():
    metadata = json.loads(saved({"x": pyops.ones(2)})[8:-8])["__metadata__"]
    for name in "xy":
        with pytest.raises(RuntimeError, match="must drop the metadata key 'pyops'"):
            loaded(safetensors.numpy.save({name: np.ones(2, "f2")}, metadata))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_saving_needs_next_to_no_memory():
    program = """
import re, numpy, pyops
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
class Sink:
    count = 0
    def write(self, content):
        self.count += len(content)
state = [pyops.ones(2**24), pyops.ones(2**12, 2**12).T, numpy.ones((2**12, 2**11), order="F")]
state.append(b"x" * 2**26)
before = peak()
pyops.save(state, sink := Sink())
print(sink.count // 2**26, (peak() - before) / 2**26)
"""
    count, extra = python_output("-c", program).split()
    assert (count, float(extra) < 0.5) == ("4", True)


def test_strided_tensors_of_many_chunks(monkeypatch):
    monkeypatch.setattr(manifest, "CHUNK", 64)
    grid = np.arange(3 * 50 * 7.0).reshape(3, 50, 7)
    arrays = [grid.T, grid[:1, ::-1], grid.ravel()[::3], (grid * 1j).transpose(1, 0, 2)]
    for array in arrays:
        content = saved({"x": pyops.from_numpy(array)})
        assert safetensors.numpy.load(content)["x"].tobytes() == array.tobytes()
        np.testing.assert_array_equal(loaded(content)["x"].numpy(), array, strict=True)


def test_plain_values_are_not_limited_by_the_header(monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_HEADER", 2000)
    blob = np.random.default_rng(0).bytes(2**20 + 1)
    plain = {"blob": blob, blob: (b"", "é" * 200_000), "losses": [k / 7 for k in range(10**5)]}
    found = loaded(content := saved(plain | {"__tree__": pyops.ones(2)}))
    assert (found.pop("__tree__").tolist(), found) == ([1, 1], plain)
    assert safetensors.numpy.load(content)["blob"].tobytes() == blob


def test_too_many_tensors_for_a_header_write_nothing(monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_HEADER", 2000)
    with pytest.raises(ValueError, match="the names of 50 tensors need a header"):
        pyops.save([pyops.ones(1) for _ in range(50)], file := io.BytesIO())
    assert file.getvalue() == b""


@pytest.mark.parametrize("wrap", [lambda v: {"next": v}, lambda v: [v], lambda v: (v,)])
def test_the_deepest_value_that_is_saved_also_loads(wrap):
    value = 1
    for _ in range(200):
        value = wrap(value)
    assert loaded(saved(value)) == value
    with pytest.raises(ValueError, match="nested more than 200 deep"):
        saved(wrap(value))


def test_a_read_only_file_is_kept(tmp_path):
    pyops.save("best", path := tmp_path / "file")
    path.chmod(0o444)
    (tmp_path / "link").symlink_to(path)
    for name in ("file", "link"):
        with pytest.raises(PermissionError, match=f"read-only: .*{name}"):
            pyops.save("worse", tmp_path / name)
    assert (pyops.load(path), len(os.listdir(tmp_path))) == ("best", 2)


def test_a_failed_write_has_its_errno_and_the_path(tmp_path):
    program = """
import resource, signal, sys, pyops
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for size in (300, 300_000):
    try:
        pyops.save(pyops.ones(size), sys.argv[1])
    except OSError as error:
        print(error.errno, error.filename)
"""
    printed = python_output("-c", program, tmp_path / "file")
    assert printed.splitlines() == [f"{errno.EFBIG} {tmp_path / 'file'}"] * 2
    assert os.listdir(tmp_path) == []


def test_the_draft_of_a_killed_save_is_removed_and_a_live_one_is_not(tmp_path):
    program = """
import os, sys, pyops
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
pyops.save(1, sys.argv[1])
"""
    with _files.replacing(tmp_path / "live") as live:
        assert run_python("-c", program, tmp_path / "step 1").returncode == -signal.SIGKILL
        assert len(os.listdir(tmp_path)) == 2
        pyops.save(2, tmp_path / "step 2")
        assert set(os.listdir(tmp_path)) == {os.path.basename(live), "step 2"}


def test_the_draft_of_another_host_is_removed_only_once_it_is_old(tmp_path):
    for name in ("new", "old"):
        (tmp_path / f".pyops-elsewhere-{name}.partial").touch()
    os.utime(tmp_path / ".pyops-elsewhere-old.partial", (0, 0))
    pyops.save(1, tmp_path / "file")
    assert set(os.listdir(tmp_path)) == {".pyops-elsewhere-new.partial", "file"}


def test_other_loaders_find_a_format_and_aligned_tensors(tmp_path):
    tensors = {str(dtype): pyops.ones(3, dtype=dtype) for dtype in DTYPES}
    pyops.save(tensors, tmp_path / "file")
    with safetensors.safe_open(tmp_path / "file", "np") as file:
        assert file.metadata()["format"] == "pt"
    content = (tmp_path / "file").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    for name, tensor in tensors.items():
        assert (start + header[name]["data_offsets"][0]) % min(tensor.itemsize, 8) == 0


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"])
def test_every_float8_value(name):
    code = "F8_" + name.removesuffix("fnu").removesuffix("fn").upper()
    header = {
        "w": {"dtype": code, "shape": [16, 16], "data_offsets": [0, 256]},
        "none": {"dtype": code, "shape": [0, 2], "data_offsets": [256, 256]},
    }
    found = loaded(foreign(header, bytes(range(256))))
    assert (found["w"].dtype, found["none"].shape) == (pyops.bfloat16, (0, 2))
    want = np.arange(256, dtype="u1").view(getattr(ml_dtypes, f"float8_{name}")).astype("f4")
    assert repr(found["w"].tolist()) == repr(want.reshape(16, 16).tolist())


@pytest.mark.parametrize("space", [b" ", b"\n\t ", b"\r\n"])
def test_a_header_with_leading_white_space(space):
    def spaced(text):
        return len(space + text).to_bytes(8, "little") + space + text

    header = {"x": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}
    assert loaded(spaced(json.dumps(header).encode()) + b"a")["x"].tolist() == [97]
    with pytest.raises(RuntimeError, match="its header is not a JSON object"):
        loaded(spaced(b"[1]"))
