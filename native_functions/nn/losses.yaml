# Neural networks: losses. A kernel gives the loss of each element or row, and a composite reduces.

- func: _squared_error(Tensor self, Tensor target) -> Tensor
  variants: function
  pointwise: (self - target) * (self - target)

# A sum of probabilities, by their logarithms. Unlike `logaddexp`, it has slopes where both are zero.
- func: _either(Tensor self, Tensor other) -> Tensor
  variants: function
  split_backward: false
  pointwise: |
    top, gap = (self, other - self) if self >= other else (other, self - other)
    top + log1p(exp(gap)) if top != -inf else top

# `blanks[s]` is for the paths that have said s labels and then a blank, and `said[s]` for those that
# end in label s.
- func: _ctc(Tensor self, Tensor target, Tensor frames, Tensor labels, int blank) -> Tensor
  variants: function
  arg_dtypes:
    target: int64
    frames: int64
    labels: int64
  shapes: self[T, C], target[S] -> result
  indexed: |
    assert 0 <= frames <= T, "an input length is negative, or exceeds the input's"
    assert 0 <= labels <= S, "a target length is negative, or exceeds the target's"
    label = zeros(S + 1, dtype=int64)
    label[s] = target[s] if s < labels else blank
    is_new[s] = label[s] != extend(label, -1)[s - 1]
    blanks, said = full((S + 1,), -inf), full((S + 1,), -inf)
    blanks[0] = 0
    for t in T:
        if t < frames:
            free[s] = _either(blanks[s], said[s - 1] if s > 0 else -inf)
            said[s] = _either(said[s], free[s] if is_new[s] else blanks[s]) + self[t, label[s]]
            blanks[s] = free[s] + self[t, blank]
    total = _either(blanks[labels], said[labels - 1] if labels > 0 else -inf)
    result = -total if total != -inf else inf
  test:
    samples:
      - random(2, 7, 4), [[1, 2, 2], [3, 1, 0]], [7, 5], [3, 2], 0

- func: ctc_loss(Tensor log_probs, Tensor targets, Tensor|int[] input_lengths,
    Tensor|int[] target_lengths, int blank=0, str reduction="mean",
    bool zero_infinity=False) -> Tensor
  module: nn.functional
  composite: pyops._composites.nn.alignment.ctc_loss
  dtypes: floating
  arg_dtypes:
    targets: integral
    input_lengths: integral
    target_lengths: integral
  test:
    samples:
      - random(7, 2, 4), [[1, 2, 2], [3, 1, 0]], [7, 5], [3, 2]
      - random(7, 2, 4), [1, 2, 2, 3, 1], [7, 5], [3, 2], reduction="none"
  doc: |
    Minus the logarithm of the probability that the frames spell the target, by any alignment.

    `log_probs` is `(T, N, C)` or `(T, C)`. `targets` is `(N, S)`, padded, or all of them end to end.
    A target that is too long for its frames has an infinite loss, or zero with `zero_infinity`, and
    no gradient. `mean` first divides each loss by its target's length.

- func: mse_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", Tensor? weight=None) -> Tensor
  module: nn.functional
  composite: pyops._composites.nn.losses.mse_loss
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
  test:
    samples: &pairs_to_reduce
      - random(3, 4), random(3, 4)
      - random(5), random(5), reduction="sum"
    reference: getattr(np, reduction)((self - target) ** 2)
  notes:
    - &reductions >-
      `reduction` is `mean`, `sum` or `none`. `size_average` and `reduce` are deprecated ways to say
      the same.
  doc: The squared difference.

- func: _absolute_error(Tensor self, Tensor target) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: abs(self - target)

- func: l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", Tensor? weight=None) -> Tensor
  module: nn.functional
  dtypes: floating, complex
  arg_dtypes:
    target: integral, floating, complex
    weight: bool, integral, floating
  composite: pyops._composites.nn.losses.l1_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(abs(self - target))
  notes: [*reductions]
  doc: The absolute difference.

- func: _huber_error(Tensor self, Tensor target, float delta, float scale) -> Tensor
  variants: function
  pointwise: |
    gap = self - target
    0.5 * scale * gap * gap if abs(gap) < delta else delta * scale * (abs(gap) - 0.5 * delta)
  test:
    domain:
      delta: (0, 4)

- func: smooth_l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", float beta=1.0) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: integral, floating
  checks:
    - require: beta >= 0
      message: beta must not be negative, got {beta}
  composite: pyops._composites.nn.losses.smooth_l1_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(scipy.special.huber(beta, self - target) / beta)
  notes: [*reductions]
  doc: The absolute difference less `beta / 2`, which becomes a parabola within `beta` of zero.

- func: huber_loss(Tensor self, Tensor target, str reduction="mean", float delta=1.0,
    Tensor? weight=None) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
  checks:
    - require: delta > 0
      message: delta must be positive, got {delta}
  composite: pyops._composites.nn.losses.huber_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(scipy.special.huber(delta, self - target))
  doc: Half the squared difference, which goes on in a straight line beyond `delta`.

- func: _divergence(Tensor self, Tensor target, bool log_target) -> Tensor
  variants: function
  pointwise: |
    chance = exp(target) if log_target else target
    0 if chance == 0 and not isnan(self) else chance * ((target if log_target else log(target)) - self)
  test:
    domain:
      target: (0, 4)

