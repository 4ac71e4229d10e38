"""Transforms of functions, which compose in any order. They take nested tuples, lists and dicts."""

from pyops.autograd._vmap import vmap
from pyops.func._gradients import grad, grad_and_value, jvp, vjp
from pyops.func._jacobians import hessian, jacfwd, jacrev
from pyops.func._modules import functional_call, stack_module_state

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
    "vmap",
]
