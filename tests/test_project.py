import os
import re
import runpy
import shlex
import subprocess
import sys

import click
import pytest

from kpedge import cli
from kpedge.answer import question
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("example", blocks(ROOT / "docs/python.md", "python"), ids=lambda _: "example")
def test_the_python_examples_run(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(question, "DEFAULT_MAX_TOKENS", 16)  # The random model never stops by itself.
    exec(example, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_example_commands_have_real_flags_and_arguments(page):
    for line in re.findall(r"(?m)(?:^|^\$ |\| )kpedge (.+)", "".join(blocks(page, "(?:sh|console)"))):
        command, words = cli.kpedge, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context("kpedge", words, **cli.kpedge.context_settings)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_transcript_shows_output_and_no_error(page):
    for command, output in re.findall(r"(?m)^\$ (kpedge .+)\n(.*)", "".join(blocks(page, "console"))):
        assert output and not output.startswith(("$ ", "Error", "Usage")), f"Run python docs/transcripts.py: {command}"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_a_missing_compiler_gets_one_sentence():
    environment = {"PATH": os.environ["PATH"], "CXX": "no-such-compiler"}
    done = subprocess.run(["make", "compiler"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stderr.startswith("kpedge needs a C++ compiler") and len(done.stderr.splitlines()) == 2


@pytest.mark.skipif(os.name == "nt", reason="Visual Studio is not found by the PATH")
@pytest.mark.parametrize("kind", ["wheel", "editable"])
@pytest.mark.parametrize("environment", [{"PATH": ""}, {"PATH": os.environ["PATH"], "CXX": "false"}])
def test_a_source_install_without_a_compiler_gets_one_line(kind, environment):
    command = [sys.executable, "-c", f"import source_install; source_install.get_requires_for_build_{kind}()"]
    done = subprocess.run(command, cwd=ROOT / "release", env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode != 0 and line.startswith("kpedge needs a C++ compiler") and "build-essential" in line


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert reference["FILE"].read_text(encoding="utf-8") == reference["page"](), "Run python docs/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles], name


def test_every_path_that_the_docs_name_exists():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    paths = re.findall(r"(?<![\w/.~-])(?:kpedge|tests|benchmarks|native|release|docs)/[\w/.-]*\w", text)
    paths += re.findall(r"(?<!> )(?<![\w/])examples/[\w/.-]*\w", text)  # Not those that an example writes.
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
