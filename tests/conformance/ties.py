"""An index into equal elements is not unique. The element is, and none may be picked twice."""

import torch

_PLACE_OF_DIM = {"sort": 0, "argsort": 0, "mode": 0, "topk": 1, "kthvalue": 1}


def with_our_ties(info, sample, ours, theirs):
    """PyTorch's results as they are if it breaks ties as `ours` do, or else unchanged."""
    source, place = sample.input, _PLACE_OF_DIM[info.name]
    if sample.kwargs.get("stable") or not source.ndim:
        return theirs
    dim = sample.args[place] if len(sample.args) > place else sample.kwargs.get("dim", -1)
    given = [side if torch.is_tensor(side) else side[1] for side in (ours, theirs)]
    our_index, their_index = (i if i.ndim == source.ndim else i.unsqueeze(dim) for i in given)
    picked = source.gather(dim, our_index)
    agree = picked.isclose(source.gather(dim, their_index), 0, 0, equal_nan=True).all()
    if not agree or (our_index.sort(dim).values.diff(dim=dim) == 0).any():
        return theirs
    return ours if torch.is_tensor(ours) else (picked.view(given[0].shape), given[0])
