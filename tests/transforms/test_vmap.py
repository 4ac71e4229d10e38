"""What the generated check of each operator leaves out: arguments, writes, and random numbers."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyops
from pyops import func, vmap
from pyops.testing import assert_close

Pair = namedtuple("Pair", "first second")


def numbers(*shape):
    return pyops.arange(float(np.prod(shape)), dtype=pyops.float64).view(shape)


def test_dims_follow_the_structure_of_arguments_and_results():
    x, y = numbers(2, 3), numbers(3, 2)

    def function(tree, scale, *, shift):
        return {"pair": Pair(tree["x"] * scale + shift, tree["rest"][0]), "label": tree["rest"][1]}

    dims = {
        "in_dims": ({"x": 1, "rest": [0, None]}, None),
        "out_dims": {"pair": (0, -1), "label": None},
    }
    got = vmap(function, **dims)({"rest": [y, "text"], "x": x}, 2, shift=1)
    assert got["label"] == "text" and type(got["pair"]) is Pair
    assert_close(got["pair"], (x.T * 2 + 1, y.T))


@pytest.mark.parametrize(
    ("options", "args", "message"),
    [
        ({}, (numbers(2), numbers(3)), r"differ in size: \[2, 3\]"),
        ({"in_dims": None}, (numbers(2), 1), "no argument is mapped"),
        ({}, (numbers(2), 1), "cannot map over"),
        ({"in_dims": (0,)}, (numbers(2), 1), "must have the structure"),
        ({"in_dims": (1, None)}, (numbers(2), 1), "has 1 for a tensor of 1"),
        ({"out_dims": None}, (numbers(2), numbers(2)), "differs between examples"),
    ],
)
def test_bad_dims_are_named(options, args, message):
    with pytest.raises(ValueError, match=message):
        vmap(pyops.add, **options)(*args)


def test_a_0_dim_example_promotes_as_a_0_dim_tensor():
    assert vmap(lambda x: x * pyops.ones(2))(numbers(3)).dtype is pyops.float32


def test_an_error_shows_the_shapes_of_one_example():
    with pytest.raises(RuntimeError, match=r"\[3\] and \[4\]"):
        vmap(pyops.add)(numbers(2, 3), numbers(2, 4))


@pytest.mark.parametrize(
    "read", [bool, float, pyops.Tensor.tolist, pyops.Tensor.numpy, pyops.nonzero, np.from_dlpack]
)
def test_no_one_example_can_be_read_for_all(read):
    with pytest.raises(RuntimeError, match="vmap"):
        vmap(read)(numbers(2))


@pytest.mark.parametrize("size", [0, 1, 5])
@pytest.mark.parametrize("chunk_size", [None, 2])
def test_a_new_tensor_becomes_a_batch_with_all_its_views(size, chunk_size):
    def function(x, index):
        table = pyops.ones(2, 3, dtype=x.dtype)
        column = table[:, 1]
        table[0] = x
        table[1, index] += 10
        table[table > 12] = -1
        return column

    x, index = numbers(size, 3), pyops.arange(size) % 3
    want = [[1, 1], [4, 11], [7, 1], [10, 1], [-1, 11]][:size]
    got = vmap(function, chunk_size=chunk_size)(x, index)
    assert (got.shape, got.tolist()) == ((size, 2), want)


def test_a_tensor_from_outside_takes_no_batch():
    outside = pyops.zeros(3, dtype=pyops.float64)
    with pytest.raises(RuntimeError, match="from outside"):
        vmap(outside.add_)(numbers(2, 3))
    assert not outside.any()


def test_an_index_beyond_its_own_example_is_refused():
    with pytest.raises(IndexError, match="index 3 is out of range"):
        vmap(lambda x, i: x[i])(numbers(2, 3), pyops.tensor([3, 0]))


def test_a_change_to_an_input_reaches_the_batch_and_its_history():
    leaf = numbers(2, 3).requires_grad_()
    batch = leaf * 1
    vmap(lambda x, scale: x[1:].mul_(scale))(batch, pyops.tensor([2.0, 5.0]))
    batch.sum().backward()
    assert (batch.tolist(), leaf.grad.tolist()) == (
        [[0, 2, 4], [3, 20, 25]],
        [[1, 2, 2], [1, 5, 5]],
    )
    with pytest.raises(RuntimeError, match="leaf"):
        vmap(pyops.Tensor.neg_)(leaf)


def test_a_later_change_to_a_saved_batch_is_noticed():
    result = vmap(pyops.exp)(numbers(2).requires_grad_())
    with pytest.raises(RuntimeError, match=r"exp\(\) saved"):
        result.add_(1).sum().backward()


def test_backward_cannot_put_a_batch_into_one_grad():
    weight = pyops.ones((), requires_grad=True)
    with pytest.raises(RuntimeError, match="own gradient"):
        vmap(lambda x: (weight * x).backward())(pyops.ones(2))
    assert weight.grad is None


@pytest.mark.parametrize(
    ("use", "want"), [(lambda w, x, i: (x @ w).sum(), 100), (lambda w, x, i: w[i].sum(), 1)]
)
def test_a_shared_gradient_is_summed_without_a_copy_for_each_example(use, want):
    weight, x, index = (
        pyops.ones(100, 100).requires_grad_(),
        pyops.ones(100, 100),
        pyops.arange(100),
    )
    total = vmap(use, (None, 0, 0))(weight, x, index).sum()
    pyops.empty_cache()
    total.backward()
    assert weight.grad.unique().tolist() == [want] and pyops.memory_cached() < 10 * weight.nbytes


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: pyops.rand(20),
        pyops.randn_like,
        lambda x: pyops.randint(99, (20,)),
        lambda x: pyops.randperm(20),
        lambda x: pyops.empty(20).uniform_(),
        lambda x: x.multinomial(20),
    ],
)
def test_randomness(draw):
    x = pyops.ones(3, 20)
    with pytest.raises(RuntimeError, match="randomness"):
        vmap(draw)(x)
    for randomness, distinct in (("same", 1), ("different", 3)):
        for chunk_size in (None, 2):
            rows = vmap(draw, randomness=randomness, chunk_size=chunk_size)(x)
            assert len(set(map(tuple, rows.tolist()))) == distinct


def test_a_fused_function_takes_every_transform():
    fused = pyops.fuse(lambda x, w: (x * w).sin() / (x * x).sum(-1, keepdim=True))
    x, w = numbers(4, 2, 3) + 1, numbers(3)
    got, want = (
        vmap(func.jacfwd(func.jacrev(f, 1)), (0, None))(x, w) for f in (fused, fused.__wrapped__)
    )
    assert_close(got, want)


SOURCE = """
PYOPS_KERNEL {
    for (int64_t i = 0; i < self->numel; i++)
        ((scalar_t *)result->data)[i] = 2 * ((const scalar_t *)self->data)[i];
    return PYOPS_OK;
}
"""
ENTRY = """
- func: {name}(Tensor self) -> Tensor
  native:
    source: twice.c
    shape: self.shape
    {rule}
