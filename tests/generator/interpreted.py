"""The interpreter of `pyops test`, as the oracle of tests that choose their own inputs."""

import numpy as np

from pyops.testing._arrays import Array
from pyops.testing._declarations import dtypes
from pyops.testing._oracle import predict
from pyops.testing._samples import Sample


def sample_of(**arguments):
    """Floating arrays count as float64, and keep any further digits that they have."""
    tensors = {
        name: Array(value, dtypes.FLOAT64 if value.dtype.kind == "f" else dtypes.INT64)
        for name, value in arguments.items()
        if isinstance(value, np.ndarray)
    }
    options = {name: value for name, value in arguments.items() if name not in tensors}
    return Sample(tensors, options, dtypes.FLOAT64)


def interpret(subject, **arguments):
    """The outputs, in long double. It raises the first error that the loops meet."""
    with np.errstate(all="ignore"):
        prediction = predict(subject, sample_of(**arguments), 1)
    if prediction.errors:
        raise prediction.errors[0]
    return [output.replicas[0] for output in prediction.outputs]
