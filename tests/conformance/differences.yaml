# Where pyops may differ from PyTorch. There are three reasons: PyTorch is wrong, the result is not
# unique, or the difference is part of pyops's design. `dtypes`, and text that `sample` or `problem` must
# hold, narrow an entry, and so do texts that the sample must not hold, under `unless`. One that
# excuses nothing fails the run.

- operators: [sort, argsort, topk, kthvalue, mode]
  aspects: [ties]
  reason: >-
    Unless the sort is stable, an index may point at any of several equal elements. What the indices
    pick is compared, and none may repeat.

- operators: [linalg.eigh, linalg.svd]
  aspects: [phase]
  reason: A vector is unique only up to a sign or a phase. Each sample says what to compare instead.

- operators: [complex]
  aspects: [shape]
  dtypes: [float16]
  reason: There is no complex32, so half precision with complex gives complex64.

- operators: [view_as_complex]
  aspects: [call, form]
  dtypes: [float16]
  reason: There is no complex32.

- operators: [as_strided_scatter]
  aspects: [error]
  sample: storage_offset=
  reason: An internal assertion of PyTorch's fails for a non-contiguous input that requires grad.

- operators: [as_strided_scatter]
  aspects: [gradient]
  reason: PyTorch gives `input` the gradient of the very elements that were overwritten.

- operators: [nn.functional.ctc_loss]
  aspects: [gradient]
  reason: >-
    PyTorch's is not the derivative by `log_probs`, and is right only through a `log_softmax`, which is
    how tests/peers/test_nn_layers.py compares it.

- operators: [cat, gather, kthvalue, masked_select, take]
  aspects: [error]
  sample: out=
  problem: None instead of
  reason: An output that overlaps an input gets the result that it would get apart.

- operators: [empty, empty_like, new_empty, new_empty_strided, empty_strided]
  aspects: [values, form values]
  reason: The elements are not initialised.

- operators: [randn, rand_like, randn_like, randint, randint_like, normal, normal.number_mean,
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

- operators: [gather, scatter, scatter_add]
  aspects: [meta error]
  problem: is out of range for dimension
  reason: A meta index has no elements that could be out of range.

- operators: [cov, multinomial]
  aspects: [meta error]
  problem: weight
  reason: Meta weights have no elements that could be invalid.

- operators: [nn.functional.dropout, nn.functional.dropout2d, nn.functional.dropout3d]
  aspects: [values]
  unless: [training=False, p=0.0, p=1.0]
  reason: A seed gives other random numbers.

- operators: [nn.functional.scaled_dot_product_attention]
  aspects: [values]
  sample: dropout_p=0.5
  reason: A seed gives other random numbers.

- operators: [nn.functional.hardtanh]
  aspects: [shape]
  dtypes: [int64]
  sample: min_val=
  reason: PyTorch truncates floating bounds for integers. pyops promotes, as both do in `clamp`.
