"""Hooks, modes, anomalies, checkpoints, pictures, and the memory of graphs."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

import pyops
from pyops import autograd, func
from pyops.testing import assert_close
from pyops.utils.checkpoint import checkpoint, checkpoint_sequential


def leaf(*values):
    return pyops.tensor(values, dtype=pyops.float64, requires_grad=True)


@pytest.fixture
def without_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_hooks_run_in_order_on_the_summed_gradient():
    x, seen = leaf(1, 2), []
    y = x * 1
    y.retain_grad()
    y.register_hook(lambda grad: grad + 1)
    y.register_hook(lambda grad: seen.append(grad.tolist()))
    with y.register_hook(lambda grad: grad * 0):
        pass
    x.register_hook(lambda grad: grad * 10)
    x.register_post_accumulate_grad_hook(lambda tensor: seen.append(tensor.grad.tolist()))
    (y + y[0]).sum().backward()
    assert (seen, y.grad.tolist()) == ([[4, 2], [40, 20]], [4, 2])


def test_a_hook_stays_with_the_old_value_and_retain_grad_follows_the_new():
    y, seen = leaf(1) * 1, []
    y.retain_grad()
    y.register_hook(seen.append)
    y.mul_(3).sum().backward()
    assert (seen[0].item(), y.grad.item()) == (3, 1)


def test_hooks_of_nodes():
    x = leaf(3, 1)
    values, _ = x.max(0)
    values.grad_fn.register_prehook(lambda grads: (grads[0] * 2, grads[1]))
    values.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] + outputs[0],))
    values.backward()
    assert x.grad.tolist() == [4, 2] and values.grad_fn.next_functions[0][0].variable is x


def test_a_hook_cannot_change_the_shape():
    (x := leaf(1, 2)).register_hook(pyops.sum)
    with pytest.raises(RuntimeError, match="hook sum replaced"):
        x.sum().backward()
    assert x.grad is None


def test_inference_mode_belongs_to_its_thread_and_outlasts_enable_grad():
    x, elsewhere = leaf(1), []
    with pyops.inference_mode(), pyops.enable_grad():
        thread = threading.Thread(target=lambda: elsewhere.append((x * 2).requires_grad))
        thread.start(), thread.join()
        assert not (x * 2).requires_grad and pyops.is_inference_mode_enabled()
        assert pyops.inference_mode(False)(pyops.sin)(x).requires_grad
    assert elsewhere == [True] and (x * 2).requires_grad
    assert not pyops.inference_mode(pyops.sin)(x).requires_grad


def test_an_anomaly_names_its_forward_line_and_the_first_nan():
    with autograd.detect_anomaly():
        root = leaf(0).sqrt()  # the culprit
        with pytest.raises(RuntimeError, match=r"(?s)SqrtBackward0 gave NaN.*# the culprit"):
            (root * 0).sum().backward()
        logarithm = leaf(-1).log()  # the first
        with pytest.raises(RuntimeError, match=r"(?s)ExpBackward0 gave.*LogBackward0.*# the first"):
            logarithm.exp().sum().backward()
    assert not autograd.is_anomaly_enabled()


def block(x, weight):
    hidden = (x * weight).sin().mul_(pyops.rand_like(x))
    return hidden.sort().values.exp() * x


def test_a_checkpoint_holds_less_and_gives_the_same_gradients_to_any_order():
    x, weight = (pyops.randn(10_000, dtype=pyops.float64, requires_grad=True) for _ in range(2))

    def observe(call):
        pyops.manual_seed(0)
        before = pyops.memory_allocated()
        total = call(x, weight).sum()
        held, drawn = pyops.memory_allocated() - before, pyops.rand(2)
        first = autograd.grad(total, (x, weight), create_graph=True)
        return held, (first, autograd.grad(first[0].sum(), weight), drawn, pyops.rand(2))

    usual, want = observe(block)
    held, got = observe(lambda x, w: checkpoint(checkpoint, lambda x: block(x, w), x))
    assert usual > 3 * x.nbytes and held <= 0
    assert_close(got, want)


def test_checkpoints_under_transforms():
    steps, x = [pyops.sin, pyops.exp, pyops.cos, pyops.sum], pyops.rand(3, 2)
    plain, saving = (lambda x, n=n: checkpoint_sequential(steps, n, x) for n in (1, 2))
    for transform in (
        lambda f: pyops.vmap(func.hessian(f)),
        lambda f: func.jacrev(pyops.vmap(f)),
        lambda f: func.jacfwd(func.grad(f)),
    ):
        assert_close(transform(saving)(x), transform(plain)(x))


def test_a_checkpoint_refuses_to_run_again_on_changed_tensors():
    x, scale = leaf(1), pyops.ones(1)
    y = checkpoint(lambda x: (x * scale).sin(), x)
    scale.add_(1)
    with pytest.raises(RuntimeError, match="in-place"):
        y.sum().backward()


def test_saved_tensors_are_freed_as_the_pass_goes():
    x, held = pyops.ones(10_000, requires_grad=True), []
    y = start = x * 1
    start.register_hook(lambda grad: held.append(pyops.memory_allocated()))
    before = pyops.memory_allocated()
    for _ in range(20):
        y = y.sin()
    y.sum().backward()
    assert held[0] - before <= 3 * x.nbytes


class Square(autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x, result := x * x)
        return result

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]


@pytest.mark.parametrize(
    "step",
    [
        Square.apply,
        lambda x: x.exp().sort().values,
        lambda x: checkpoint(pyops.exp, x),
        lambda x: func.jvp(pyops.exp, (x,), (x,))[1],
        pyops.vmap(func.grad(pyops.exp)),
    ],
)
def test_no_graph_needs_the_cycle_collector(step, without_collector):
    start = leaf(1, 2) * 1
    (result := step(start)).retain_grad()
    result.sum().backward(retain_graph=True)
    nodes = [weakref.ref(tensor.grad_fn) for tensor in (start, result)]
    del start, result
    assert [node() for node in nodes] == [None, None]


@pytest.mark.parametrize(
    ("step", "count", "want"),
    [
        (pyops.neg, 1_000_000, 1),
        (lambda x: x.frexp()[0], 30_000, 1),
        (Square.apply, 10_000, 0),
        (lambda x: checkpoint(pyops.sin, x), 10_000, 1),
    ],
)
def test_a_deep_graph_runs_and_is_freed_on_a_small_stack(step, count, want):
    def work():
        for runs_backward in (True, False):
            y = x
            for _ in range(count):
                y = step(y)
            if runs_backward:
                y.sum().backward(retain_graph=True)

    x = leaf(0.0)
    usual = threading.stack_size(512 << 10)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
    threading.stack_size(usual)
    done.result()
    assert x.grad.item() == want


def test_the_picture_shows_shapes_and_saved_bytes(monkeypatch):
    weight = pyops.ones(256, 4, requires_grad=True)
    picture = autograd.to_dot(weight.exp().max(1).values, {'a "<name>"': weight})
    assert r"a \"<name>\"\nfloat32 [256, 4]" in picture and picture.count("->") == 2
    assert (
        r"ExpBackward0\nfloat32 [256, 4]\nsaves 4 KiB" in picture
        and "6 KiB saved in all" in picture
    )
    monkeypatch.setenv("PATH", "")
    assert 'a "<name>"' in "".join(ElementTree.fromstring(picture._repr_svg_()).itertext())


@pytest.mark.parametrize("inner", [pyops.vmap(pyops.sin), func.jacrev(lambda x: -x.cos())])
def test_transforms_within_nested_checkpoints(inner):
    x = leaf(1, 2)
    for call in (checkpoint, lambda f, x: checkpoint(lambda x: checkpoint(f, x).exp().log(), x)):
        assert_close(autograd.grad(call(inner, x).sum(), x)[0], x.cos())
