"""The operator reference, and the examples in the docstrings that it is made of."""

import doctest
import subprocess
import sys

import pytest

import pyops
from generator.miniature import ROOT
from operators import catalogue

PARSER = doctest.DocTestParser()
WITH_EXAMPLES = [entry for entry in catalogue.ENTRIES if PARSER.get_examples(entry.doc)]


def docstring(entry):
    if "function" in entry.variants:
        return catalogue.function(entry.name).__doc__
    return getattr(pyops.Tensor, entry.schema.name).__doc__


def test_there_are_examples():
    assert {"cat", "sort", "diff"} <= {entry.name for entry in WITH_EXAMPLES}


@pytest.mark.parametrize("entry", WITH_EXAMPLES, ids=lambda entry: entry.name)
def test_the_examples_print_what_they_show(entry):
    test = PARSER.get_doctest(docstring(entry), {"pyops": pyops}, entry.name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def test_the_examples_agree_with_the_stubs(tmp_path):
    lines = [
        "import pyops",
        "def control() -> None:",
        "    pyops.cat(3)  # type: ignore",
    ]
    for number, entry in enumerate(WITH_EXAMPLES):
        source = "".join(example.source for example in PARSER.get_examples(docstring(entry)))
        lines.append(f"def {entry.schema.name}_{number}() -> None:")
        lines += [f"    {line}" for line in source.splitlines()]
    (tmp_path / "examples.py").write_text("\n".join(lines))
    options = ["--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    command = [sys.executable, "-m", "mypy", *options, str(tmp_path / "examples.py")]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def sections():
    command = [sys.executable, "-m", "pyops", "docs"]
    text = subprocess.check_output(command, cwd=ROOT, text=True)
    return {part.partition("`")[0]: part for part in text.split("\n### `")[1:]}


def test_the_reference_has_every_public_operator_and_no_other(sections):
    assert set(sections) == {entry.name for entry in catalogue.ENTRIES} | {
        "__getitem__",
        "__setitem__",
    }
    assert [
        entry.name for entry in catalogue.ENTRIES if not entry.schema.overload and not entry.doc
    ] == []


def test_a_section_has_the_signatures_the_notes_and_the_examples(sections):
    assert (
        "Tensor.index_fill_(Tensor self, int dim, Tensor index, Tensor|Scalar value)"
        in sections["index_fill"]
    )
    assert "Also: `concat`, `concatenate`." in sections["cat"]
    assert "```pycon\n>>> pyops.cat(" in sections["cat"]
    for name in ("rand", "randn"):
        assert "at any thread count" in sections[name]
    assert "at any thread count" in pyops.randn.__doc__
