# The Python array API standard, where an alias will not do: its arguments have other names, or
# it promotes 0-dim arrays like any others.

- func: _promoted(Tensor|Scalar x1, Tensor|Scalar x2) -> (Tensor, Tensor)
  composite: pyops._composites.array_api.promoted
  test:
    samples: &array_pairs
      - random(2, 3), random(3)
      - random(), random(4)
      - 2, random(3)

- func: add(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.add(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.add
  doc: The sums.

- func: subtract(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.sub(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.subtract
  doc: The differences.

- func: multiply(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.mul(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.multiply
  doc: The products.

- func: divide(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.div(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.divide
  doc: The true quotients.

- func: floor_divide(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.floor_divide(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.floor_divide
  doc: The quotients, rounded down.

- func: remainder(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.remainder(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.remainder
  doc: The remainders, which have the sign of `x2`.

- func: pow(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.pow(*_promoted(x1, x2))
  test:
    domain:
      x1: (1, 3)
      x2: (1, 3)
    samples: *array_pairs
    reference: np.pow
  doc: Raises `x1` to the power `x2`.

- func: atan2(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.atan2(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.atan2
  doc: The angles of the points `(x2, x1)`.

- func: hypot(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.hypot(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.hypot
  doc: The lengths of the vectors `(x1, x2)`.

- func: copysign(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.copysign(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.copysign
  doc: The magnitudes of `x1` with the signs of `x2`.

- func: logaddexp(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.logaddexp(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logaddexp
  doc: The logarithms of the sums of the exponentials.

- func: nextafter(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: float32, float64
  composite: return pyops.nextafter(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.nextafter
  doc: The neighbours of `x1` in the direction of `x2`.

- func: maximum(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.maximum(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.maximum
  doc: The greater of each pair, or NaN.

- func: minimum(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.minimum(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.minimum
  doc: The lesser of each pair, or NaN.

- func: equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.eq(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.equal
  doc: Whether each pair is equal.

- func: not_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.ne(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.not_equal
  doc: Whether each pair differs.

- func: greater(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: &ordered bool, integral, floating
  composite: return pyops.gt(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.greater
  doc: Where `x1 > x2`.

- func: greater_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.ge(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.greater_equal
  doc: Where `x1 >= x2`.

- func: less(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.lt(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.less
  doc: Where `x1 < x2`.

- func: less_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.le(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.less_equal
  doc: Where `x1 <= x2`.

- func: bitwise_and(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_and(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_and
  doc: The bits that are set in both.

- func: bitwise_or(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_or(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_or
  doc: The bits that are set in either.

- func: bitwise_xor(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_xor(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_xor
  doc: The bits that are set in exactly one.

- func: bitwise_left_shift(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral
  composite: return pyops.bitwise_left_shift(*_promoted(x1, x2))
  test:
    domain:
      x2: range(5)
    samples: *array_pairs
    reference: np.bitwise_left_shift
  doc: Moves the bits of `x1` left by `x2` places.

- func: bitwise_right_shift(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral
  composite: return pyops.bitwise_right_shift(*_promoted(x1, x2))
  test:
    domain:
      x2: range(5)
    samples: *array_pairs
    reference: np.bitwise_right_shift
  doc: Moves the bits of `x1` right by `x2` places.

- func: logical_and(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_and(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_and
  doc: Where both are true.

- func: logical_or(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_or(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_or
  doc: Where either is true.

- func: logical_xor(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_xor(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_xor
  doc: Where exactly one is true.

- func: where(Tensor condition, Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  arg_dtypes:
    condition: bool
  composite: return pyops.where(condition, *_promoted(x1, x2))
  test:
    samples:
      - "[True, False, True], random(2, 3), random()"
      - "[True, False], 2, random(2)"
    reference: np.where
  doc: Takes `x1` where the condition holds, and `x2` elsewhere.

- func: clip(Tensor x, Tensor|Scalar? min=None, Tensor|Scalar? max=None) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.clone() if min is None and max is None else x.clamp(min, max).to(x.dtype)
  test:
    samples:
      - random(2, 3)
      - random(2, 3), 1, 2
      - random(2, 3), max=random(3)
    reference: np.clip
  doc: Holds each element within the bounds, in its own dtype.

- func: round(Tensor x) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()
  test:
    samples:
      - random(2, 3)
    reference: np.round
  doc: Rounds to whole numbers, and a tie to the even one.

- func: sum(Tensor x, *, int[1]? axis=None, ScalarType? dtype=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.total
  test:
    samples: &array_axes
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), keepdims=True
      - random(3, 2), axis=()
      - random(3, 4), axis=1
    reference: np.sum(x, axis, keepdims=keepdims)
  doc: The sums along `axis`. Integers widen to 64 bits, and keep their signedness.

- func: prod(Tensor x, *, int[1]? axis=None, ScalarType? dtype=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.product
  test:
    samples: *array_axes
    reference: np.prod(x, axis, keepdims=keepdims)
  doc: The products along `axis`. Integers widen to 64 bits, and keep their signedness.

- func: mean(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: return x[None].mean(0) if axis == () else x.mean(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.mean(x, axis, keepdims=keepdims)
  doc: The means along `axis`.

- func: max(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x[None].amax(0) if axis == () else x.amax(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.max(x, axis, keepdims=keepdims)
  doc: The greatest elements along `axis`.

- func: min(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x[None].amin(0) if axis == () else x.amin(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.min(x, axis, keepdims=keepdims)
  doc: The least elements along `axis`.

- func: all(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return x[None].all(0) if axis == () else x.all(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.all(x, axis, keepdims=keepdims)
  doc: Whether every element along `axis` is true.

- func: any(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return x[None].any(0) if axis == () else x.any(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.any(x, axis, keepdims=keepdims)
  doc: Whether some element along `axis` is true.

- func: count_nonzero(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return pyops.array_api.sum(x != 0, axis=axis, keepdims=keepdims)
  test:
    samples: *array_axes
    reference: np.count_nonzero(x, axis, keepdims=keepdims)
  doc: How many elements along `axis` are not zero.

- func: var(Tensor x, *, int[1]? axis=None, float correction=0.0, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return x.var(axis, correction=correction, keepdim=keepdims)
  test:
    samples: &array_spreads
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), correction=1.0, keepdims=True
    reference: np.var(x, axis, ddof=correction, keepdims=keepdims)
  doc: The variances along `axis`, whose divisor is the count less `correction`.

- func: std(Tensor x, *, int[1]? axis=None, float correction=0.0, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return x.std(axis, correction=correction, keepdim=keepdims)
  test:
    samples: *array_spreads
    reference: np.std(x, axis, ddof=correction, keepdims=keepdims)
  doc: The standard deviations along `axis`, whose divisor is the count less `correction`.

- func: argmax(Tensor x, *, int? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.argmax(axis, keepdims)
  test:
    samples: &array_axis
      - random(3, 4)
      - random(3, 4), axis=0, keepdims=True
    reference: np.argmax(x, axis, keepdims=keepdims)
  doc: The place of the first greatest element along `axis`.

- func: argmin(Tensor x, *, int? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.argmin(axis, keepdims)
  test:
    samples: *array_axis
    reference: np.argmin(x, axis, keepdims=keepdims)
  doc: The place of the first least element along `axis`.

- func: cumulative_sum(Tensor x, *, int? axis=None, ScalarType? dtype=None, bool
    include_initial=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.cumulative_sum
  test:
    samples: &array_scans
      - random(4)
      - random(3, 4), axis=-2, include_initial=True
    reference: np.cumulative_sum(x, axis=axis, include_initial=include_initial)
  doc: The running sums along `axis`, which on request start from zero.

- func: cumulative_prod(Tensor x, *, int? axis=None, ScalarType? dtype=None, bool
    include_initial=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.cumulative_prod
  test:
    samples: *array_scans
    reference: np.cumulative_prod(x, axis=axis, include_initial=include_initial)
  doc: The running products along `axis`, which on request start from one.

- func: diff(Tensor x, *, int axis=-1, int n=1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return x.diff(n, axis, prepend, append)
  test:
    samples:
      - random(3, 4)
      - random(4, 2), axis=0, n=2
    reference: np.diff(x, n, axis)
  doc: The differences of neighbours, taken `n` times.

- func: sort(Tensor x, *, int axis=-1, bool descending=False, bool stable=True) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x.sort(axis, descending).values
  test:
    samples: &array_sorts
      - random(3, 4)
      - random(3, 4), axis=0, descending=True
    reference: np.flip(np.sort(x, axis), axis if descending else ())
  doc: The elements in order.

- func: argsort(Tensor x, *, int axis=-1, bool descending=False, bool stable=True) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x.argsort(dim=axis, descending=descending)
  test:
    samples: *array_sorts
    reference: np.argsort(-1.0 * x if descending else x, axis, stable=True)
  doc: The places that put the elements in order. It is always stable.

- func: searchsorted(Tensor x1, Tensor|Scalar x2, *, str side="left", Tensor? sorter=None) -> Tensor
  module: array_api
  arg_dtypes:
    sorter: integral
  dtypes: integral, floating
  composite: return pyops.searchsorted(*_promoted(x1, x2), side=side, sorter=sorter)
  test:
    samples:
      - "[1, 2, 2, 4], random(2, 3)"
      - "[1, 2, 2, 4], 2, side='right'"
    reference: np.searchsorted
  doc: Where each of `x2` would go in the ascending vector `x1`.

- func: nonzero(Tensor x) -> Any
  module: array_api
  checks:
    - require: x.ndim > 0
      message: a 0-dim array has no places
      error: ValueError
  composite: return x.nonzero(as_tuple=True)
  test:
    skip:
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
    samples:
      - random(3, 4)
    reference: np.nonzero
  doc: The places of the elements that are not zero, as one vector for each axis.

- func: unique_values(Tensor x) -> Tensor
  module: array_api
  composite: return pyops.array_api.unique_counts(x).values
  test:
    skip: &merges_ties
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
      branch points: the size of the result changes at a tie
    samples: &array_sets
      - random(4, 3)
    reference: np.unique(x)
  doc: The distinct elements, in order. No NaN equals another.

- func: unique_counts(Tensor x) -> (Tensor values, Tensor counts)
  module: array_api
  composite: pyops._composites.array_api.unique_counts
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_counts
  doc: The distinct elements, and how often each occurs.

- func: unique_inverse(Tensor x) -> (Tensor values, Tensor inverse_indices)
  module: array_api
  composite: pyops._composites.array_api.unique_inverse
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_inverse
  doc: The distinct elements, and which of them each element is.

- func: unique_all(Tensor x) -> (Tensor values, Tensor indices, Tensor inverse_indices, Tensor
    counts)
  module: array_api
  composite: pyops._composites.array_api.unique_all
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_all
  doc: The distinct elements, where each first occurs, which each element is, and their counts.

- func: take(Tensor x, Tensor indices, *, int? axis=None) -> Tensor
  module: array_api
  arg_dtypes:
    indices: integral
  composite: pyops._composites.array_api.take
  test:
    samples:
      - random(4), [3, -1, 0]
      - random(2, 4), [1, 1, -4], axis=-1
    reference: np.take
  doc: The slices at `indices` along `axis`. A negative index counts from the end.

- func: take_along_axis(Tensor x, Tensor indices, *, int axis=-1) -> Tensor
  module: array_api
  arg_dtypes:
    indices: integral
  composite: pyops._composites.array_api.take_along_axis
  test:
    samples:
      - random(2, 4), [[3, -1, 0], [1, 1, -4]]
      - random(2, 3), [[1, 0, -1]], axis=0
    reference: np.take_along_axis
  doc: The elements at `indices` within each row along `axis`.

- func: broadcast_arrays(Tensor[] arrays) -> Tensor[]
  module: array_api
  composite: return list(pyops.broadcast_tensors(arrays))
  test:
    samples:
      - "[random(2, 1), random(3)]"
    reference: np.broadcast_arrays(*arrays)
  doc: Views of the arrays, all of one shape.

- func: broadcast_to(Tensor(a) x, int[1] shape) -> Tensor(a)
  module: array_api
  composite: return x.expand(shape)
  test:
    samples:
      - random(3, 1), (2, 3, 4)
    reference: np.broadcast_to
  doc: A view that repeats the array to fill `shape`.

- func: concat(Tensor[] arrays, *, int? axis=0) -> Tensor
  module: array_api
  composite: |
    return pyops.cat([x.flatten() for x in arrays]) if axis is None else pyops.cat(arrays, axis)
  test:
    samples:
      - "[random(2, 3), random(1, 3)]"
      - "[random(2, 3), random(2)], axis=None"
    reference: np.concat
  doc: Joins the arrays along `axis`, or flattened.

- func: stack(Tensor[] arrays, *, int axis=0) -> Tensor
  module: array_api
  composite: return pyops.stack(arrays, axis)
  test:
    samples:
      - "[random(2, 3), random(2, 3)], axis=-1"
    reference: np.stack
  doc: Joins the arrays along a new axis.

- func: unstack(Tensor(a) x, *, int axis=0) -> Tensor(a)[]
  module: array_api
  composite: return x.unbind(axis)
  test:
    samples:
      - random(2, 3), axis=-1
    reference: np.unstack(x, axis=axis)
  doc: A view of each slice along `axis`.

- func: expand_dims(Tensor(a) x, int axis=0) -> Tensor(a)
  module: array_api
  composite: return x.unsqueeze(axis)
  test:
    samples:
      - random(2, 3), -1
    reference: np.expand_dims
  doc: A view with a new axis of size one.

- func: squeeze(Tensor(a) x, int[1] axis) -> Tensor(a)
  module: array_api
  checks:
    - require: all(x.size(each) == 1 for each in axis)
      message: in shape {x.shape}, the axes {axis} are not all of size 1
      error: ValueError
  composite: return x.squeeze(axis) if axis else x[...]
  test:
    samples:
      - random(1, 3, 1), (0, -1)
      - random(1, 3), ()
    reference: np.squeeze
  doc: A view without these axes, each of size one.

- func: permute_dims(Tensor(a) x, int[] axes) -> Tensor(a)
  module: array_api
  composite: return x.permute(axes)
  test:
    samples:
      - random(2, 3, 4), (2, 0, 1)
    reference: np.permute_dims
  doc: A view with the axes in this order.

- func: matrix_transpose(Tensor(a) x) -> Tensor(a)
  module: array_api
  aliases: array_api.linalg.matrix_transpose
  composite: return x.transpose(-2, -1)
  test:
    samples:
      - random(2, 3, 4)
    reference: np.matrix_transpose
  doc: A view with the last two axes swapped.

- func: reshape(Tensor(a) x, int[1] shape, *, bool? copy=None) -> Tensor(a)
  module: array_api
  composite: pyops._composites.array_api.reshape
  test:
    samples:
      - random(2, 3), (3, -1)
      - random(2, 3), (6,), copy=True
    reference: np.reshape(x, shape)
  doc: The same elements in another shape. `copy` demands or forbids new memory.

- func: flip(Tensor x, *, int[1]? axis=None) -> Tensor
  module: array_api
  composite: return x.flip(tuple(range(x.ndim)) if axis is None else axis)
  test:
    samples:
      - random(2, 3)
      - random(2, 3), axis=-1
    reference: np.flip
  doc: Reverses these axes, or all.

- func: roll(Tensor x, int[1] shift, *, int[1]? axis=None) -> Tensor
  module: array_api
  composite: |
    if axis == ():
        return x.clone()
    return x.roll(shift * len(axis) if axis and len(shift) == 1 else shift, axis or ())
  test:
    samples:
      - random(2, 3), 2
      - random(2, 3), 1, axis=(0, 1)
    reference: np.roll
  doc: Moves the elements round by `shift` places, along `axis` or flattened.

- func: repeat(Tensor x, Tensor|int repeats, *, int? axis=None) -> Tensor
  module: array_api
  arg_dtypes:
    repeats: integral
  composite: |
    return x.repeat_interleave(repeats if isinstance(repeats, int) else repeats.long(), axis)
  test:
    samples:
      - random(2, 3), 2
      - random(2, 3), 3, axis=0
    reference: np.repeat
  doc: Repeats each element or slice in its place.

- func: meshgrid(Tensor[] arrays, *, str indexing="xy") -> Tensor[]
  module: array_api
  composite: return list(pyops.meshgrid(arrays, indexing=indexing)) if arrays else []
  test:
    samples:
      - "[random(2), random(3)]"
      - "[random(2), random(3)], indexing='ij'"
    reference: np.meshgrid(*arrays, indexing=indexing)
  doc: The coordinates of each point of a grid, as views.

- func: tril(Tensor x, *, int k=0) -> Tensor
  module: array_api
  composite: return x.tril(k)
  test:
    samples:
      - random(2, 3, 4), k=1
    reference: np.tril
  doc: Zeroes what is above diagonal `k`.

- func: triu(Tensor x, *, int k=0) -> Tensor
  module: array_api
  composite: return x.triu(k)
  test:
    samples:
      - random(2, 3, 4), k=1
    reference: np.triu
  doc: Zeroes what is below diagonal `k`.

- func: asarray(Any obj, *, ScalarType? dtype=None, Device? device=None, bool? copy=None) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.asarray
  test:
    samples:
      - "[[1, 2], [3, 4]], dtype=dtype"
    reference: np.asarray(obj)
  doc: |
    An array from numbers, or on the memory of any array or buffer. `copy` demands or forbids new
    memory. A tensor keeps its history.

- func: astype(Tensor x, ScalarType dtype, *, bool copy=True, Device? device=None) -> Tensor
  module: array_api
  composite: return x.to(device, dtype, copy=copy)
  test:
    samples:
      - random(2, 3), dtype
    reference: x
  doc: The array in another dtype.

- func: arange(Scalar start, Scalar? stop=None, Scalar step=1, *, ScalarType? dtype=None, Device?
    device=None) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.arange
  test:
    samples:
      - 5, dtype=dtype
      - 1, 7, 2
      - 3, 1
    reference: np.arange(start, stop, step)
  doc: The numbers from `start` up to but without `stop`.

- func: linspace(Scalar start, Scalar stop, int num, *, ScalarType? dtype=None, Device? device=None,
    bool endpoint=True) -> Tensor
  module: array_api
  checks:
    - require: num >= 0
      message: num cannot be negative, as {num} is
      error: ValueError
  composite: |
    return pyops.linspace(start, stop, num + (not endpoint), dtype=dtype, device=device)[:num]
  test:
    samples:
      - 1, 3, 5
      - 1, 3, 4, endpoint=False
    reference: np.linspace(start, stop, num, endpoint)
  doc: Evenly spaced numbers, `num` of them.

- func: eye(int n_rows, int? n_cols=None, *, int k=0, ScalarType? dtype=None, Device? device=None)
    -> Tensor
  module: array_api
  composite: |
    result = pyops.zeros((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device)
    result.diagonal(k).fill_(1)
    return result
  test:
    samples:
      - 3
      - 2, 4, k=1, dtype=dtype
    reference: np.eye(n_rows, n_cols, k)
  doc: A matrix with ones on diagonal `k`.

- func: zeros(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.zeros(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), dtype=dtype
    reference: np.zeros(shape)
  doc: An array of zeros.

- func: zeros_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.zeros_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3)
    reference: np.zeros_like(x)
  doc: An array of zeros with the shape, dtype and device of `x`.

- func: ones(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.ones(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), dtype=dtype
    reference: np.ones(shape)
  doc: An array of ones.

- func: ones_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.ones_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3)
    reference: np.ones_like(x)
  doc: An array of ones with the shape, dtype and device of `x`.

- func: full(int[1] shape, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) ->
    Tensor
  module: array_api
  composite: return pyops.full(shape, fill_value, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), 1, dtype=dtype
    reference: np.full(shape, fill_value)
  doc: An array of one value.

- func: full_like(Tensor x, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) ->
    Tensor
  module: array_api
  composite: return pyops.full_like(x, fill_value, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3), 1
    reference: np.full_like(x, fill_value)
  doc: An array of one value with the shape, dtype and device of `x`.

- func: empty(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.empty(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 0), dtype=dtype
    reference: np.empty(shape)
  doc: An array whose elements are not set.

- func: empty_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.empty_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 0)
    reference: np.empty_like(x)
  doc: An array with the shape, dtype and device of `x`, whose elements are not set.

- func: matmul(Tensor x1, Tensor x2) -> Tensor
  module: array_api
  aliases: array_api.linalg.matmul
  dtypes: integral, floating, complex
  composite: return pyops.matmul(*_promoted(x1, x2))
  test:
    samples:
      - random(2, 3), random(3, 4)
    reference: np.matmul
  doc: The matrix products.

- func: tensordot(Tensor x1, Tensor x2, *, int|Any axes=2) -> Tensor
  module: array_api
  aliases: array_api.linalg.tensordot
  dtypes: integral, floating, complex
  composite: return pyops.tensordot(*_promoted(x1, x2), axes)
  test:
    samples:
      - random(2, 3, 4), random(3, 4)
      - random(2, 3), random(2, 4), axes=((0,), (0,))
    reference: np.tensordot
  doc: Sums the products over pairs of axes.

- func: vecdot(Tensor x1, Tensor x2, *, int axis=-1) -> Tensor
  module: array_api
  aliases: array_api.linalg.vecdot
  dtypes: integral, floating, complex
  composite: pyops._composites.array_api.vecdot
  test:
    samples:
      - random(2, 3), random(3)
      - random(3, 2), random(3, 1), axis=-2
    reference: np.vecdot(x1, x2, axis=axis)
  doc: The dot products along `axis`, with `x1` conjugated.

- func: cross(Tensor x1, Tensor x2, *, int axis=-1) -> Tensor
  module: array_api.linalg
  checks:
    - require: x1.size(axis) == x2.size(axis) == 3
      message: axis {axis} must have size 3, but the shapes are {x1.shape} and {x2.shape}
      error: ValueError
  dtypes: integral, floating, complex
  composite: |
    x1, x2 = _promoted(x1.movedim(axis, -1), x2.movedim(axis, -1))
    return pyops.linalg.cross(*pyops.broadcast_tensors(x1, x2)).movedim(-1, axis)
  test:
    samples:
      - random(2, 3), random(3)
      - random(3, 2), random(3, 1), axis=-2
    reference: np.linalg.cross(x1, x2, axis=axis)
  doc: The cross products along `axis`.

- func: outer(Tensor x1, Tensor x2) -> Tensor
  module: array_api.linalg
  dtypes: integral, floating, complex
  composite: return pyops.outer(x1, x2)
  test:
    samples:
      - random(2), random(3)
    reference: np.outer
  doc: The product of each element of one vector with each of another.

- func: diagonal(Tensor(a) x, *, int offset=0) -> Tensor(a)
  module: array_api.linalg
  composite: return x.diagonal(offset, -2, -1)
  test:
    samples:
      - random(2, 3, 4), offset=1
    reference: np.linalg.diagonal(x, offset=offset)
  doc: A view of one diagonal of each matrix.

- func: trace(Tensor x, *, int offset=0, ScalarType? dtype=None) -> Tensor
  module: array_api.linalg
  dtypes: integral, floating, complex
  composite: return pyops.array_api.sum(x.diagonal(offset, -2, -1), axis=-1, dtype=dtype)
  test:
    samples:
      - random(2, 3, 4), offset=1
    reference: np.linalg.trace(x, offset=offset)
  doc: The sum of one diagonal of each matrix.

- func: solve(Tensor x1, Tensor x2) -> Tensor
  module: array_api.linalg
  dtypes: &single_or_double float32, float64, complex64, complex128
  composite: pyops._composites.array_api.solve
  test:
    samples:
      - "[[4, 1], [1, 3]], random(2)"
      - "[[[4, 1], [1, 3]], [[5, 2], [1, 4]]], random(2, 2)"
    reference: np.linalg.solve
  doc: Solves `x1 @ result == x2`. Only an `x2` of one axis is a vector.

- func: pinv(Tensor x, *, Tensor|float? rtol=None) -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.pinv(x, rtol=rtol)
  test:
    samples:
      - "[[4, 1], [1, 3], [2, 2]]"
    reference: np.linalg.pinv(x, rtol=rtol)
  doc: |
    The pseudo-inverse of each matrix. A singular value counts if it exceeds `rtol` times the
    largest.

- func: matrix_rank(Tensor x, *, Tensor|float? rtol=None) -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.matrix_rank(x, rtol=rtol)
  test:
    samples:
      - "[[4, 1], [1, 3], [2, 2]]"
    reference: np.linalg.matrix_rank(x, rtol=rtol)
  doc: The rank of each matrix. A singular value counts if it exceeds `rtol` times the largest.

- func: matrix_norm(Tensor x, *, bool keepdims=False, Scalar|str ord="fro") -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.matrix_norm(x, ord, keepdim=keepdims)
  test:
    samples:
      - random(2, 3, 4)
      - random(3, 4), keepdims=True, ord=1
    reference: np.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
  doc: The norm of each matrix.

- func: vector_norm(Tensor x, *, int[1]? axis=None, bool keepdims=False, Scalar ord=2) -> Tensor
  module: array_api.linalg
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return pyops.linalg.vector_norm(x, ord, axis, keepdims)
  test:
    samples:
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), keepdims=True, ord=1
    reference: np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
  doc: The norms along `axis`.

- func: fft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.fft(x, n, axis, norm)
  test:
    samples: &array_signals
      - random(3, 4)
      - random(4, 2), n=5, axis=0, norm='ortho'
    reference: np.fft.fft
  doc: The discrete Fourier transform, along one axis.

- func: ifft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.ifft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.ifft
  doc: The inverse of `fft`, along one axis.

- func: rfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.rfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.rfft
  doc: Half the spectrum of a real signal, along one axis.

- func: irfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.irfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.irfft
  doc: The real signal of half a spectrum, along one axis.

- func: hfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.hfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.hfft
  doc: The real spectrum of half a Hermitian signal, along one axis.

- func: ihfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.ihfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.ihfft
  doc: The inverse of `hfft`, along one axis.

- func: fftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.fftn(x, s, axes, norm)
  test:
    samples: &array_fields
      - random(3, 4)
      - random(2, 3, 2), s=(3, 4), axes=(2, 0), norm='forward'
    reference: np.fft.fftn
  doc: The discrete Fourier transform, along several axes.

- func: ifftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.ifftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.ifftn
  doc: The inverse of `fftn`, along several axes.

- func: rfftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.rfftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.rfftn
  doc: Half the spectrum of a real signal, along several axes.

- func: irfftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.irfftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.irfftn
  doc: The real signal of half a spectrum, along several axes.

- func: fftshift(Tensor x, *, int[1]? axes=None) -> Tensor
  module: array_api.fft
  composite: return pyops.fft.fftshift(x, axes)
  test:
    samples:
      - random(3, 4)
      - random(2, 5), axes=-1
    reference: np.fft.fftshift
  doc: Rolls a spectrum so that its frequencies ascend.

- func: ifftshift(Tensor x, *, int[1]? axes=None) -> Tensor
  module: array_api.fft
  composite: return pyops.fft.ifftshift(x, axes)
  test:
    samples:
      - random(3, 4)
      - random(2, 5), axes=-1
    reference: np.fft.ifftshift
  doc: The inverse of `fftshift`.
