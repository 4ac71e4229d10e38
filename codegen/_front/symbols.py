"""The Python operators that an entry's `operator` key can claim."""

# The stem of the special method: `add` gives __add__, __radd__ and __iadd__.
ARITHMETIC = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
    "divmod": "divmod",
}
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
UNARY = {"-": "neg", "+": "pos", "~": "invert", "abs": "abs"}


def method_stem(symbol: str, operands: int) -> str | None:
    return {1: UNARY, 2: ARITHMETIC | COMPARISONS}.get(operands, {}).get(symbol)
