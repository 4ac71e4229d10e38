"""`Function`, and `gradcheck`, which must find a wrong one."""

import numpy as np
import pytest

import pyops
from pyops import func
from pyops.autograd import Function, GradcheckError, gradcheck, gradgradcheck
from pyops.autograd.function import once_differentiable

EVERY_MODE = dict.fromkeys(
    ("check_forward_ad", "check_batched_grad", "check_batched_forward_grad"), True
)


def leaf(*shape, dtype=pyops.float64):
    return pyops.randn(
        shape, dtype=dtype, generator=pyops.Generator().manual_seed(0)
    ).requires_grad_()


class ScaledExp(Function):
    """It saves an input and an output, and has a result of each kind."""

    @staticmethod
    def forward(ctx, x, scale, label="text"):
        result = x.exp() * scale
        ctx.save_for_backward(scale, result)
        ctx.mark_non_differentiable(sign := result.real.sign())
        return label, result, sign, result * 2

    @staticmethod
    def backward(ctx, no_label, grad, no_sign, twice):
        scale, result = ctx.saved_tensors
        product = (grad + 2 * twice) * result.conj()
        return product, product / scale.conj(), None


class ByNumpy(Function):
    @staticmethod
    def forward(x):
        return pyops.tensor(np.cumsum(x.numpy(), -1))

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, grad):
        return ByNumpy.apply(grad.flip(-1)).flip(-1)

    @staticmethod
    def jvp(ctx, tangent):
        return ByNumpy.apply(tangent)

    @staticmethod
    def vmap(info, in_dims, x):
        return ByNumpy.apply(x.movedim(in_dims[0], 0)), 0


def doubling(backward):
    members = {"forward": staticmethod(lambda ctx, x: x * 2), "backward": staticmethod(backward)}
    return type("Doubling", (Function,), members).apply


@pytest.mark.parametrize("dtype", [pyops.float64, pyops.complex128])
@pytest.mark.parametrize("shape", [(), (0,), (2, 2)])
def test_one_backward_serves_every_transform(dtype, shape):
    inputs = leaf(*shape, dtype=dtype).detach().T.requires_grad_(), leaf(dtype=dtype)
    assert gradcheck(ScaledExp.apply, inputs, **EVERY_MODE)
    assert gradgradcheck(
        ScaledExp.apply, inputs, check_fwd_over_rev=True, gen_non_contig_grad_outputs=True
    )
    label, result, sign, _ = ScaledExp.apply(*inputs, label="other")
    assert (label, result.grad_fn.name(), sign.requires_grad) == (
        "other",
        "ScaledExpBackward",
        False,
    )


def test_foreign_code_gives_its_own_rules():
    assert gradcheck(ByNumpy.apply, leaf(3), **EVERY_MODE)
    hessians = pyops.vmap(func.hessian(lambda x: ByNumpy.apply(x).square().sum()))(pyops.ones(3, 2))
    assert hessians.tolist() == [[[4, 2], [2, 2]]] * 3


def test_a_dirty_view_changes_the_history_of_its_base():
    class Tripling(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x.mul_(3))
            return x

        @staticmethod
        def backward(ctx, grad):
            return grad * 3

    def function(x):
        Tripling.apply((whole := x * 1)[1:])
        return whole

    assert function(pyops.ones(2)).tolist() == [1, 3]
    assert gradcheck(function, leaf(3), **EVERY_MODE)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda ctx, grad: (grad, grad), "2 gradients for 1 inputs"),
        (lambda ctx, grad: grad[:2], r"shape \[2\] for input 0"),
        (lambda ctx, grad: 2.0, "a float for input 0"),
    ],
)
def test_a_misshapen_gradient_is_named(backward, message):
    with pytest.raises(RuntimeError, match=message):
        doubling(backward)(leaf(3)).sum().backward()


@pytest.mark.parametrize(
    "backward",
    [once_differentiable(lambda ctx, grad: grad * 2), lambda ctx, grad: grad.detach() * 2],
)
def test_a_backward_that_cannot_be_transposed_gives_no_silent_tangent(backward):
    assert gradcheck(doubling(backward), leaf(2))
    with pytest.raises(RuntimeError, match="differentiable"):
        func.jacfwd(doubling(backward))(pyops.ones(2))


@pytest.mark.parametrize("fast_mode", [False, True])
@pytest.mark.parametrize("options", [{}, {"check_backward_ad": False, "check_forward_ad": True}])
def test_gradcheck_finds_a_missing_conjugate_and_a_nan(fast_mode, options):
    z = leaf(2, dtype=pyops.complex128)
    before = z.tolist()
    for backward in (lambda ctx, grad: grad.conj() * 2, lambda ctx, grad: grad * pyops.nan):
        assert not gradcheck(
            doubling(backward), z, fast_mode=fast_mode, raise_exception=False, **options
        )
    assert z.tolist() == before


def test_gradcheck_names_the_element():
    wrong = doubling(lambda ctx, grad: grad * pyops.tensor([2, 3]))
    with pytest.raises(GradcheckError, match=r"output 0 at \[1\] by input 0 at \[1\].* gives 3,"):
        gradcheck(wrong, leaf(2))
    with pytest.raises(GradcheckError):
        gradgradcheck(doubling(lambda ctx, grad: grad + grad.detach()), leaf(2))


def test_a_backward_that_is_not_linear_is_not_transposed():
    with pytest.raises(RuntimeError, match="not linear"):
        func.jacfwd(doubling(lambda ctx, grad: grad.clamp(-0.5, 0.5)))(pyops.ones(2))


def test_jvp_may_change_its_tangent_and_an_output_on_ctx_has_history():
    class Exp(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.result = x.exp()
            return ctx.result

        backward = staticmethod(lambda ctx, grad: grad * ctx.result)
        jvp = staticmethod(lambda ctx, tangent: tangent.mul_(ctx.result))

    assert gradcheck(lambda x: Exp.apply(x.clone()) + x, leaf(2), check_forward_ad=True)
    assert gradgradcheck(Exp.apply, leaf(2))
