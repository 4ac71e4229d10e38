# Every operator. Add one to the file of its subject, or at the end of this one.
# docs/declaring-operators.md describes the keys, and derivatives.yaml has the gradients that are
# not derived from a formula.
#
# Inside an operator's own formula, its name means the scalar primitive of that name.

- include: native_functions/pointwise.yaml
- include: native_functions/reductions.yaml
- include: native_functions/scans.yaml
- include: native_functions/rowwise.yaml
- include: native_functions/products.yaml
- include: native_functions/norms.yaml
- include: native_functions/linalg.yaml
- include: native_functions/fft.yaml
- include: native_functions/views.yaml
- include: native_functions/joining.yaml
- include: native_functions/indexing.yaml
- include: native_functions/ordering.yaml
- include: native_functions/copies.yaml
- include: native_functions/optimizers.yaml
- include: native_functions/factories.yaml
- include: native_functions/random.yaml
- include: native_functions/nn/activations.yaml
- include: native_functions/nn/dropout.yaml
- include: native_functions/nn/linear.yaml
- include: native_functions/nn/convolution.yaml
- include: native_functions/nn/pooling.yaml
- include: native_functions/nn/resizing.yaml
- include: native_functions/nn/normalization.yaml
- include: native_functions/nn/distances.yaml
- include: native_functions/nn/embeddings.yaml
- include: native_functions/nn/attention.yaml
- include: native_functions/nn/recurrent.yaml
- include: native_functions/nn/losses.yaml
- include: native_functions/array_api.yaml
