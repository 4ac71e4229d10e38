"""Every module against PyTorch's: its text, its state, its results and its gradients."""

import inspect
import re
import typing

import numpy as np
import pytest
import torch

import pyops
from pyops._core import _trees

pytestmark = pytest.mark.filterwarnings("ignore")

# A case is a constructor and its arguments, which are evaluated once for each library. There,
# `r` gives normal numbers, `p` probabilities, `i` indices and `b` a mask that allows column 0.
CASES = [
    ("Linear(3, 4)", "r(2, 5, 3)"),
    ("Linear(3, 4, bias=False)", "r(3)"),
    ("Bilinear(2, 3, 4)", "r(5, 2), r(5, 3)"),
    ("Identity(1, a=2)", "r(2)"),
    ("Flatten()", "r(2, 3, 4)"),
    ("Unflatten(1, (2, 2))", "r(3, 4)"),
    ("Conv1d(4, 6, 3, 2, 1, 2, 2, False)", "r(2, 4, 9)"),
    ("Conv1d(2, 3, 4, padding='same')", "r(2, 7)"),
    (
        "Conv2d(2, 3, (2, 3), padding='same', dilation=(1, 2), padding_mode='reflect')",
        "r(2, 2, 5, 6)",
    ),
    ("Conv2d(2, 3, 2, padding=(1, 2), padding_mode='circular')", "r(2, 4, 5)"),
    ("Conv2d(2, 3, 2, padding='valid', padding_mode='replicate')", "r(1, 2, 4, 5)"),
    ("Conv3d(2, 2, 2, padding=(0, 1, 2), padding_mode='replicate')", "r(2, 2, 3, 4, 3)"),
    ("ConvTranspose1d(4, 6, 3, 2, 1, 1, 2, False, 2)", "r(2, 4, 5)"),
    ("ConvTranspose2d(2, 3, 3, stride=(2, 3), padding=1)", "r(2, 3, 3), output_size=(6, 9)"),
    ("ConvTranspose3d(2, 1, 2, stride=2)", "r(1, 2, 2, 3, 2)"),
    ("MaxPool1d(3, 2, 1, return_indices=True)", "r(2, 3, 8)"),
    ("MaxPool2d((2, 3), dilation=2, ceil_mode=True)", "r(2, 3, 8, 9)"),
    ("MaxPool3d(2)", "r(2, 4, 4, 5)"),
    ("AvgPool1d(3, padding=1, count_include_pad=False)", "r(2, 3, 8)"),
    ("AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=2)", "r(2, 3, 6, 6)"),
    ("AvgPool3d((1, 2, 3))", "r(1, 2, 3, 4, 6)"),
    ("AdaptiveAvgPool1d(3)", "r(2, 3, 7)"),
    ("AdaptiveAvgPool2d((None, 2))", "r(2, 3, 4, 5)"),
    ("AdaptiveAvgPool3d(1)", "r(2, 3, 4, 5)"),
    *[
        (f"{kind}Pad{rank}d({padding}{', 1.5' * (kind == 'Constant')})", f"r(2, 2{', 4' * rank})")
        for kind in ("Constant", "Zero", "Reflection", "Replication", "Circular")
        for rank, padding in ((1, 2), (2, (1, 0, 2, 3)), (3, 1))
    ],
    ("Upsample(scale_factor=2)", "r(1, 2, 3)"),
    (
        "Upsample(scale_factor=(1.5, 2), mode='bicubic', recompute_scale_factor=True)",
        "r(1, 2, 3, 4)",
    ),
    ("Upsample((3, 5), mode='bilinear', align_corners=True)", "r(1, 2, 4, 4)"),
    ("UpsamplingNearest2d(5)", "r(1, 2, 3, 3)"),
    ("UpsamplingBilinear2d(scale_factor=2)", "r(1, 2, 3, 3)"),
    ("Unfold((2, 3), 1, 1, 2)", "r(2, 2, 4, 5)"),
    ("Fold((4, 5), 2)", "r(2, 8, 12)"),
    ("BatchNorm1d(3)", "r(4, 3)"),
    ("BatchNorm1d(3, momentum=None, bias=False)", "r(4, 3, 2)"),
    ("BatchNorm2d(3, 0.01, 0.3, affine=False)", "r(2, 3, 2, 2)"),
    ("BatchNorm2d(3).eval()", "r(2, 3, 2, 2)"),
    ("BatchNorm3d(2, track_running_stats=False).eval()", "r(2, 2, 2, 1, 3)"),
    ("LayerNorm(4)", "r(2, 3, 4)"),
    ("LayerNorm([3, 4], bias=False)", "r(2, 3, 4)"),
    ("LayerNorm(4, 0.1, False)", "r(4)"),
    ("GroupNorm(2, 4)", "r(2, 4, 3)"),
    ("GroupNorm(1, 4, affine=False)", "r(2, 4)"),
    ("RMSNorm(4)", "r(2, 4)"),
    ("RMSNorm((2, 4), 0.1, False)", "r(3, 2, 4)"),
    ("Dropout(1.0)", "r(3)"),
    ("Dropout1d(0.0)", "r(2, 3)"),
    ("Dropout2d(inplace=True).eval()", "r(1, 2, 3, 3)"),
    ("Dropout3d().eval()", "r(1, 2, 3, 3, 1)"),
    ("Embedding(5, 3)", "i(5, 2, 4)"),
    ("Embedding(5, 3, -2, 1.0, 3.0, True)", "i(5, 9)"),
    ("EmbeddingBag(5, 3, padding_idx=1)", "i(5, 3, 4)"),
    ("EmbeddingBag(5, 3, 1.0, mode='max')", "i(5, 6), T.tensor([0, 2, 2])"),
    (
        "EmbeddingBag(5, 3, mode='sum', include_last_offset=True)",
        "i(5, 6), T.tensor([0, 2, 6]), r(6)",
    ),
    *[
        (layer, "r(3, 4) * 4")
        for layer in (
            *(f"{name}()" for name in ("ReLU", "ReLU6", "LeakyReLU", "PReLU", "Hardtanh", "ELU")),
            *(f"{name}()" for name in ("SELU", "GELU", "SiLU", "Mish", "Softplus", "Sigmoid")),
            *(f"{name}()" for name in ("LogSigmoid", "Tanh", "Hardswish", "GLU", "Softmax")),
            *(f"{name}(True)" for name in ("ReLU", "ReLU6", "SELU", "SiLU", "Mish", "Hardswish")),
            *("LeakyReLU(0.25, True)", "PReLU(4, 0.5)", "Threshold(1, 2)", "Hardtanh(-2, 3, True)"),
            *("ELU(0.5, True)", "GELU('tanh')", "Softplus(2, 3)", "Softmax(0)", "LogSoftmax(-1)"),
        )
    ],
    ("CosineSimilarity(0, 1e-3)", "r(3, 4), r(3, 4)"),
    ("L1Loss()", "r(3, 4), r(3, 4)"),
    ("MSELoss(size_average=False)", "r(3, 4), r(3, 4)"),
    ("SmoothL1Loss(reduce=False, beta=0.5)", "r(3, 4), r(3, 4)"),
    ("HuberLoss('sum', 0.5)", "r(3, 4), r(3, 4)"),
    ("NLLLoss(T.ones(4).cumsum(0), ignore_index=1)", "r(6, 4), i(4, 6)"),
    ("NLLLoss2d()", "r(2, 4, 3, 3), i(4, 2, 3, 3)"),
    ("CrossEntropyLoss(T.ones(4).cumsum(0), label_smoothing=0.1)", "r(6, 4), i(4, 6)"),
    ("CrossEntropyLoss(reduction='none')", "r(6, 4), p(6, 4)"),
    ("KLDivLoss(reduction='batchmean')", "r(3, 4), p(3, 4)"),
    ("KLDivLoss(log_target=True)", "r(3, 4), r(3, 4)"),
    ("BCELoss(T.ones(4).cumsum(0))", "p(3, 4), p(3, 4)"),
    ("BCEWithLogitsLoss(pos_weight=T.ones(4).cumsum(0))", "r(3, 4), p(3, 4)"),
    ("CTCLoss(1, 'sum')", "r(6, 2, 4).log_softmax(2), T.tensor([[0, 2], [3, 3]]), [6, 5], [1, 2]"),
    ("CTCLoss()", "r(6, 2, 4).log_softmax(2), T.tensor([1, 2, 2]), (6, 4), (1, 2)"),
    ("RNNCell(3, 2, False, 'relu')", "r(4, 3), r(4, 2)"),
    ("LSTMCell(3, 2)", "r(3), (r(2), r(2))"),
    ("GRUCell(3, 2)", "r(4, 3)"),
    ("RNN(3, 2, 2, 'relu', bidirectional=True)", "r(4, 5, 3), r(4, 5, 2)"),
    ("RNN(3, 2, batch_first=True)", "r(4, 3), r(1, 2)"),
    ("LSTM(3, 2)", "r(4, 5, 3)"),
    ("LSTM(3, 4, 2, True, True, 0, True, 2)", "r(5, 3, 3), (r(4, 5, 2), r(4, 5, 4))"),
    ("LSTM(3, 2, 2, dropout=0.5).eval()", "r(4, 3)"),
    (
        "LSTM(3, 2, 2, bidirectional=True)",
        "pack(r(4, 3, 3), [2, 4, 1], False, False), (r(4, 3, 2),) * 2",
    ),
    ("GRU(3, 2, 3, bias=False, batch_first=True, bidirectional=True)", "r(2, 4, 3)"),
    ("GRU(3, 2)", "pack(r(3, 4, 3), [3, 3, 1], True)"),
    *[
        (f"MultiheadAttention(6, 2, {options})", f"{inputs}, need_weights={need_weights}")
        for need_weights in (True, False)
        for options, inputs in (
            ("", "x := r(4, 3, 6), x, x"),
            ("batch_first=True", "r(3, 4, 6), x := r(3, 5, 6), x, b(3, 5), attn_mask=b(4, 5)"),
            ("batch_first=True", "x := r(4, 6), x, x, b(4), attn_mask=b(2, 4, 4)"),
            ("bias=False", "r(4, 6), r(5, 6), r(5, 6), average_attn_weights=False"),
            ("kdim=2, vdim=3", "r(4, 3, 6), r(5, 3, 2), r(5, 3, 3), attn_mask=r(6, 4, 5)"),
            ("kdim=2, vdim=2", "r(4, 3, 6), x := r(5, 3, 2), x, r(3, 5)"),
            ("add_bias_kv=True, add_zero_attn=True", "x := r(4, 3, 6), x, x, b(3, 4)"),
            ("", "x := r(4, 3, 6), x, x, attn_mask=causal(4), is_causal=True"),
            ("", "x := r(4, 3, 6), x, x, b(3, 4), attn_mask=causal(4), is_causal=True"),
        )
    ],
    ("TransformerEncoderLayer(4, 2, 6, 0.0)", "r(3, 2, 4), b(3, 3), b(2, 3)"),
    ("TransformerEncoderLayer(4, 2, 6, 0.5, 'gelu', 0.1, True, True, False).eval()", "r(2, 3, 4)"),
    ("TransformerEncoderLayer(4, 2, 6, 0.0, nn.PReLU())", "r(3, 4)"),
    ("TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 6, 0.0), 2)", "r(3, 2, 4), causal(3)"),
    (
        "TransformerDecoderLayer(4, 2, 6, 0.0, norm_first=True)",
        "r(3, 2, 4), r(5, 2, 4), b(3, 3), b(3, 5)",
    ),
    (
        "TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 6, 0.0), 2, nn.LayerNorm(4))",
        "r(3, 4), r(5, 4)",
    ),
    (
        "Transformer(4, 2, 2, 1, 6, 0.0, batch_first=True)",
        "r(2, 5, 4), r(2, 3, 4), b(5, 5), causal(3), b(3, 5), b(2, 5), b(2, 3), b(2, 5)",
    ),
    ("Sequential(nn.Linear(3, 4), nn.Sequential(nn.Tanh(), nn.Sequential()))", "r(2, 3)"),
    ("Hardsigmoid(True)", None),  # whose gradient PyTorch rounds to float32
    ("Module()", None),
    ("ModuleList()", None),
    ("ModuleList([nn.ReLU(), *(nn.Sequential(nn.Linear(2, 2)) for _ in 'ab'), nn.ReLU()])", None),
    ("ModuleDict({'b': nn.Linear(2, 2), 'a': nn.ReLU(), 'c': None})", None),
    ("ParameterList([T.ones(2)])", None),
    ("ParameterList([T.ones(2, 3), 1])", None),
    ("ParameterDict({'b': 1, 'a': 2})", None),
]