"""


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    rules = {
        "looped": "",
        "ruled": "vmap: return ruled(self)",
        "wrong": "vmap: return self.flip(0) * 2",
    }
    (folder / "csrc").mkdir()
    (folder / "csrc" / "twice.c").write_text(SOURCE)
    entries = (ENTRY.format(name=name, rule=rule) for name, rule in rules.items())
    (folder / "native_functions.yaml").write_text("".join(entries))
    (folder / "derivatives.yaml").write_text(
        "".join(f"- name: {n}\n  self: grad * 2\n" for n in rules)
    )
    return pyops.load_pack(folder)


def test_a_native_kernel_is_looped_with_a_warning_unless_it_has_a_rule(pack, recwarn):
    x = numbers(2, 3, 4)
    assert_close(vmap(vmap(pack.ruled), 2)(x), x.movedim(2, 0) * 2)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"looped\(\) has no `vmap` rule"):
        assert_close(vmap(vmap(pack.looped))(x), x * 2)


def test_the_generated_checks_find_a_wrong_rule(pack):
    assert "no `vmap` rule" in pyops.testing.check_operator(pack.looped)
    with pytest.raises(AssertionError, match="differs from a loop"):
        pyops.testing.check_operator(pack.wrong)


def test_a_change_to_an_example_is_seen_at_once_through_the_batch():
    def total(batch):
        batch = batch * 1
        return vmap(lambda x: x.mul_(2) + batch.sum())(batch).sum()

    assert func.grad(total)(numbers(2)).tolist() == [6, 6]


@pytest.mark.parametrize(
    "use",
    [
        lambda z: vmap(lambda a: (b := a * 1, b))(z)[1].mul_(3),
        lambda z: vmap(lambda a, b: a.mul_(2) * b)(z, z),
        lambda z: vmap(lambda a: z.mul_(2).sum() * a)(z),
        lambda z: func.jvp(lambda a: z.mul_(2) * a, (z,), (z * 1,)),
    ],
)
def test_a_change_that_an_alias_would_miss_is_refused(use):
    with pytest.raises(RuntimeError, match="clone"):
        use(numbers(2).requires_grad_() * 1)


def test_a_tensor_that_escaped_is_refused():
    kept = []
    vmap(lambda x: kept.append(x) or x)(numbers(2))
    for transform in (vmap, func.grad):
        with pytest.raises(RuntimeError, match="has ended"):
            transform(lambda x: (x * kept[0]).sum())(numbers(2))


def test_examples_stay_apart_in_another_thread():
    with ThreadPoolExecutor(1) as pool:
        got = vmap(lambda x: pool.submit(func.grad(lambda w: w * x), pyops.ones(())).result())(
            numbers(3)
        )
    assert got.tolist() == [0, 1, 2]


def test_the_function_gets_copies_of_lists_and_dicts():
    def scaled(x, options, factors):
        options["scale"] = options["scale"] * 2
        return x * options["scale"] * factors.pop()

    options, factors = {"scale": 1.0}, [3.0, 5.0]
    got = vmap(scaled, (0, None, None), chunk_size=1)(pyops.ones(3), options, factors)
    assert got.tolist() == [10, 10, 10]
    assert (options, factors) == ({"scale": 1.0}, [3.0, 5.0])
