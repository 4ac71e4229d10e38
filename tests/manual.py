"""The code blocks of the README and the manual."""

import contextlib
import io
import re

from generator.miniature import ROOT


def blocks(language, *pages):
    text = "".join((ROOT / page).read_text("utf-8") for page in pages)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def promised_output(program):
    """What the comments after its `print` calls say."""
    return re.findall(r"^print\(.*\)  # (.*)", program, re.M)


def assert_prints_what_it_says(page):
    program, printed = "".join(blocks("python", page)), io.StringIO()
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(printed):
        exec(program, {"__name__": "manual"})
    assert printed.getvalue().splitlines() == promised_output(program) != []