def as_array(tensor):
    return tensor.detach().numpy().copy()


def scope_of(library, leaves):
    random, nn = np.random.default_rng(0), library.nn

    def leaf(values):
        leaves.append(library.tensor(values, requires_grad=True))
        return leaves[-1]

    return {
        "T": library,
        "nn": nn,
        "r": lambda *shape: leaf(random.normal(size=shape)),
        "p": lambda *shape: leaf(random.uniform(0.1, 0.9, shape)),
        "i": lambda count, *shape: library.tensor(random.integers(count, size=shape)),
        "b": lambda *shape: library.tensor(random.random(shape) * np.arange(shape[-1]) > 0.8),
        "causal": lambda size: nn.Transformer.generate_square_subsequent_mask(size).double(),
        "pack": nn.utils.rnn.pack_padded_sequence,
    }


def behaviour(library, constructor, arguments):
    """Everything that a call gives or changes, from weights that depend only on their shapes."""
    scope = scope_of(library, leaves := [])
    module, random = eval(f"nn.{constructor}", scope).double(), np.random.default_rng(1)
    for parameter in module.parameters():
        parameter.detach().copy_(library.tensor(random.normal(size=parameter.shape) / 2))
    returned = eval(f"module({arguments})", scope | {"module": module})
    outputs = [each for each in _trees.leaves(returned) if each is not None]
    sum(
        (each * library.tensor(random.normal(size=each.shape))).sum() for each in outputs
    ).backward()
    found = {f"output {index}": each for index, each in enumerate(outputs)}
    found |= {f"input {index}'s grad": each.grad for index, each in enumerate(leaves)}
    found |= {f"{name}.grad": each.grad for name, each in module.named_parameters()}
    return {name: as_array(each) for name, each in (found | module.state_dict()).items()}


