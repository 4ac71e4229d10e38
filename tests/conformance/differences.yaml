# Where pyops may differ from PyTorch. There are three reasons: PyTorch is wrong, the result is not
# unique, or the difference is part of pyops's design. `dtypes` and `sample` narrow an entry.

- operators: [empty, empty_like]
  aspects: [values]
  reason: The elements are not initialised.

- operators: [randn]
  aspects: [values]
  reason: A seed gives other random numbers.

- operators: [complex]
  aspects: [shape]
  dtypes: [float16]
  reason: There is no complex32, so half precision with complex gives complex64.
