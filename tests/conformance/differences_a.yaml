- operators: [new_empty, new_empty_strided, empty_strided]
  aspects: [values]
  reason: The elements are not initialised.

- operators: [rand_like, randn_like, randint, randint_like, normal, normal.number_mean,
    normal.in_place, uniform, exponential, bernoulli, multinomial]
  aspects: [values]
  reason: A seed gives other random numbers.

- operators: [arange]
  aspects: [shape]
  dtypes: [int64]
  sample: "."
  reason: >-
    PyTorch truncates fractional bounds, and so leaves out numbers that lie before `end`. pyops gives
    the length that PyTorch documents, and that it gives for int32.

- operators: [pow, __rpow__]
  aspects: [gradient]
  dtypes: [float16]
  reason: >-
    PyTorch rounds each factor of the gradient to float16, and so gives infinities and NaN for finite
    values. pyops computes each element's gradient in float32.