@pytest.mark.parametrize(("constructor", "arguments"), [case for case in CASES if case[1]])
def test_results_and_gradients(constructor, arguments):
    ours, theirs = (behaviour(library, constructor, arguments) for library in (pyops, torch))
    assert list(ours) == list(theirs)
    for name, expected in theirs.items():
        np.testing.assert_allclose(ours[name], expected, 1e-9, 1e-12, err_msg=name, strict=True)


def test_a_complex_rnn():
    theirs = torch.nn.RNN(3, 2, dtype=torch.complex128)
    ours = pyops.nn.RNN(3, 2, dtype=pyops.complex128)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(5, 4, 3, dtype=torch.complex128) / 4
    ours(pyops.tensor(x.numpy()))[0].abs().sum().backward()
    theirs(x)[0].abs().sum().backward()
    for own, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        np.testing.assert_allclose(as_array(own.grad), as_array(expected.grad), 1e-9)


@pytest.mark.parametrize("constructor", dict(CASES))
def test_text_attributes_and_initial_state(constructor):
    ours, theirs = (eval(f"nn.{constructor}", scope_of(library, [])) for library in (pyops, torch))
    assert repr(ours).replace("pyops.", "torch.") == repr(theirs)
    state = ours.state_dict()
    assert list(state) == list(theirs.state_dict())
    for name, expected in theirs.state_dict().items():
        assert as_array(state[name]).dtype == expected.numpy().dtype
        assert state[name].shape == expected.shape
        if expected.unique().numel() == 1 and expected.flatten()[0] * 4 % 1 == 0:  # a constant
            assert state[name].tolist() == expected.tolist(), name
    for name, expected in vars(theirs).items():
        is_plain = isinstance(expected, int | float | str | tuple | None)
        if is_plain and not re.match("_|activation_relu|.*nested_tensor|mask_check|name$", name):
            assert getattr(ours, name) == expected, name


