# Gradients of the operators in native_functions.yaml that do not derive theirs from a formula.
#
# The entries of the scalar primitives (add, mul, exp, ...) are also the rules by which every other
# formula is differentiated. Complex gradients are conjugated, as PyTorch's are.

- include: derivatives/pointwise.yaml
- include: derivatives/reductions.yaml
- include: derivatives/products.yaml
- include: derivatives/norms.yaml
- include: derivatives/linalg.yaml
- include: derivatives/fft.yaml
- include: derivatives/views.yaml
- include: derivatives/indexing.yaml
- include: derivatives/copies.yaml
- include: derivatives/random.yaml
- include: derivatives/nn.yaml
