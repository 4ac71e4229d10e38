# The arguments of the operators whose schemas do not tell how to call them. A key names operators,
# with `F` for nn.functional, and has one call or a list. rows.py defines the sizes, and inputs.py
# the makers of tensors. After a call, `@` gives the floating-point operations of the forward pass.

# Pointwise, and along a dimension
polar: above_one(m, n), normal(m, n)
polygamma: 1, above_one(m, n)
where: mask(m, n), normal(m, n), normal(m, n)
clamp: ["normal(m, n), -0.5, 0.5", "normal(m, n), normal(m, n), above_one(m, n)"]
ldexp: normal(m, n), index(8, m, n)
bitwise_left_shift bitwise_right_shift: normal(m, n), index(8, m, n)
pow: ["above_one(m, n), normal(m, n)", "normal(m, n), 2", "above_one(m, n), 0.7"]
F.threshold: normal(m, n), 0.1, 2.0
F.prelu: normal(b, c, s, s), unit(c)
masked_fill: normal(m, n), mask(m, n), 1.0
prod cumprod: near_one(m, n), dim=-1
any all: ["mask(m, n), dim=-1", "mask(m, n)"]
equal allclose: normal(m, n), same(m, n)
topk: ["normal(m, n), 4", "normal(m * n), 10"]
kthvalue: normal(m, n), n // 3
mode: index(64, m, n)
quantile nanquantile: normal(m, n), 0.25, dim=-1
searchsorted: ascending(n), normal(m, n)
bucketize: normal(m, n), ascending(n)
isin: index(4 * n, m, n), index(4 * n, n)
unique unique_consecutive: index(n, m * n)
bincount: index(n, m * n)
histc: normal(m, n), 100, -3, 3
argwhere nonzero: mask(m, n)
cov corrcoef: normal(k, k) @ 2 * k**3
trace diag diagonal tril triu: normal(m, n)
diag_embed: normal(k)

