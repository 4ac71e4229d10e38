"""The `ctx` of a Function, and what it has saved."""

import gc
import weakref

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double
from pyops.autograd import Function, grad
from pyops.utils.checkpoint import checkpoint


class Saving(Function):
    @staticmethod
    def forward(ctx, x, weight, seen):
        result, local = x * weight, x + 1
        ctx.save_for_backward(x, weight, result, local, None)
        ctx.seen, ctx.name, ctx.output, ctx._inputs = seen, "mine", 1, 2
        return result, 2 * result

    @staticmethod
    def backward(ctx, first, second):
        x, weight, *_ = saved = ctx.saved_tensors
        ctx.seen += ctx, *saved
        return (first + 2 * second) * weight, (first + 2 * second) * x, None


@pytest.mark.parametrize("call", [lambda function, *args: function(*args), checkpoint])
def test_saved_tensors_are_those_that_were_saved(call):
    weight, seen = pyops.nn.Parameter(double([2.0])), []
    x = double([3.0], requires_grad=True) * 1
    first, second = call(Saving.apply, x, weight, seen)
    assert "SavingBackward" in repr(first)
    first.backward()
    ctx, saved_x, saved_weight, result, local, nothing = seen
    assert ctx is first.grad_fn is second.grad_fn is result.grad_fn
    assert saved_x is x and saved_weight is weight and nothing is None
    assert (result.item(), local.item(), local.requires_grad) == (6, 4, False)
    assert weight.grad.item() == 3


def test_the_context_is_a_step_of_the_graph():
    x, calls = double([3.0], requires_grad=True), []
    ctx = Saving.apply(x, x.detach(), [])[0].grad_fn
    assert type(ctx).__name__ == "SavingBackward"
    assert ctx.saved_tensors[0] is x is ctx.next_functions[0][0].variable
    y = Saving.apply(x, x, [])[0]
    assert y.exp().grad_fn.next_functions == ((y.grad_fn, 0),)
    y.grad_fn.register_prehook(lambda grads: calls.append("before"))
    y.grad_fn.register_hook(lambda inputs, outputs: calls.append(inputs[0].item()))
    y.backward()
    assert calls == ["before", 3]
    with pytest.raises(RuntimeError, match="freed by an earlier backward"):
        y.grad_fn.saved_tensors  # noqa: B018


class Inner(Function):
    """Keeps a graph of its own, as implicit layers do."""

    @staticmethod
    def forward(ctx, x):
        with pyops.enable_grad():
            inner = x.detach().requires_grad_()
            ctx.save_for_backward(inner, y := inner.sin())
        return y.detach()

    @staticmethod
    def backward(ctx, upstream):
        inner, y = ctx.saved_tensors
        return grad(y, inner, upstream)


def test_a_saved_tensor_may_have_a_history_of_its_own():
    x = double([0.5], requires_grad=True)
    assert_close(grad(Inner.apply(x), x)[0], np.cos([0.5]))


def test_the_context_and_its_tensors_are_freed_without_the_collector():
    gc.disable()
    try:
        x = double([0.5], requires_grad=True) * 1
        y = Saving.apply(x, x, [])[0]
        context, saved = weakref.ref(y.grad_fn), weakref.ref(x)
        del x
        assert saved() is not None
        del y
        assert (context(), saved()) == (None, None)
    finally:
        gc.enable()


class InNumPy(Function):
    @staticmethod
    def forward(ctx, x):
        return 2 * x

    @staticmethod
    def backward(ctx, upstream):
        return pyops.from_numpy(2 * upstream.detach().numpy())


def test_a_backward_outside_autograd_gives_no_second_derivative_of_zero():
    x = double([3.0], requires_grad=True)
    (slope,) = grad(InNumPy.apply(x).square(), x, create_graph=True)
    assert slope.item() == 24
    with pytest.raises(RuntimeError, match="computes outside autograd"):
        grad(slope + x, x)
