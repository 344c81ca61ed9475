"""The examples that need a script and a port: each block that names a file is written to it."""

import re
import shlex

import pytest
from click.testing import CliRunner
from legacy_support import requires_octave, write_file
from support import ROOT

from matpca._cli import main

pytestmark = requires_octave

PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{n}.md" for n in ("legacy", "run", "traces"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if named := re.match(r"[%#] (\w+\.(m|py))\n", code):
            write_file(tmp_path / named[1], code)
        elif language == "py":
            exec(code, {})
        elif language == "shellsession":
            command, shown = code.removeprefix("$ matpca ").split("\n", 1)
            printed = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False).output
            assert printed.startswith(shown.removesuffix("...\n")), printed