- func: kl_div(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", bool log_target=False) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: integral, floating
  composite: pyops._composites.nn.losses.kl_div
  test:
    domain: &chances
      target: (0, 1)
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(-scipy.special.entr(target) - target * self)
  notes: [*reductions]
  doc: |
    Computes `target * (log(target) - input)`, where the input is log-probabilities. The reduction
    `batchmean` divides the sum by the first size, and so gives the Kullback-Leibler divergence.

- func: _binary_cross_entropy(Tensor self, Tensor target) -> Tensor
  variants: function
  pointwise: (target - 1) * max(log1p(-self), -100) - target * max(log(self), -100)
  test:
    domain: &two_chances
      self: (0, 1)
      target: (0, 1)

- func: binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None,
    bool? size_average=None, bool? reduce=None, str reduction="mean") -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    weight: bool, integral, floating
  composite: pyops._composites.nn.losses.binary_cross_entropy
  test:
    domain: *two_chances
    samples: *pairs_to_reduce
    reference: -getattr(np, reduction)(target * np.log(self) + (1 - target) * np.log1p(-self))
  notes: [*reductions]
  doc: |
    Computes `-target * log(input) - (1 - target) * log(1 - input)`. Each logarithm counts as at
    least -100, so that the loss of a certain mistake is finite.

- func: _logit_cross_entropy(Tensor self, Tensor target, Tensor? pos_weight) -> Tensor
  variants: function
  pointwise: |
    yes, no = target if pos_weight is None else target * pos_weight, 1 - target
    wrong = no if self > 0 else yes
    (yes + no) * log1p(exp(-abs(self))) + (0 if wrong == 0 else wrong * abs(self))
  test:
    domain: *chances

- func: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None,
    bool? size_average=None, bool? reduce=None, str reduction="mean",
    Tensor? pos_weight=None) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
    pos_weight: bool, integral, floating
  composite: pyops._composites.nn.losses.binary_cross_entropy_with_logits
  test:
    domain: *chances
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(np.logaddexp(0, self) - target * self)
  notes: [*reductions]
  doc: |
    The `binary_cross_entropy` of `sigmoid(input)`, which is accurate at any magnitude. `pos_weight`
    multiplies the term of `target`.

- func: _count_classes(Tensor self, int classes, int ignore_index) -> (Tensor, Tensor)
  variants: function
  dtypes: int64
  reduction:
    identity: 0, 0
    map: 0 if self == ignore_index else 1, 0 if self == ignore_index or 0 <= self < classes else 1
    combine: a[0] + b[0], a[1] + b[1]

- func: _negated_pick(Tensor self, Tensor target, int ignore_index, int dim) -> Tensor
  variants: function
  arg_dtypes: &classes
    target: int64
  per_row: target
  rowwise: 0 if target == ignore_index else -sum(self if index == target else 0)

- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
    int ignore_index=-100, bool? reduce=None, str reduction="mean") -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: int32, int64, uint8
  composite: pyops._composites.nn.losses.nll_loss
  test:
    domain:
      target: range(3)
    samples:
      - random(4, 3), pyops.tensor([2, 0, 1, 2])
      - random(1, 3, 2, 2), pyops.tensor([[[0, 2], [1, 1]]]), reduction="sum"
    reference: -getattr(np, reduction)(np.take_along_axis(self, target[:, None], 1))
  notes:
    - &class_targets >-
      The input is `[classes]` or `[batch, classes, ...]`, and the target has its shape without the
      classes. `weight` has a factor for each class. A mean divides by the sum of those factors, and
      leaves out the targets that equal `ignore_index`.
    - *reductions
  doc: The negated log-probability of each target class.

- func: _cross_entropy(Tensor self, Tensor target, int ignore_index, int dim) -> Tensor
  variants: function
  arg_dtypes: *classes
  per_row: target
  rowwise: 0 if target == ignore_index else -sum(log_softmax(self) if index == target else 0)

- func: _soft_cross_entropy(Tensor self, Tensor target, int dim) -> Tensor
  variants: function
  rowwise: |
    surprise = -log_softmax(self)
    sum(0 if target == 0 and surprise == inf else target * surprise)

- func: cross_entropy(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
    int ignore_index=-100, bool? reduce=None, str reduction="mean",
    float label_smoothing=0.0) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    target: int32, int64, uint8, floating
  checks:
    - require: 0 <= label_smoothing <= 1
      message: label_smoothing {label_smoothing} is not between 0 and 1
  composite: pyops._composites.nn.losses.cross_entropy
  test:
    samples:
      - random(4, 3), random(4, 3)
      - random(2, 3), random(2, 3), reduction="sum", label_smoothing=0.25
    reference: |
      shares = target * (1 - label_smoothing) + label_smoothing / 3
      -getattr(np, reduction)((shares * scipy.special.log_softmax(self, 1)).sum(1))
  notes: [*class_targets, *reductions]
  doc: |
    The `nll_loss` of the `log_softmax`, in one kernel. The target may instead be probabilities, in
    the input's shape. `label_smoothing` spreads that share of it evenly over the classes.
