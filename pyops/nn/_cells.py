"""The kernels of the recurrent layers, and the cells that take one step of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyops
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.nn import functional as F
from pyops.nn._arguments import Device, DType, blank, require_choice, shown_if_changed
from pyops.nn._initializers import within_fan
from pyops.nn._module import Module

State = tuple[Tensor, ...]  # the hidden state and, for an LSTM, the cell
GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "LSTM": 4, "GRU": 3}


def run_steps(
    mode: str,
    given: Tensor,
    state: State,
    weight: Tensor,
    bias: Tensor | None,
    projection: Tensor | None = None,
) -> tuple[Tensor, State]:
    """Every hidden state, and the last state. `given` is what `projected` makes of the input."""
    cells: list[Tensor] = []
    if mode == "GRU":
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        outputs = pyops._gru(given, weight, bias, state[0])
    elif mode != "LSTM":
        run = pyops._relu_rnn if mode == "RNN_RELU" else pyops._tanh_rnn
        outputs = run(given, weight, state[0])
    elif projection is None:
        outputs, *cells = pyops._lstm(given, weight, *state)
    else:
        outputs, *cells = pyops._projected_lstm(given, weight, projection, *state)
    return outputs, (outputs[-1], *cells)


def projected(
    mode: str, input: Tensor, weight: Tensor, bias: Tensor | None, hidden_bias: Tensor | None
) -> Tensor:
    """With both biases, but for a GRU, whose reset gate scales a part of the second."""
    if bias is not None and hidden_bias is not None and mode != "GRU":
        bias = bias + hidden_bias
    return F.linear(input, weight, bias)


def elman_mode(layer: Module, nonlinearity: str) -> str:
    require_choice(layer, "nonlinearity", nonlinearity, ("tanh", "relu"))
    return f"RNN_{nonlinearity.upper()}"


def check_input(layer: Module, input: Tensor, ranks: Sequence[int], dtype: DType) -> None:
    name = type(layer).__name__
    if not isinstance(input, Tensor):
        raise TypeError(f"{name}: the input must be a tensor, not {_errors.type_name(input)}")
    if input.ndim not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise ValueError(f"{name}: expected {wanted} dimensions, not shape {list(input.shape)}")
    if input._sizes[-1] != layer.input_size:
        raise RuntimeError(
            f"{name}: the input of shape {list(input.shape)} must end in input_size, "
            f"{layer.input_size}"
        )
    if input.dtype is not dtype:
        raise ValueError(f"{name}: the input is {input.dtype}, but the weights are {dtype}")


def initial_state(
    layer: Module, hx: Any, shapes: Sequence[tuple[int, ...]], input: Tensor
) -> State:
    if hx is None:
        return tuple([input.new_zeros(shape) for shape in shapes])
    name, state = type(layer).__name__, hx if len(shapes) > 1 else (hx,)
    if not (
        isinstance(state, tuple | list)
        and len(state) == len(shapes)
        and all(isinstance(each, Tensor) for each in state)
    ):
        wanted = "a pair of tensors (h, c)" if len(shapes) > 1 else "a tensor"
        raise TypeError(f"{name}: hx must be {wanted}, not this {_errors.type_name(hx)}")
    for label, each, shape in zip(("hidden", "cell"), state, shapes, strict=False):
        if each._sizes != shape or each.dtype is not input.dtype:
            raise RuntimeError(
                f"{name}: the {label} state must be {input.dtype} of shape {list(shape)}, "
                f"not {each._summary}"
            )
    return tuple(state)


class _Cell(Module):
    def __init__(
        self, mode: str, input_size: int, hidden_size: int, bias: bool, device: Device, dtype: DType
    ) -> None:
        super().__init__()
        self._mode = mode
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        width = GATES[mode] * hidden_size
        self.weight_ih = blank((width, input_size), device, dtype)
        self.weight_hh = blank((width, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, blank((width,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        within_fan(self.hidden_size, *self.parameters())

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        """The next state, for an input `(N, input_size)` or `(input_size,)`."""
        check_input(self, input, (1, 2), self.weight_ih.dtype)
        has_cell, is_single = self._mode == "LSTM", input.ndim == 1
        shapes = [(*input._sizes[:-1], self.hidden_size)] * (1 + has_cell)
        state = initial_state(self, hx, shapes, input)
        if is_single:
            input, state = input.unsqueeze(0), tuple([each.unsqueeze(0) for each in state])
        given = projected(
            self._mode, input.unsqueeze(0), self.weight_ih, self.bias_ih, self.bias_hh
        )
        _, state = run_steps(self._mode, given, state, self.weight_hh, self.bias_hh)
        if is_single:
            state = tuple([each.squeeze(0) for each in state])
        return tuple(state) if has_cell else state[0]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}{shown_if_changed(self, bias=True)}"


class RNNCell(_Cell):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        mode = elman_mode(self, nonlinearity)
        super().__init__(mode, input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = nonlinearity

    def extra_repr(self) -> str:
        return super().extra_repr() + shown_if_changed(self, nonlinearity="tanh")


class LSTMCell(_Cell):
    """One step of `LSTM`. Its state is a pair `(h, c)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__("LSTM", input_size, hidden_size, bias, device, dtype)


class GRUCell(_Cell):
    """One step of `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__("GRU", input_size, hidden_size, bias, device, dtype)
