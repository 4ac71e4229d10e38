"""Pickles that a release wrote open in every later one. Never regenerate these bytes."""

import base64
import pickle

import pyops

FORMAT_1 = """
gASV+wAAAAAAAABdlCiMFHB5b3BzLl9zZXJpYWxpemF0aW9ulIwRcmVidWlsZF90ZW5zb3JfdjGUk5QojAVweW9wc5SMBlRl
bnNvcpSTlIwIYmZsb2F0MTaUSwJLAoaUQwjAPwDAQECAQJSIdJRSlH2UjARub3RllIwEa2VwdJRzYmgDKGgGjAVpbnQxNpRL
AoWUQwT+/wEAlIl0lFKUaAMoaAaMB2Zsb2F0MzKUSwOFlE6JdJRSlGgEjAdmbG9hdDE2lJOUaASMBmRldmljZZSTlIwDY3B1
lIWUUpRoBIwEU2l6ZZSTlEsChZSFlIGUaASMDWNoYW5uZWxzX2xhc3SUk5RlLg==
"""


def test_format_1():
    leaf, integers, meta, *others = pickle.loads(base64.b64decode(FORMAT_1))
    assert (leaf.dtype, leaf.tolist()) == (pyops.bfloat16, [[1.5, -2], [3, 4]])
    assert (leaf.requires_grad, leaf.note) == (True, "kept")
    assert (integers.dtype, integers.tolist()) == (pyops.int16, [-2, 1])
    assert (meta.shape, meta.is_meta) == ((3,), True)
    assert others == [pyops.float16, pyops.device("cpu"), pyops.Size([2]), pyops.channels_last]
