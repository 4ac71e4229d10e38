"""Finds calls that an operator accepts, and draws samples of them."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

import pyops
from pyops.testing import _options, _shapes
from pyops.testing._arrays import Array, Shape, runtime_dtype
from pyops.testing._cases import Case, given_case
from pyops.testing._converging import has_while, with_accepted_elements
from pyops.testing._declarations import DType, Kind, dtypes, model
from pyops.testing._domains import Fill, Region, evaluate_domain
from pyops.testing._findings import HintError, describe
from pyops.testing._kinds import traits
from pyops.testing._named_sizes import NamedAxes, Sizes
from pyops.testing._options import Placeholder
from pyops.testing._reading import sentinels_for, thresholds
from pyops.testing._refusals import Cause, cause_of
from pyops.testing._samples import Sample, assemble, parameter_name
from pyops.testing._steering import read_steering
from pyops.testing._subjects import Subject
from pyops.testing._subscripts import Search

_MAX_BRANCHES = 128
_ATTEMPTS = 12
# Where floating tensors without a domain are tried, until the results are finite.
_GUESSED_REGIONS = (Region(), Region(0, math.inf, False), Region(0, 1, False), Region(1, math.inf))


class Inputs:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.operator = subject, subject.operator
        self.refusals: dict[DType, str] = {}  # why the first guess at a call was not accepted
        self.dropped: dict[str, str] = {}  # values that every call raised for, by accident, and why
        self._marks = thresholds(subject.pack, subject.operator)
        self.steering, self._has_while = read_steering(self.operator), has_while(subject)
        self._guessed: dict[Kind, list[Case]] = {}
        self._cases: dict[DType, list[Case]] = {}
        self.reseed("")

    def reseed(self, purpose: str) -> None:
        """So that a check draws the same values whatever ran before it."""
        self.rng = np.random.default_rng(zlib.crc32(f"{self.subject} {purpose}".encode()))

    @cached_property
    def declared_dtypes(self) -> list[DType]:
        """The widest of each kind first, and floating before the other kinds."""
        operator = self.operator
        if not any(
            k.startswith(("Tensor", "ScalarType")) for p in operator.parameters for k in p.kinds
        ):
            given = (term for each in operator.hints.samples for term in each.arguments.values())
            if not any("random" in term or "dtype" in term for term in given):
                return [dtypes.FLOAT64]  # nothing that it takes has a dtype
        declared = [dtype for dtype in dtypes.ALL if dtype in operator.dtypes]
        if operator.promote == "float" and dtypes.FLOAT32 in declared:
            declared += [dtypes.INT32] * (dtypes.INT32 not in declared)
        order = (Kind.FLOATING, Kind.COMPLEX, Kind.INTEGRAL, Kind.BOOL)
        return sorted(declared, key=lambda d: (order.index(d.kind), d.unsigned, -d.size))

    @cached_property
    def dtypes(self) -> list[DType]:
        return [dtype for dtype in self.declared_dtypes if self.cases(dtype)]

    @cached_property
    def widest_dtypes(self) -> list[DType]:
        """One of each kind."""
        return list({dtype.kind: dtype for dtype in reversed(self.dtypes)}.values())[::-1]

    def cases(self, dtype: DType) -> list[Case]:
        if dtype not in self._cases:
            examples = self.operator.hints.samples
            cases = [given_case(self.operator, example, dtype) for example in examples]
            if not examples or traits(self.operator).formula:
                if not self._guessed.get(dtype.kind):
                    self._guessed[dtype.kind] = self._guess(dtype)
                cases = [replace(case, dtype=dtype) for case in self._guessed[dtype.kind]] + cases
            self._cases[dtype] = [case for case in cases if self._accepts(case)]
        return self._cases[dtype]

    def assorted_cases(self) -> Iterator[Case]:
        """Every case in the widest dtype of each kind, and one case in each other dtype."""
        for turn, dtype in enumerate(self.dtypes):
            cases = self.cases(dtype)
            yield from cases if dtype in self.widest_dtypes else [cases[turn % len(cases)]]

    def refusal(self, sample: Sample) -> Exception | None:
        """What the call raises, unless that shows the operator to be broken."""
        error = self.subject.refusal(sample)
        if error and cause_of(self.operator, error) is Cause.BROKEN:
            raise HintError(self.operator.position, f"it raises {describe(error)}\ninput: {sample}")
        return error

    def _accepts(self, case: Case) -> bool:
        sample = self.draw(case)
        error = self.refusal(sample) if sample else ValueError("its domain has no value")
        if error:
            self.refusals.setdefault(case.dtype, describe(error))
        return error is None

    def unaccepted_examples(self) -> Iterator[tuple[model.Example, Exception]]:
        for example in self.operator.hints.samples:
            samples = (
                self.draw(given_case(self.operator, example, dtype))
                for dtype in self.declared_dtypes
            )
            errors = [self.subject.refusal(sample) for sample in samples if sample]
            if errors and errors[0] and all(errors):
                yield example, errors[0]

    def _guess(self, dtype: DType) -> list[Case]:
        """Every combination of branches, and every other candidate value at least once."""
        parameters = self.operator.parameters
        choices = {p.name: _options.candidates(self.subject, p, dtype.kind) for p in parameters}
        if missing := [name for name, values in choices.items() if not values]:
            self.refusals[dtype] = f"there is no telling what to pass for `{missing[0]}`"
            return []
        branching = {
            p.name: _options.branches(self.operator, p, choices[p.name]) for p in parameters
        }
        branching = {name: values for name, values in branching.items() if values}
        combinations = itertools.islice(itertools.product(*branching.values()), _MAX_BRANCHES)
        wanted = [dict(zip(branching, values, strict=True)) for values in combinations]
        wanted += [{name: value} for name, values in choices.items() for value in values]
        found: list[tuple[dict[str, Any], Case]] = []
        missed = []
        for required in wanted:
            if not any(all(c[name] is v for name, v in required.items()) for c, _ in found):
                if match := next(self._search(dtype, choices, required, found), None):
                    found.append(match)
                elif dtype is self.declared_dtypes[0]:
                    missed.append(required)
        for required in missed if found else ():
            self._note_dropped(dtype, found[0][0], required)
        cases = [case for _, case in found]
        cases += [each for case in cases[:1] for each in self._broadcasting(case)]
        return list(map(self._with_finite_results, cases))

    def _note_dropped(
        self, dtype: DType, typical: Mapping[str, Any], required: Mapping[str, Any]
    ) -> None:
        if any(_options.is_shape(name, value) for name, value in required.items()):
            return
        samples = filter(None, map(self.draw, self._shaped(dtype, {**typical, **required})))
        error = next(map(self.refusal, samples), None)
        if error and cause_of(self.operator, error) is Cause.INCIDENTAL:
            shown = (
                f"{k}={v.value if isinstance(v, Placeholder) else repr(v)}"
                for k, v in required.items()
            )
            self.dropped[", ".join(shown)] = describe(error)

    def _broadcasting(self, case: Case) -> Iterator[Case]:
        """With tensors that are shared, as a weight is, whose gradients sum over the rows."""
        keys = [key for key in case.forms if not self.parameter(key).per_row]
        if case.axes and case.shape and len(keys) > 1:
            without = case.axes.forms(keys[1::2], lambda leading: ())
            yield replace(case, forms=case.forms | without)
            of_one = case.axes.forms(keys[::2], lambda leading: (*leading[:-1], 1)[: len(leading)])
            yield replace(case, forms=case.forms | of_one, shape=(2, 3, *case.shape[1:]))
        if traits(self.operator).rows and len(keys) > 1:
            yield replace(case, forms={**case.forms, keys[-1]: lambda shape: shape[-1:]})

    def _search(
        self,
        dtype: DType,
        choices: Mapping[str, list[Any]],
        required: Mapping[str, Any],
        found: Sequence[tuple[dict[str, Any], Case]],
    ) -> Iterator[tuple[dict[str, Any], Case]]:
        typical = found[0][0] if found else {name: values[0] for name, values in choices.items()}
        tried = []
        for attempt in range(_ATTEMPTS // 3 if found else _ATTEMPTS):
            shuffled = {name: each[self.rng.integers(len(each))] for name, each in choices.items()}
            chosen = {**(shuffled if attempt else typical), **required}
            if chosen not in tried:
                tried.append(chosen)
                cases = self._in_regions(self._shaped(dtype, chosen))
                yield from ((chosen, case) for case in cases if self._accepts(case))

    def _in_regions(self, cases: Iterable[Case]) -> Iterator[Case]:
        """A `while` may end only for some inputs, so each case gets the region where most do."""

        def refusals(case: Case) -> int:
            samples = (self._drawn(case, None, Fill.ORDINARY, False) for _ in range(_ATTEMPTS))
            return sum(not sample or bool(self.refusal(sample)) for sample in samples)

        for case in cases:
            regions = _GUESSED_REGIONS if self._has_while and case.dtype.inexact else ()
            in_each = (replace(case, region=region) for region in regions)
            yield min(in_each, key=refusals, default=case)

    def _shaped(self, dtype: DType, chosen: Mapping[str, Any]) -> Iterator[Case]:
        keys = []
        options = {}
        for name, value in chosen.items():
            if value is Placeholder.TENSOR or value is Placeholder.TENSORS:
                keys += [name] if value is Placeholder.TENSOR else [f"{name}[0]", f"{name}[1]"]
            else:
                options[name] = value
        if traits(self.operator).formula and not keys:
            return  # numbers alone would put no dtype under test
        if traits(self.operator).indexed:
            axes = NamedAxes(self.operator, options)
            for shape in axes.usual_shapes():
                yield Case(dtype, options, axes.forms(keys), shape, axes=axes)
            return
        # A formula takes any shapes that broadcast, unless a check says otherwise.
        any_shape = not keys or (traits(self.operator).formula and not self.operator.checks)
        for forms in _shapes.arrangements(self.operator, options, keys):
            for shape in _shapes.USUAL_SHAPES:
                yield Case(dtype, options, forms, shape)
                if any_shape:
                    return

    def _with_finite_results(self, case: Case) -> Case:
        def finite_share(candidate: Case) -> float:
            sample = self.sample(candidate)
            results = [r.values.ravel() for r in self.subject.run(sample)] if sample else []
            finite = np.concatenate([np.isfinite(values) for values in results] or [[False]])
            return float(finite.mean()) if finite.size else 1.0

        if not case.forms or case.dtype.kind is not Kind.FLOATING or finite_share(case) > 0.9:
            return case
        return max((replace(case, region=region) for region in _GUESSED_REGIONS), key=finite_share)

    def _tensor_dtype(self, parameter: model.Parameter, dtype: DType) -> DType:
        own = [each for each in dtypes.ALL if each in (parameter.own_dtypes or ())]
        if not own or dtype in own:
            return dtype
        widest = dtypes.WIDEST[own[-1].kind]
        usual = widest in own and dtype.size >= 4
        return widest if usual else own[dtypes.ALL.index(dtype) % len(own)]

    def _region(
        self,
        key: str,
        shapes: Mapping[str, Shape],
        options: Mapping[str, Any],
        guess: Region | None,
    ) -> Region:
        """`guess` is for floating tensors. Without it, a formula's indices are free too."""
        operator, parameter = self.operator, self.parameter(key)
        count = _shapes.row_length(operator, options, max(shapes.values(), key=len))
        if domain := operator.hints.domains.get(parameter.name):
            shaped = {key: pyops.empty(shape, device="meta") for key, shape in shapes.items()}
            given = assemble(options, shaped)
            names = {p.variable: given[p.name] for p in operator.parameters}
            return evaluate_domain(domain, {"count": count, **names})
        own = parameter.own_dtypes
        if not own or any(dtype.kind is not Kind.INTEGRAL for dtype in own):
            return guess or Region()
        # Integers with a dtype of their own are likely indices, which C may not check.
        if not traits(operator).formula:
            count = min((size for shape in shapes.values() for size in shape), default=1)
        elif guess is None or not traits(operator).rows:
            return Region()
        besides = tuple(sentinels_for(operator, parameter.variable, options))
        return Region(0, max(count - 1, 0), whole=True, besides=besides)

    def parameter(self, key: str) -> model.Parameter:
        parameter = self.operator.parameter(parameter_name(key))
        assert parameter is not None
        return parameter

    def marks(self, options: Mapping[str, Any]) -> list[float]:
        numbers = (v for name, v in options.items() if type(v) in (int, float) and name != "dim")
        return sorted({*self._marks, *(abs(float(v)) for v in numbers if 0 < abs(v) < math.inf)})

    def is_valid(self, sample: Sample, anywhere: bool = False) -> bool:
        """Whether it lies in the domains, and is accepted. `anywhere` is as for `draw`."""
        shapes = sample.shapes
        guess = None if anywhere else Region()
        return all(
            self._region(key, shapes, sample.options, guess).contains(array.values).all()
            for key, array in sample.tensors.items()
        ) and not self.subject.refusal(sample)

    def draw(
        self,
        case: Case,
        shape: Shape | None = None,
        fill: Fill = Fill.ORDINARY,
        anywhere: bool = False,
    ) -> Sample | None:
        """None if the case cannot have that shape, or if a domain is empty.

        `anywhere` looks beyond the guesses, which keep results finite and indices within a row.
        """
        sample = self._drawn(case, shape, fill, anywhere)
        return (
            with_accepted_elements(self.subject, sample) if sample and self._has_while else sample
        )

    def _drawn(self, case: Case, shape: Shape | None, fill: Fill, anywhere: bool) -> Sample | None:
        if shape is not None and case.shape is None:
            return None
        overall = shape if shape is not None else case.shape or ()
        by_placeholder = {
            Placeholder.SAME_DTYPE: runtime_dtype(case.dtype),
            Placeholder.WIDEST_DTYPE: runtime_dtype(dtypes.WIDEST[case.dtype.kind]),
        }
        given = case.axes.sizes(overall).options if case.axes else case.options
        options = {
            name: by_placeholder[value] if isinstance(value, Placeholder) else value
            for name, value in given.items()
        }
        shapes = {key: form(overall) for key, form in case.forms.items()}
        if any(size < 0 for own_shape in shapes.values() for size in own_shape):
            return None
        tensors = {}
        for key, own_shape in shapes.items():
            dtype = self._tensor_dtype(self.parameter(key), case.dtype)
            values = case.fixed.get(key)
            if values is None:
                region = self._region(key, shapes, options, None if anywhere else case.region)
                own_fill = self._fill(key, dtype, fill)
                values = region.draw(own_shape, dtype, own_fill, self.marks(options), self.rng)
            if values is None or (not dtype.inexact and np.any(values != values.real // 1)):
                return None
            tensors[key] = Array.of(values, dtype)
        sample = Sample(tensors, options, case.dtype)
        return sample if anywhere else self._with_valid_subscripts(sample, case)

    def _fill(self, key: str, dtype: DType, fill: Fill) -> Fill:
        if key in self.steering.bounds:  # a loop must end soon
            return Fill.ORDINARY if fill in (Fill.WIDE, Fill.EXTREME) else fill
        return Fill.WIDE if key in self.steering.bits and not dtype.inexact else fill

    def _with_valid_subscripts(self, sample: Sample, case: Case) -> Sample:
        operator, options = self.operator, sample.options
        free = self.steering.checked - {*case.fixed, *operator.hints.domains}
        if not (keys := [key for key in sample.tensors if key in free]):
            return sample

        def accepts(candidate: Sample) -> bool:
            return self.refusal(candidate) is None

        def is_trivial(candidate: Sample) -> bool:
            return not any(result.values.any() for result in self.subject.run(candidate))

        # Any bits may do, as in a hash, and then small numbers would leave most of them untried.
        if self.steering.bits.issuperset(keys) and accepts(sample):
            return sample
        sizes = Sizes.of_sample(operator, sample)
        lengths = itertools.chain(
            *map(sizes.trailing, sample.tensors), *sizes.outputs, sizes.named.values()
        )
        counts = (value for value in options.values() if type(value) is int and value < 2**16)
        sentinels = {k: sentinels_for(operator, self.parameter(k).variable, options) for k in keys}
        search = Search(
            self.steering, [*lengths, *counts], sentinels, accepts, is_trivial, self.rng
        )
        return search.valid(sample, keys)

    def sample(
        self, case: Case, shape: Shape | None = None, fill: Fill = Fill.ORDINARY
    ) -> Sample | None:
        """A drawn sample, if the operator accepts it."""
        sample = self.draw(case, shape, fill)
        return sample if sample and self.refusal(sample) is None else None

    def large_sample(self, case: Case, shape: Shape, fill: Fill = Fill.SMALL) -> Sample | None:
        """Like `sample`, but None if the results would dwarf the inputs, as an outer product's."""
        if not traits(self.operator).formula:
            trial = self.sample(case, tuple(min(size, 24) for size in shape), fill)
            if trial and any(r.values.size > 16 * trial.size for r in self.subject.run(trial)):
                return None
        return self.sample(case, shape, fill)
