"""The tutorial, step by step, beside an installed copy of pyops and with no index."""

import re
import subprocess

from generator.miniature import ROOT
from manual import promised_output
from packs.environment import Environment


def test_the_tutorial(tmp_path):
    environment = Environment(tmp_path)
    folder, output, status, kinds = tmp_path, "", 0, set()
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        kinds.add(language)
        if language == "text":
            assert [line for line in block.splitlines() if line not in output] == [], output
            status = 0 if "unknown function" in block else status  # the one step that must fail
            continue
        assert status == 0, output
        if name := re.match(r"# (\S+)\n", block):
            (folder / name[1]).write_text(block, "utf-8")
        elif language == "python":
            printed = environment.output("-c", block, cwd=folder)
            assert printed.splitlines() == promised_output(block) != []
        else:
            done = subprocess.run(
                ["sh", "-ec", f"{block}pwd > '{tmp_path}/folder'"],
                cwd=folder,
                env=environment.variables(),
                capture_output=True,
                text=True,
            )
            output, status = done.stdout + done.stderr, done.returncode
            folder = tmp_path / (tmp_path / "folder").read_text().strip()
    assert (status, kinds) == (0, {"sh", "yaml", "python", "text"})
