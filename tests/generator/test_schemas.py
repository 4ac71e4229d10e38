"""The grammar of schemas."""

import re

import pytest

from pyops.codegen import SchemaError, parse_schema

CANONICAL = [
    "f() -> ()",
    "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    "aten::add_(Tensor(a!) self) -> Tensor(a!)",
    "__and__(Tensor self, Tensor|Scalar? other=None) -> Tensor",
    "split(Tensor(a -> *) self, SymInt[] sizes) -> Tensor(a)[]",
    "f(Tensor(a|b) x, Tensor(c!)[] y, Tensor(d!)? z, Tensor?[] w) -> (Tensor a, Tensor)",
    "f(int[2] stride=[1,-1], int[1]? dim=None, bool[3] mask=[], float[]? scale=None) -> int[]",
    "f(float a=1e-05, float b=-0.5, float c=1., Scalar d=2j, float e=-inf) -> Tensor out",
    r"""f(str a="x, y) -> z", str b='\'"', str c="  ") -> bool""",
    "f(*, ScalarType? dtype=long, MemoryFormat memory_format=contiguous_format) -> Tensor",
    "diff(Tensor self, Tensor|Scalar|int[] prepend=0) -> Tensor|Scalar",
]


@pytest.mark.parametrize("text", CANONICAL)
def test_canonical_text_prints_back(text):
    assert str(parse_schema(text)) == text


@pytest.mark.parametrize("text", [text for text in CANONICAL if '"' not in text])
def test_white_space_is_free(text):
    spread = re.sub(r"->|::|[][(),|!?*=]", lambda symbol: f" \t{symbol[0]}\n ", text)
    squeezed = re.sub(r"(?<!\w) | (?!\w)", "", text)
    for variant in (f"  {spread}\n", squeezed):
        assert parse_schema(variant) == parse_schema(text)
        assert str(parse_schema(variant)) == text


def test_one_result_needs_no_brackets():
    assert str(parse_schema("f() -> (Tensor x)")) == "f() -> Tensor x"


def test_the_parts():
    schema = parse_schema("f.g(Tensor(a!) self, *, Tensor|Scalar? low=None) -> (Tensor x, int)")
    changed, low = schema.arguments
    assert (schema.name, schema.overload, schema.full_name) == ("f", "g", "f.g")
    assert (changed.type.alias.writes, changed.keyword_only, changed.default) == (True, False, None)
    assert (low.type.optional, low.keyword_only, low.default) == (True, True, "None")
    assert [member.base for member in low.type.members] == ["Tensor", "Scalar"]
    assert [result.name for result in schema.returns] == ["x", None]


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("▸", "the operator's name"),
        ("▸2f() -> ()", "the operator's name"),
        ("f.▸() -> ()", "an overload name"),
        ("f ▸-> Tensor", "expected `(`"),
        ("f(Tensor self)▸  ", "`->`"),
        ("f(Tensor self) ->▸", "a type"),
        ("f(Tensor self ▸-> Tensor", "`,` or `)`"),
        ("f(Tensor self ▸int n) -> Tensor", "`,` or `)`"),
        ("f(self▸) -> Tensor", "a name after the type `self`"),
        ("f(Tensor self,▸) -> Tensor", "a type"),
        ("f(Tensor|▸, int n) -> Tensor", "a type"),
        ("f(Tensor(▸!) self) -> Tensor", "an alias name"),
        ("f(int[▸-1] n) -> Tensor", "expected `]`"),
        ("f(int n=▸) -> Tensor", "a default value"),
        ('f(str s=▸"open) -> Tensor', "a default value"),
        ("f(int[] n=[1,▸]) -> Tensor", "a default value"),
        ("f(int n, *▸) -> Tensor", "keyword-only argument"),
        ("f(*, int n, ▸*, int m) -> Tensor", "a type"),
        ("f(int n,\n  ▸float n) -> Tensor", "two arguments named `n`"),
        ("f(int ▸é) -> Tensor", "found `é`"),
        ("f() -> Tensor▸, Tensor", "the end of the schema"),
    ],
)
def test_an_error_has_its_offset(marked, message):
    with pytest.raises(SchemaError, match=re.escape(message)) as raised:
        parse_schema(marked.replace("▸", ""))
    assert raised.value.offset == marked.index("▸")
    assert isinstance(raised.value, ValueError)