# Products
mm matmul linalg.matmul inner F.linear: normal(k, k), normal(k, k) @ 2 * k**3
dot vdot: normal(m * n), normal(m * n)
mv: normal(m, n), normal(n)
bmm: normal(b, k // 4, k // 4), normal(b, k // 4, k // 4) @ 2 * b * (k // 4)**3
addmm: normal(k), normal(k, k), normal(k, k) @ 2 * k**3
addmv: normal(m), normal(m, n), normal(n)
baddbmm: >-
  normal(k // 4), normal(b, k // 4, k // 4), normal(b, k // 4, k // 4) @ 2 * b * (k // 4)**3
outer: normal(m), normal(n)
tensordot: normal(k, k), normal(k, k), 1 @ 2 * k**3
kron: normal(m // 4, n // 4), normal(4, 4)
einsum: "'ij,jk->ik', normal(k, k), normal(k, k) @ 2 * k**3"
cross linalg.cross: normal(m * n // 3, 3), normal(m * n // 3, 3), dim=-1
cdist: normal(k, s), normal(k, s)
F.pdist: normal(k, s)
F.bilinear: normal(f, s), normal(f, s), normal(s, s, s) @ 2 * f * s**3

# Factorisations and transforms
linalg.solve: definite(f), normal(f, f)
linalg.solve_triangular: definite(f), normal(f, f), upper=True
linalg.inv inverse linalg.pinv linalg.matrix_rank linalg.cholesky linalg.qr: definite(f)
linalg.det det linalg.slogdet slogdet: definite(f)
linalg.svd linalg.svdvals linalg.eigh linalg.eigvalsh: definite(f)
linalg.matrix_power matrix_power: definite(f), 3
linalg.matrix_norm: normal(m, n)
fft.fft fft.ifft fft.irfft fft.hfft: complex_normal(m, n)
fft.fftn fft.ifftn fft.irfftn fft.fft2 fft.ifft2 fft.irfft2: complex_normal(m, n)
fft.rfft fft.ihfft fft.rfftn fft.rfft2 fft.fftshift fft.ifftshift: normal(m, n)
fft.fftfreq fft.rfftfreq: m * n
stft: normal(m * n // 4), s, window=above_one(s), return_complex=True
istft: complex_normal(s // 2 + 1, m), s, window=above_one(s)

# Views and shapes
view: contiguous(m, n), n, m
view_as: contiguous(m, n), normal(n, m)
reshape: normal(m, n), (n, m)
reshape_as: normal(m, n), normal(n, m)
flatten squeeze unbind: normal(m, n)
unflatten: normal(m, n), 1, (4, -1)
transpose swapaxes movedim: normal(m, n), 0, 1
permute: normal(m, n), (1, 0)
expand broadcast_to: normal(n), (m, n)
expand_as: normal(n), normal(m, n)
select: normal(m, n), 0, 3
narrow: normal(m, n), 1, 1, n // 2
unfold: normal(m, n), 1, 4, 2
as_strided: contiguous(m, n), (m // 2, n), (2 * n, 1)
real imag view_as_real angle conj_physical: complex_normal(m, n)
view_as_complex: contiguous(m, n // 2, 2)
atleast_1d atleast_2d atleast_3d: normal(m, n)
broadcast_tensors: normal(m, n), normal(n)
meshgrid: normal(m), normal(n), indexing="ij"
split: normal(m, n), m // 4
split_with_sizes: normal(m, n), (1, m - 1)
chunk tensor_split: normal(m, n), 4
sum_to_size: normal(m, n), 1, n
resize_: contiguous(m, n), m, n

# Joining, indexing and copying
cat stack: ["(normal(m, n), normal(m, n))", "(normal(m, n), normal(m, n)), -1"]
hstack vstack dstack column_stack: (normal(m, n), normal(m, n))
block_diag: normal(m // 2, n // 2), normal(m // 2, n // 2)
repeat tile: normal(m // 2, n // 2), (2, 2)
repeat_interleave: normal(m // 2, n), 2, dim=0
flip: ["normal(m, n), (0,)", "normal(m, n), (1,)"]
roll: normal(m, n), 3, 1
gather: normal(m, n), 1, index(n, m, n)
take_along_dim: normal(m, n), index(n, m, n), 1
take: normal(m, n), index(m * n, m, n)
index_select: ["normal(m, n), 0, index(m, m)", "normal(m, n), 1, index(n, n)"]
masked_select: normal(m, n), mask(m, n)
masked_scatter masked_scatter_: normal(m, n), mask(m, n), normal(m, n)
scatter scatter_add: normal(m, n), 1, permutations(m, n), normal(m, n)
scatter_reduce: normal(m, n), 1, index(n, m, n), normal(m, n), "amax"
index_add index_copy: normal(m, n), 0, permutations(m), normal(m, n)
index_fill: normal(m, n), 0, index(m, m // 2), 1.0
index_put: normal(m, n), (permutations(m),), normal(m, n)
select_scatter: normal(m, n), normal(n), 0, 3
slice_scatter: normal(m, n), normal(m // 2, n), 0, 0, m // 2
diagonal_scatter: normal(2 * k, 2 * k), normal(2 * k)
as_strided_scatter: contiguous(m, n), normal(m // 2, n), (m // 2, n), (2 * n, 1)
to: normal(m, n), float64
type_as: normal(m, n), complex_normal(1)
byte: above_one(m, n)
fill_ full_like: normal(m, n), 1.5
Tensor.__getitem__:
  - normal(m, n), 3
  - normal(m, n), (slice(1, None), slice(None, None, 2))
  - normal(m, n), index(m, m)
  - normal(m, n), mask(m, n)

# Making tensors
empty zeros ones rand randn: m, n
empty_strided: (m, n), (n, 1)
full: (m, n), 1.5
new_empty new_zeros new_ones: normal(1), (m, n)
new_empty_strided: normal(1), (m, n), (n, 1)
new_full: normal(1), (m, n), 1.5
tensor as_tensor from_numpy: array(m, n)
new_tensor: normal(1), array(m, n)
scalar_tensor: "1.5"
manual_seed: "0"
arange randperm hann_window hamming_window: m * n
eye: 2 * k
linspace logspace: -1, 1, m * n
randint: 100, (m, n)
randint_like random_: normal(m, n), 100
normal: normal(m, n), unit(m, n)
bernoulli: unit(m, n)
bernoulli_: normal(m, n), 0.25
multinomial: unit(m, n), 4

# Neural networks
F.dropout F.gumbel_softmax: normal(m, n)
F.softmax F.log_softmax: normal(m, n), dim=-1
F.temporal_row_conv: normal(b, s, c), normal(c, 1, 2)
F.dropout1d: normal(b, c, s * s)
F.dropout2d: normal(b, c, s, s)
F.dropout3d: normal(b, c, 4, s // 4, s)
conv1d conv_transpose1d: normal(b, c, s * s), normal(c, c, 3), normal(c) @ 6 * b * c**2 * s**2
conv2d conv_transpose2d: >-
  normal(b, c, s, s), normal(c, c, 3, 3), normal(c), padding=1 @ 18 * b * c**2 * s**2
conv3d conv_transpose3d: >-
  normal(1, c, 4, s, s // 2), normal(c, c, 3, 3, 3), normal(c), padding=1 @ 108 * c**2 * s**2
F.max_pool1d F.avg_pool1d: normal(b, c, s * s), 2
F.max_pool2d F.avg_pool2d: ["normal(b, c, s, s), 2", "normal(b, c, s, s), 3, 2, 1"]
F.max_pool3d F.avg_pool3d: normal(b, c, 4, s // 4, s), 2
F.adaptive_avg_pool1d: normal(b, c, s * s), 7
F.adaptive_avg_pool2d: ["normal(b, c, s, s), 1", "normal(b, c, s, s), 7"]
F.adaptive_avg_pool3d: normal(b, c, 4, s // 4, s), 2
F.interpolate:
  - normal(b, c, s // 2, s // 2), scale_factor=2
  - normal(b, c, s // 2, s // 2), scale_factor=2, mode="bilinear"
F.grid_sample: normal(b, c, s, s), unit(b, s, s, 2), align_corners=False
F.pad: ["normal(b, c, s, s), (1, 1, 1, 1)", "normal(b, c, s, s), (1, 1, 1, 1), 'reflect'"]
F.unfold: normal(b, c, s // 2, s // 2), 2
F.fold: normal(b, 4 * c, (s // 2 - 1)**2), s // 2, 2
layer_norm: normal(m, n), (n,), normal(n), normal(n)
rms_norm: normal(m, n), (n,), normal(n)
group_norm: normal(b, c, s, s), 2, normal(c), normal(c)
F.batch_norm: normal(b, c, s, s), None, None, normal(c), normal(c), True
F.embedding: index(m, m), normal(m, n)
F.embedding_bag: index(m, m // 4, 4), normal(m, n)
F.one_hot: index(n, m), n
F.scaled_dot_product_attention: >-
  normal(2, 4, k, s), normal(2, 4, k, s), normal(2, 4, k, s) @ 32 * k**2 * s
F.kl_div: normal(m, n), unit(m, n), reduction="sum"
F.binary_cross_entropy: unit(m, n), unit(m, n)
F.binary_cross_entropy_with_logits: normal(m, n), unit(m, n)
F.ctc_loss: normal(k, b, s), index(s - 1, b, k // 4), [k] * b, [k // 4] * b, blank=s - 1
F.nll_loss F.cross_entropy: normal(m, n), index(n, m)
