"""Each contestant's ways to run a row of `benchmarks.indexed`, with any backward pass."""

import functools
import importlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .indexed_inputs import Inputs
from .indexed_rows import (
    BUILT_IN,
    CHUNKED,
    COMPILE,
    EAGER,
    JAX,
    KEOPS,
    NUMBA,
    OUR_ATTENTION,
    OURS,
    SCIPY,
    Row,
)

ROOT = Path(__file__).parent.parent
Function = Callable[..., Any]
Call = Callable[[], Sequence[Any]]  # it gives the results, and then the gradients
_TORCH = ("indexed_torch", "indexed_torch_loops")
_MODULES = {
    EAGER: _TORCH,
    COMPILE: _TORCH,
    JAX: ("indexed_jax", "indexed_jax_loops"),
    NUMBA: ("indexed_numba",),
    SCIPY: ("indexed_scipy",),
    CHUNKED: ("indexed_chunked",),
}
_FAST_MATHS = {"reassoc", "contract", "arcp", "nsz", "afn"}  # all that keeps infinities


def write_pack(operator: str, folder: Path, dtypes: str = "floating") -> Path:
    """A pack of one of the catalogue's operators, so that a run builds only what it times."""
    source = (ROOT / "examples/catalogue/native_functions.yaml").read_text()
    (entry,) = re.findall(rf"^- func: {operator}\(.*?(?=^\S|\Z)", source, re.S | re.M)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "native_functions.yaml").write_text(f"{entry}  dtypes: {dtypes}\n")
    derivatives = (ROOT / "examples/catalogue/derivatives.yaml").read_text()
    own = re.findall(rf"^- name: {operator}$.*?(?=^\S|\Z)", derivatives, re.S | re.M)
    (folder / "derivatives.yaml").write_text("".join(own))
    return folder


@functools.cache
def _ours(operator: str) -> Any:
    folder = write_pack(operator, ROOT / "build/indexed" / operator, dtypes="float32")
    return getattr(importlib.import_module("pyops").load_pack(folder), operator)


def _keops_gaussian_sum(x: Any, y: Any, weight: Any, sigma: float) -> Any:
    lazy = importlib.import_module("pykeops.torch").LazyTensor
    far = ((lazy(x[:, None]) - lazy(y[None])) ** 2).sum(-1)
    return (far * (-0.5 / sigma**2)).exp() @ weight


def _our_ctc_loss(logits: Any, *rest: Any) -> Any:
    """Everyone starts from logits, since PyTorch's gradient is right only through a softmax."""
    return _ours("ctc_loss")(logits.log_softmax(-1), *rest)


@functools.cache
def _with_numba(way: Function) -> Any:
    numba = importlib.import_module("numba")
    return numba.njit(way, parallel=True, fastmath=_FAST_MATHS, error_model="numpy", cache=True)


def _ways(contestant: str, operator: str) -> list[Function]:
    return [
        way
        for module in _MODULES[contestant]
        for name, way in vars(importlib.import_module(f"benchmarks.{module}")).items()
        if name.partition("_by_")[0] == operator
    ]


def _functions(contestant: str, row: Row) -> list[Function]:
    if row.group == BUILT_IN:
        library = "pyops" if contestant == OURS else "torch"
        return [getattr(importlib.import_module(f"{library}.nn.functional"), row.operator)]
    if contestant == OURS:
        return [_our_ctc_loss if row.operator == "ctc_loss" else _ours(row.operator)]
    if contestant == OUR_ATTENTION:
        attention = importlib.import_module("pyops.nn.functional").scaled_dot_product_attention
        return [functools.partial(attention, is_causal=True)]
    if contestant == KEOPS:
        return [_keops_gaussian_sum]
    ways = _ways(contestant, row.operator)
    if contestant == NUMBA:
        return list(map(_with_numba, ways))
    if contestant == COMPILE:
        torch = importlib.import_module("torch")
        torch.compiler.reset()  # so that each row gets code for its own sizes
        return [torch.compile(way, dynamic=False, fullgraph=True) for way in ways]
    return ways


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def _upstream(results: Sequence[Any], inputs: Inputs) -> list[Any]:
    rng = np.random.default_rng(1)
    grads = [rng.standard_normal(tuple(result.shape), np.float32) for result in results]
    if inputs.channels_last:
        return [grad.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2) for grad in grads]
    return grads


def _torch_call(function: Function, inputs: Inputs, extras: dict[str, Any]) -> Call:
    torch = importlib.import_module("torch")

    def convert(item: Any) -> Any:
        return torch.tensor(item) if isinstance(item, np.ndarray) else item

    arguments = list(map(convert, inputs.arguments))
    keywords = {name: convert(item) for name, item in extras.items()}
    leaves = [arguments[position].requires_grad_() for position in inputs.differentiated]
    grads: list[Any] = []

    def both() -> Sequence[Any]:
        results = _as_tuple(function(*arguments, **keywords))
        if not leaves:
            return results
        if not grads:
            grads.extend(map(torch.from_numpy, _upstream(results, inputs)))
        return *results, *torch.autograd.grad(results, leaves, grads)

    return both


def _jax_call(function: Function, inputs: Inputs, extras: dict[str, Any]) -> Call:
    """Both passes are one program, which is JAX's fastest way. No array is a constant of it."""
    jax = importlib.import_module("jax")
    named = {f"{position}": item for position, item in enumerate(inputs.arguments)} | extras
    arrays = {k: jax.device_put(item) for k, item in named.items() if isinstance(item, np.ndarray)}
    leaves = [arrays.pop(f"{position}") for position in inputs.differentiated]

    def forward(others: dict[str, Any], *leaves: Any) -> tuple[Any, ...]:
        given = named | others | dict(zip(map(str, inputs.differentiated), leaves, strict=True))
        arguments = [given.pop(f"{position}") for position in range(len(inputs.arguments))]
        return _as_tuple(function(*arguments, **given))

    def both(grads: Sequence[Any], others: dict[str, Any], *leaves: Any) -> Sequence[Any]:
        results, pull_back = jax.vjp(functools.partial(forward, others), *leaves)
        return *results, *pull_back(tuple(grads))

    if not leaves:
        alone = jax.jit(forward)
        return lambda: jax.block_until_ready(alone(arrays))
    grads = jax.device_put(_upstream(jax.eval_shape(forward, arrays, *leaves), inputs))
    compiled = jax.jit(both)
    return lambda: jax.block_until_ready(compiled(grads, arrays, *leaves))


def _numpy_call(function: Function, inputs: Inputs) -> Call:
    return lambda: _as_tuple(function(*inputs.arguments))


def prepare(contestant: str, row: Row) -> list[Call]:
    inputs = row.inputs()
    if contestant in (NUMBA, SCIPY):
        return [_numpy_call(function, inputs) for function in _functions(contestant, row)]
    extras = {} if contestant == OURS else inputs.for_peers
    make = _jax_call if contestant == JAX else _torch_call
    return [make(function, inputs, extras) for function in _functions(contestant, row)]
