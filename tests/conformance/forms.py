"""The other ways to call an OpInfo's operator: as a method, in place, with `out=` or by alias."""

import functools

import torch

import pyops


def _method(name):
    return lambda lib, receiver, *args, **kwargs: getattr(receiver, name)(*args, **kwargs)


def _function(name):
    return lambda lib, *args, **kwargs: getattr(lib, name)(*args, **kwargs)


def _in_place(name, lib, receiver, *args, **kwargs):
    if getattr(receiver, name)(*args, **kwargs) is not receiver:
        raise AssertionError("it does not return its receiver")
    return receiver


def _with_out(functions, results, lib, *args, **kwargs):
    def blank(result):
        name = str(result.dtype).removeprefix("torch.")
        return lib.empty(0, dtype=getattr(lib, name, lib.complex64))  # pyops has no complex32

    out = blank(results) if torch.is_tensor(results) else tuple(map(blank, results))
    functions[lib](*args, **kwargs, out=out)
    return out


def forms_of(info, function, results):
    """By name, functions of the library and the arguments. `results` are PyTorch's own.

    A form that PyTorch refuses for these arguments raises when it is given `torch`.
    """
    aliases = [alias.name for alias in info.aliases if "." not in alias.name]
    forms = {f"{alias}()": _function(alias) for alias in aliases}
    for name in aliases + [info.name] * ("." not in info.name):
        if hasattr(torch.Tensor, name) and (name != info.name or info.method_variant):
            forms[f"Tensor.{name}"] = _method(name)
        if hasattr(torch.Tensor, f"{name}_") and (name != info.name or info.inplace_variant):
            forms[f"Tensor.{name}_"] = functools.partial(_in_place, f"{name}_")
    if info.supports_out and not isinstance(results, bool):  # the database claims it for `equal`
        forms["out="] = functools.partial(_with_out, {torch: info.op, pyops: function}, results)
    return forms
