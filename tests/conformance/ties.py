"""What is unique about an index into equal elements: the element, and that none is picked twice."""

import torch

_PLACE_OF_DIM = {"sort": 0, "argsort": 0, "mode": 0, "topk": 1, "kthvalue": 1}


def without_ties(info, sample, results):
    """PyTorch's `results`, with the indices replaced by what they pick."""
    source, place = sample.input.detach(), _PLACE_OF_DIM[info.name]
    if sample.kwargs.get("stable") or not source.ndim:
        return results
    *values, indices = [results] if torch.is_tensor(results) else results
    dim = sample.args[place] if len(sample.args) > place else sample.kwargs.get("dim", -1)
    if indices.ndim < source.ndim:
        indices = indices.unsqueeze(dim)
    has_repeats = (indices.sort(dim).values.diff(dim=dim) == 0).any()
    return [*values, source.gather(dim, indices), has_repeats]
