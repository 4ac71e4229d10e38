"""Pickles that a release wrote open in every later one. Never regenerate these bytes."""

import base64
import io
import pickle

import pytest

import pyops
from pyops import distributions, nn, optim
from pyops.distributions import constraints

FORMAT_1 = """
gASV+wAAAAAAAABdlCiMFHB5b3BzLl9zZXJpYWxpemF0aW9ulIwRcmVidWlsZF90ZW5zb3JfdjGUk5QojAVweW9wc5SMBlRl
bnNvcpSTlIwIYmZsb2F0MTaUSwJLAoaUQwjAPwDAQECAQJSIdJRSlH2UjARub3RllIwEa2VwdJRzYmgDKGgGjAVpbnQxNpRL
AoWUQwT+/wEAlIl0lFKUaAMoaAaMB2Zsb2F0MzKUSwOFlE6JdJRSlGgEjAdmbG9hdDE2lJOUaASMBmRldmljZZSTlIwDY3B1
lIWUUpRoBIwEU2l6ZZSTlEsChZSFlIGUaASMDWNoYW5uZWxzX2xhc3SUk5RlLg==
"""
# A module, its optimiser and its schedule, after one step. The hook is the built-in `slice`.
TRAINING_1 = """
gASVUQQAAAAAAACMCHB5b3BzLm5ulIwKU2VxdWVudGlhbJSTlCmBlH2UKIwQX3BhcmFtZXRlcl9uYW1lc5R9lIwNX2J1ZmZl
cl9uYW1lc5R9lIwFY2FjaGWUiXOMDV9tb2R1bGVfbmFtZXOUfZSMATCUiHOMCHRyYWluaW5nlIiMDV9tb2R1bGVfaG9va3OU
fZSMDWFmdGVyX2ZvcndhcmSUfZSMCGJ1aWx0aW5zlIwGb2JqZWN0lJOUKYGUaBKMBXNsaWNllJOUiYmHlHNzaAxoAIwGTGlu
ZWFylJOUKYGUfZQoaAV9lCiMBndlaWdodJSIjARiaWFzlIh1aAd9lGgKfZRoDYhoDk6MC2luX2ZlYXR1cmVzlEsCjAxvdXRf
ZmVhdHVyZXOUSwFoHowUcHlvcHMuX3NlcmlhbGl6YXRpb26UjBFyZWJ1aWxkX3RlbnNvcl92MZSTlChoAIwJUGFyYW1ldGVy
lJOUjAdmbG9hdDMylEsBSwKGlEMIAAAAPwAAwD+UiHSUUpRoH2gmKGgoaClLAYWUQwQAAAAAlIh0lFKUjA5fcGlja2xlX2Zv
cm1hdJRLAXViaAloJiiMBXB5b3BzlIwGVGVuc29ylJOUaClLAYWUQwQAAIA/lIl0lFKUjAZoYW5kbGWUaCSMEXJlYnVpbGRf
aGFuZGxlX3YxlJOUaBFoFYaUUpRoMksBdWKMC3B5b3BzLm9wdGltlIwDU0dElJOUKYGUfZQojAhkZWZhdWx0c5R9lCiMAmxy
lEc/4AAAAAAAAIwIbW9tZW50dW2URz/gAAAAAAAAjAlkYW1wZW5pbmeUSwCMDHdlaWdodF9kZWNheZRLAIwIbmVzdGVyb3aU
iYwIbWF4aW1pemWUiYwHZm9yZWFjaJROjA5kaWZmZXJlbnRpYWJsZZSJjAVmdXNlZJROdYwFc3RhdGWUjAtjb2xsZWN0aW9u
c5SMC2RlZmF1bHRkaWN0lJOUaBKMBGRpY3SUk5SFlFKUKGgtfZSMD21vbWVudHVtX2J1ZmZlcpRoJihoNWgpSwFLAoaUQwgA
AIA/AACAP5SJdJRSlHNoMX2UaFhoJihoNWgpSwGFlEMEAACAP5SJdJRSlHN1jAxwYXJhbV9ncm91cHOUXZR9lCiMBnBhcmFt
c5RdlChoLWgxZWhGRz/gAAAAAAAAaEdHP+AAAAAAAABoSEsAaElLAGhKiWhLiWhMTmhNiWhOTowKaW5pdGlhbF9scpRHP+AA
AAAAAAB1YXVijBhweW9wcy5vcHRpbS5scl9zY2hlZHVsZXKUjAZTdGVwTFKUk5QpgZR9lCiMCXN0ZXBfc2l6ZZRLAowFZ2Ft
bWGURz/gAAAAAAAAjAlvcHRpbWl6ZXKUaEKMCGJhc2VfbHJzlF2URz/gAAAAAAAAYYwKbGFzdF9lcG9jaJRLAYwLX3N0ZXBf
Y291bnSUSwKMCF9sYXN0X2xylF2URz/gAAAAAAAAYXVih5Qu
"""


