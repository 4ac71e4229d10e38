"""Entries that update their first argument, take a list of tensors, or include notes."""

import pytest

import pyops
from generator import miniature
from generator.miniature import double

OPERATORS = """
- func: add_reversed(Tensor self, Tensor other) -> Tensor
  updates: true
  casts_out: false
  checks:
    - require: self.shape == other.shape
      message: the shapes differ
  native:
    source: add_reversed.c
  notes:
    - &order The order is row-major.
  doc: |
    Adds `other` backwards.

    >>> 1 + 1
    2

- func: set_ends(Tensor self, Tensor value) -> Tensor
  updates: true
  composite: |
    self[0] = self[-1] = value
    return self
  notes: [*order]

- func: bits(Tensor self) -> Tensor
  dtypes: uint16, float16, bfloat16, float32
  raw_halves: true
  result_dtype: int64
  native:
    source: bits.c
    core: ()->()

- func: ramp_sum(Tensor[] tensors) -> Tensor
  composite: return sum(k * tensor for k, tensor in enumerate(tensors, 1))

- func: too_few(Tensor[] tensors) -> Tensor
  composite: return tensors[0] + tensors[1]
"""
DERIVATIVES = """
- name: add_reversed
  self: grad
  other: grad.flatten().flip(0).view(grad.shape)

- name: ramp_sum
  tensors: "[k * grad for k in range(1, len(tensors) + 1)]"

- name: too_few
  tensors: "[grad]"
"""
SOURCES = {
    "add_reversed.c": """
        PYOPS_KERNEL {
            for (int64_t i = 0; i < self->numel; i++)
                ((scalar_t *)self->data)[i] += ((scalar_t *)other->data)[self->numel - 1 - i];
            return PYOPS_OK;
        }
    """,
    "bits.c": """
        PYOPS_KERNEL {
            *(int64_t *)result->data = (int64_t)*(scalar_t *)self->data;
            return PYOPS_OK;
        }
    """,
}


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return miniature.load(tmp_path_factory.mktemp("pack"), OPERATORS, DERIVATIVES, SOURCES)


@pytest.mark.parametrize("dtype", [pyops.float32, pyops.float16], ids=str)
def test_the_function_changes_a_copy_and_the_in_place_form_the_tensor(ops, dtype):
    base = pyops.arange(6, dtype=dtype)
    x = base[::2]
    assert (ops.add_reversed(x, x).tolist(), x.tolist()) == ([4, 4, 4], [0, 2, 4])
    assert ops.add_reversed_(x, x) is x
    assert base.tolist() == [4, 1, 4, 3, 4, 5]
    assert ops.set_ends(base, base[1]).tolist() == [1, 1, 4, 3, 4, 1]
    assert ops.set_ends_(base, base[3]).tolist() == [3, 1, 4, 3, 4, 3]


def test_an_update_keeps_its_checks_and_its_dtype(ops):
    x = pyops.ones(2)
    with pytest.raises(RuntimeError, match="the shapes differ"):
        ops.add_reversed_(x, pyops.ones(3))
    with pytest.raises(RuntimeError, match="float64 result cannot be stored"):
        ops.add_reversed_(x, x.double())
    with pytest.raises(RuntimeError, match="out must have dtype float32"):
        ops.add_reversed(x, x, out=x.double())
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("suffix", ["", "_"])
def test_both_forms_are_recorded(ops, suffix):
    x, y = double([1, 2, 3], True), double([4, 5, 6], True)
    result = getattr(ops, f"add_reversed{suffix}")(x * 1, y)
    getattr(ops, f"set_ends{suffix}")(result, y[1]).backward(double([1, 10, 100]))
    assert (x.grad.tolist(), y.grad.tolist()) == ([0, 10, 0], [0, 111, 0])


def test_raw_halves_arrive_as_their_bits(ops):
    dtypes = (pyops.float16, pyops.bfloat16, pyops.float32)
    assert [ops.bits(pyops.ones((), dtype=d)).item() for d in dtypes] == [0x3C00, 0x3F80, 1]


def test_a_list_gets_a_list_of_gradients(ops):
    x, y = double([1, 2], True), double(3, True)
    (ops.ramp_sum(x, double(0), y, x) ** 2).sum().backward()
    assert (x.grad.tolist(), y.grad.item()) == ([140, 190], 198)
    with pytest.raises(RuntimeError, match="1 gradients for a list of 2"):
        ops.too_few([y, y]).backward()


def test_notes_stand_between_the_prose_and_the_examples(ops):
    assert ops.add_reversed.__doc__.split("\n\n")[1:] == [
        "Adds `other` backwards.",
        "The order is row-major.",
        ">>> 1 + 1\n2",
    ]
    assert ops.set_ends.__doc__.endswith("\n\nThe order is row-major.")
