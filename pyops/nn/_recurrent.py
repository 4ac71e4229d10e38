"""Layers that carry a state along a sequence."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pyops
from pyops._tensor import Tensor
from pyops.nn import functional as F
from pyops.nn._arguments import (
    Device,
    DType,
    blank,
    require_positive,
    require_probability,
    shown_if_changed,
)
from pyops.nn._cells import (
    GATES,
    State,
    check_input,
    elman_mode,
    initial_state,
    projected,
    run_steps,
)
from pyops.nn._initializers import within_fan
from pyops.nn._module import Module
from pyops.nn._sequences import PackedSequence

_WEIGHTS = "weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr"


def _reordered(state: State, order: Tensor | None) -> State:
    if order is None:
        return state
    return tuple([each.index_select(1, order.to(each.device)) for each in state])


class _Recurrent(Module):
    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        bias: bool,
        batch_first: bool,
        dropout: float,
        bidirectional: bool,
        proj_size: int,
        device: Device,
        dtype: DType,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        require_positive(
            self, input_size=input_size, hidden_size=hidden_size, num_layers=num_layers
        )
        require_probability(self, "dropout", dropout)
        if not 0 <= proj_size < hidden_size:
            raise ValueError(
                f"{name}: proj_size must be 0, or below hidden_size ({hidden_size}), "
                f"not {proj_size}"
            )
        if dropout and num_layers == 1:
            message = f"{name}: dropout acts between layers, so it does nothing with num_layers=1"
            warnings.warn(message, stacklevel=3)
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        width, outputs = GATES[mode] * hidden_size, proj_size or hidden_size
        for layer in range(num_layers):
            inputs = outputs * (1 + bidirectional) if layer else input_size
            shapes = (width, inputs), (width, outputs), (width,), (width,), (proj_size, hidden_size)
            for suffix in self._suffixes(layer):
                exists = True, True, bias, bias, proj_size
                for stem, shape, wanted in zip(_WEIGHTS, shapes, exists, strict=True):
                    if wanted:
                        self.register_parameter(stem + suffix, blank(shape, device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        within_fan(self.hidden_size, *self.parameters())

    def flatten_parameters(self) -> None:
        """Does nothing, as in PyTorch on a CPU: any layout of the weights will do."""

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"][: 1 + self.bidirectional]

    def _weights(self, suffix: str) -> list[Any]:
        return [getattr(self, stem + suffix, None) for stem in _WEIGHTS]

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        suffixes = (each for layer in range(self.num_layers) for each in self._suffixes(layer))
        return [[w for w in self._weights(suffix) if w is not None] for suffix in suffixes]

    def _sweep(
        self, input: Tensor, start: State, suffix: str, counts: Sequence[int] | None
    ) -> tuple[Tensor, State]:
        """One layer in one direction. Packed input has `counts` of the sequences at each step."""
        weight_ih, weight_hh, bias_ih, bias_hh, weight_hr = self._weights(suffix)
        is_reversed = suffix.endswith("reverse")
        parts = [projected(self.mode, input, weight_ih, bias_ih, bias_hh)]
        if counts is not None:  # the steps that have the same sequences run together
            shapes = [(len([*run]), count) for count, run in groupby(counts)]
            rows = parts[0].split([steps * count for steps, count in shapes])
            parts = [each.unflatten(0, shape) for each, shape in zip(rows, shapes, strict=True)]
        state, outputs, finished = start, [], []
        for given in reversed(parts) if is_reversed else parts:
            if (now := given.size(1)) != (before := len(state[0])):
                if now < before:
                    finished.append([each[now:] for each in state])
                    state = tuple([each[:now] for each in state])
                else:
                    joining = zip(state, start, strict=True)
                    state = tuple([pyops.cat([own, new[before:now]]) for own, new in joining])
            given = given.flip(0) if is_reversed else given
            output, state = run_steps(self.mode, given, state, weight_hh, bias_hh, weight_hr)
            outputs.append(output.flip(0) if is_reversed else output)
        if is_reversed:  # in which sequences only join, and what was set aside had not begun
            outputs.reverse()
        elif finished:
            state = tuple(map(pyops.cat, zip(state, *reversed(finished), strict=True)))
        if counts is None:
            return outputs[0], state
        return pyops.cat([each.flatten(0, 1) for each in outputs]), state

    def _run(
        self, input: Tensor, state: State, counts: Sequence[int] | None
    ) -> tuple[Tensor, State]:
        starts, ends = zip(*[each.unbind() for each in state], strict=True), []
        for layer in range(self.num_layers):
            if layer and self.training and self.dropout:
                input = F.dropout(input, self.dropout)
            outputs = []
            for suffix in self._suffixes(layer):
                output, end = self._sweep(input, next(starts), suffix, counts)
                outputs.append(output)
                ends.append(end)
            input = pyops.cat(outputs, -1) if self.bidirectional else outputs[0]
        return input, tuple(map(pyops.stack, zip(*ends, strict=True)))

    def _start(self, hx: Any, batch: tuple[int, ...], input: Tensor) -> State:
        widths = [self.proj_size or self.hidden_size, self.hidden_size][: 1 + (self.mode == "LSTM")]
        sweeps = self.num_layers * (1 + self.bidirectional)
        return initial_state(self, hx, [(sweeps, *batch, width) for width in widths], input)

    def _run_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, State]:
        check_input(self, input.data, (2,), self.weight_ih_l0.dtype)
        counts = input.batch_sizes.tolist()
        state = self._start(hx, (counts[0],), input.data)
        if hx is not None:
            state = _reordered(state, input.sorted_indices)
        output, state = self._run(input.data, state, counts)
        return input._replace(data=output), _reordered(state, input.unsorted_indices)

    def _run_padded(self, input: Tensor, hx: Any) -> tuple[Tensor, State]:
        check_input(self, input, (2, 3), self.weight_ih_l0.dtype)
        time = 1 if self.batch_first and input.ndim == 3 else 0
        if not input._sizes[time]:
            raise RuntimeError(f"{type(self).__name__}: a sequence needs at least one step")
        if input.ndim == 3:
            state = self._start(hx, (input._sizes[1 - time],), input)
            output, state = self._run(input.transpose(0, time), state, None)
            return output.transpose(0, time).contiguous() if time else output, state
        state = tuple([each.unsqueeze(1) for each in self._start(hx, (), input)])
        output, state = self._run(input.unsqueeze(1), state, None)
        return output.squeeze(1), tuple([each.squeeze(1) for each in state])

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """The last layer's output at each step, and the final state of each layer and direction.

        The input is `(T, N, input_size)`, `(N, T, input_size)` with `batch_first`,
        `(T, input_size)`, or packed. `hx` is the first state, and zero by default.
        """
        is_packed = isinstance(input, PackedSequence)
        run: Any = self._run_packed if is_packed else self._run_padded
        output, state = run(input, hx)
        return output, state if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + shown_if_changed(
            self,
            proj_size=0,
            num_layers=1,
            bias=True,
            batch_first=False,
            dropout=0,
            bidirectional=False,
        )


class RNN(_Recurrent):
    """Stacked layers of `h = nonlinearity(W_ih @ x + b_ih + W_hh @ h + b_hh)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        mode = elman_mode(self, nonlinearity)
        options = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__(mode, input_size, hidden_size, *options, 0, device, dtype)
        self.nonlinearity = nonlinearity


class LSTM(_Recurrent):
    """Stacked long short-term memory. Its state is `(h, c)`, and `proj_size` narrows `h`.

    The weights' rows are those of the input, forget, cell and output gates, in that order.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        options = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__("LSTM", input_size, hidden_size, *options, proj_size, device, dtype)


class GRU(_Recurrent):
    """Stacked gated recurrent units. The weights' rows are for the reset, update and new gates."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        options = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__("GRU", input_size, hidden_size, *options, 0, device, dtype)
