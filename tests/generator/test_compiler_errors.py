"""What an author reads when the C does not compile, or there is nothing to compile it with."""

import re
import shutil

import pytest

from generator.marked import GOOD, entry
from generator.miniature import ROOT, write_pack
from pyops.codegen._build.builder import Options, build_pack
from pyops.codegen._diagnostics import BuildError

# Each source, the line of its one error, and words of that error.
SOURCES = {
    "name": ("PYOPS_KERNEL {\n    return slef->ndim;\n}\n", 2, "slef"),
    "macro": ("PYOPS_KERNEL {\n    return PYOPS_MATH(expp)(1);\n}\n", 2, "pyops_expp"),
    "undeclared": ("PYOPS_KERNEL {\n    return nowhere();\n}\n", 2, "nowhere"),
    "no_return": ("PYOPS_KERNEL {\n}\n", 2, "return"),
    "no_kernel": ("typedef int PYOPS_LOCAL(word);\n", 1, "needs one `PYOPS_KERNEL"),
    "open_brace": ("PYOPS_KERNEL { if (self) { return 0; }\n", 1, "brace"),
    "helper": (
        "int twice(scalar_t x) { return x; }\nPYOPS_KERNEL { return 0; }\n",
        1,
        "PYOPS_LOCAL",
    ),
    "header": ('#include "absent.h"\n', 1, "absent.h"),
}


def build(pack):
    with pytest.raises(BuildError) as raised:
        build_pack(pack, ROOT, pack / "build", Options())
    return str(raised.value)


@pytest.mark.parametrize("compiler", [name for name in ("gcc", "clang") if shutil.which(name)])
def test_each_error_points_at_the_authors_file_once(tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    entries = "".join(
        entry(
            "dtypes: int8, int32, int64",
            f"native: {{source: {name}.c, core: ()->()}}",
            func=f"{name}(Tensor self) -> Tensor",
        )
        for name in SOURCES
    )
    sources = {f"{name}.c": text for name, (text, _, _) in SOURCES.items()}
    pack = write_pack(tmp_path / "my ops", entries, sources=sources)
    report = build(pack)
    errors = re.findall(r"^(.*):(\d+):\d+: (?:fatal )?error: (.*)", report, re.M)
    assert len(errors) == len(SOURCES), report
    found = {path: (int(line), message) for path, line, message in errors}
    for name, (_, line, words) in SOURCES.items():
        got_line, message = found[str(pack / "csrc" / f"{name}.c")]
        assert (got_line, words in message) == (line, True), message
    assert "return slef->ndim;" in report
    assert str(pack / "build") not in report


def test_without_a_compiler_it_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "dnf").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("CC", raising=False)
    report = build(write_pack(tmp_path / "pack", GOOD))
    assert report.startswith("pyops needs a C compiler, and `cc`, `gcc` and `clang` were not found")
    assert "`dnf install gcc`" in report


def test_without_the_c_library_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-nostdinc")
    assert "headers are missing. Install " in build(write_pack(tmp_path, GOOD))