def test_format_1():
    leaf, integers, meta, *others = pickle.loads(base64.b64decode(FORMAT_1))
    assert (leaf.dtype, leaf.tolist()) == (pyops.bfloat16, [[1.5, -2], [3, 4]])
    assert (leaf.requires_grad, leaf.note) == (True, "kept")
    assert (integers.dtype, integers.tolist()) == (pyops.int16, [-2, 1])
    assert (meta.shape, meta.is_meta) == ((3,), True)
    assert others == [pyops.float16, pyops.device("cpu"), pyops.Size([2]), pyops.channels_last]


def test_a_stored_run_goes_on():
    model, optimiser, schedule = pickle.loads(base64.b64decode(TRAINING_1))
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
    assert (model[0].weight.tolist(), model.cache.tolist()) == ([[0.5, 1.5]], [1])
    assert model(pyops.ones(2)).step.tolist() == [2]
    model.handle.remove()
    model(pyops.ones(2)).sum().backward()
    optimiser.step()
    schedule.step()
    assert (model[0].weight.tolist(), model[0].bias.tolist()) == ([[-0.25, 0.75]], [-0.75])
    assert optimiser.param_groups[0]["lr"] == 0.25


def test_a_module_of_a_later_format_is_refused():
    content = base64.b64decode(TRAINING_1)
    later = content.replace(b"_pickle_format\x94K\x01", b"_pickle_format\x94K\x02")
    with pytest.raises(RuntimeError, match=r"pickled in format 2.*upgrade pyops"):
        pickle.loads(later)


def private_modules_in(content):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    Spy(io.BytesIO(content)).load()
    return {module for module in named if "._" in module}


def test_pickles_name_only_one_private_module():
    model = nn.Sequential(nn.TransformerEncoderLayer(2, 1, 2), nn.LSTM(1, 1), nn.BatchNorm1d(1))
    model.handles = [
        model.register_forward_pre_hook(print),
        model.register_full_backward_hook(print),
    ]
    schedule = optim.lr_scheduler.MultiStepLR(optim.AdamW(model.parameters()), [1])
    places = (nn, nn.init, nn.utils, nn.utils.rnn, optim, distributions, constraints)
    public = [getattr(place, name) for place in places for name in place.__all__]
    fresh = [model, schedule, distributions.Normal(0, 1), *filter(callable, public)]
    for content in (base64.b64decode(TRAINING_1), pickle.dumps(fresh)):
        assert private_modules_in(content) == {"pyops._serialization"}


def test_constraints_come_back_as_themselves():
    kinds = (distributions.Normal, distributions.Dirichlet, distributions.Categorical)
    constants = [each for kind in kinds for each in kind.arg_constraints.values()]
    constants += [
        constraints.real,
        constraints.positive,
        constraints.nonnegative,
        constraints.boolean,
    ]
    assert pickle.loads(content := pickle.dumps(constants)) == constants
    assert private_modules_in(content) == set()


@pytest.mark.parametrize(
    "name",
    [
        "_dlpack.from_dlpack",
        "_errors.OutOfMemoryError",
        "_generator.get_rng_state",
        "_printing.set_printoptions",
        "_promotion.result_type",
        "_settings.get_default_dtype",
        "_size.broadcast_shapes",
        "_tensor.is_tensor",
        "func._vmap.vmap",
    ],
)
def test_a_function_or_class_is_found_where_the_release_had_it(name):
    module, _, member = name.rpartition(".")
    assert pickle.loads(f"cpyops.{module}\n{member}\n.".encode()) is getattr(pyops, member)
