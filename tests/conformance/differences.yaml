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

- operators: [view_as_complex]
  aspects: [call, form]
  dtypes: [float16]
  reason: There is no complex32.

- operators: [as_strided_scatter]
  aspects: [gradient]
  reason: PyTorch gives `input` the gradient of the very elements that were overwritten.

- operators: [cat, gather, kthvalue, masked_select, take]
  aspects: [error]
  sample: out=
  reason: An output that overlaps an input gets the result that it would get apart.
