import os
import re
import subprocess

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
)
def test_the_python_examples_run(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(example, {})
    assert capsys.readouterr().out.strip()


def test_a_missing_compiler_gets_one_sentence():
    environment = {"PATH": os.environ["PATH"], "CXX": "no-such-compiler"}
    done = subprocess.run(["make", "compiler"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stderr.startswith("kpedge needs a C++ compiler") and len(done.stderr.splitlines()) == 2