LAYERS = [name for name in pyops.nn.__all__ if name[0].isupper() and hasattr(torch.nn, name)]


def test_every_module_has_a_case():
    covered = {constructor.partition("(")[0] for constructor, _ in CASES}
    assert set(LAYERS) - covered == {"Parameter", "Buffer"}


def described(function):
    """Names and defaults, without PyTorch's catch-alls and its two old names for Hardtanh's."""
    overloads = typing.get_overloads(function)  # PyTorch's `RNN` has its names only in the first
    parameters = inspect.signature(overloads[0] if overloads else function).parameters.values()
    return [
        (each.name, getattr(each.default, "__name__", each.default))
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        and each.name not in ("self", "min_value", "max_value")
    ]


@pytest.mark.parametrize("name", sorted(set(LAYERS) - {"Parameter", "Buffer"}))
def test_signatures(name):
    for method in ("__init__", "forward"):
        ours, theirs = (described(getattr(getattr(T.nn, name), method)) for T in (pyops, torch))
        assert ours == theirs


def test_a_state_dict_loads_straight_from_pytorch():
    ours, theirs = pyops.nn.BatchNorm1d(2), torch.nn.BatchNorm1d(2)
    theirs(torch.randn(3, 2))
    ours.load_state_dict(theirs.state_dict())
    assert ours.running_mean.tolist() == theirs.running_mean.tolist()
    assert ours.num_batches_tracked.item() == 1
