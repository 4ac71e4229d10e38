"""Finds inputs for a formula with a `while`, whose call raises if one element never ends."""

from __future__ import annotations

import ast
import math

import numpy as np

from pyops.testing._kinds import traits
from pyops.testing._reading import reached
from pyops.testing._samples import Sample
from pyops.testing._subjects import Subject

_TRIED_ALONE = 131


def has_while(subject: Subject) -> bool:
    """In its own formula, or in one that this calls."""
    operators = reached(subject.pack, subject.operator) if traits(subject.operator).formula else ()
    codes = (code for operator in operators for code in operator.formula_codes)
    return any(isinstance(node, ast.While) for code in codes for node in code.nodes)


def with_accepted_elements(subject: Subject, sample: Sample) -> Sample:
    """If a pointwise operator refuses it, repeats some elements that are accepted alone."""
    shapes = {array.shape for array in sample.tensors.values()}
    if not traits(subject.operator).elementwise or len(shapes) != 1 or not subject.refusal(sample):
        return sample
    (shape,), flat = shapes, sample.mapped(lambda array: array.values.ravel())
    tried = range(min(math.prod(shape), _TRIED_ALONE))
    accepted = [k for k in tried if not subject.refusal(flat.at(np.array([k])))]
    return flat.at(np.resize(accepted, shape)) if accepted and shape else sample
