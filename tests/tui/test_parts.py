"""The parts that need no screen."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kpedge import Answer, Progress, Source
from kpedge.display import plain
from kpedge.errors import KpedgeError, Remedy
from kpedge.results import Timings, Usage
from kpedge.tui import chat_file, dropping, wording
from kpedge.tui.tasks import Meter
from tests.support import ROOT

NAMES = st.text("ab 한灯'\"\\#%?&$(~", min_size=1, max_size=6).filter(lambda name: name == name.strip())
QUOTINGS = [
    lambda files: shlex.join(map(str, files)) + " ",
    lambda files: " ".join(re.sub(r"[^\w/.-]", r"\\\g<0>", str(file)) for file in files),
    lambda files: "\n".join(map(str, files)) + "\n",
    lambda files: "\r\n".join(file.as_uri() for file in files),
]
PATH_PARTS = ["/", "~", "./", "file:", "//", "[", "'", '"', "\\", " ", "\n", "\0", "%00", "\ud800", "C:", "x" * 300]
MARKS = ["```", "````", "~~~", "\n", "\n\n", " ", "    ", "\t", "- ", "1. ", "> ", "#", "=", "<!--", "<pre>", "a", "*"]
MARKDOWN = st.lists(st.sampled_from([*MARKS, "`", "[a](b)", "&amp;", "\\", "\x1b", "한"]), max_size=8).map("".join)


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True), st.sampled_from(QUOTINGS))
def test_dropped_files_are_found_however_the_terminal_quotes_them(write, names, quote):
    files = [write(f"drop/{name}", "") for name in names]
    assert dropping.paths_in(quote(files)) == files
    assert dropping.paths_in(quote([*files, files[0].with_name("missing")])) == []
    assert dropping.paths_in(f"What is in {quote(files)}") == []


@given(st.lists(st.sampled_from(PATH_PARTS), max_size=5).map("".join))
def test_any_paste_gives_only_paths_that_exist(text):
    assert all(path.is_absolute() and path.exists() for path in dropping.paths_in(text))


@given(st.integers(1, 1000), st.integers(0, 10**6), st.integers(2, 9), st.integers(1, 80))
def test_the_time_left_follows_the_pace_and_not_the_leap_of_continued_work(pace, leap, seconds, left):
    meter, total = Meter(), leap + pace * (1 + seconds + left)
    meter.update(Progress("Reading", 0, total, "tokens"), now=0)
    for now in range(1 + seconds):
        assert now > 1 or "left" not in meter.amount()
        meter.update(Progress("Reading", leap + pace * (1 + now), total, "tokens"), now=now)
    assert meter.amount() == f"{100 * (total - pace * left) // total}% · {left} s left"
    meter.update(Progress("Downloading", 1000, 4000, "bytes"), now=seconds)
    assert meter.amount() == "1 KB of 4 KB"


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9), st.integers(0, 9), st.floats(0, 5))))
def test_a_meter_shows_an_amount_exactly_while_a_task_is_unfinished(steps):
    meter, now = Meter(), 0
    for task, done, more, wait in steps:
        meter.update(Progress(task, done, done + more, "steps"), now=(now := now + wait))
        assert re.fullmatch(r"\d\d?%( · [\d.]+ (s|min|hours) left)?" if more else "", meter.amount())


def answer_of(text, passage):
    sources = [Source("pack", "/a/[b]*.md", None, "line 1", passage)]
    return Answer(text, "length", True, True, sources, None, None, Usage(0, 0, 0), Timings(0, 0, 0, 0, 0))


def read(markdown):
    """The kinds of its parts, and its text without spaces."""
    blocks = MarkdownIt().parse(markdown)
    leaves = [leaf for block in blocks for leaf in block.children or ()]
    return {each.type for each in (*blocks, *leaves)}, "".join("".join(leaf.content for leaf in leaves).split())


@given(st.lists(MARKDOWN, min_size=5, max_size=5))
def test_no_answer_swallows_the_rest_of_an_exported_chat(texts):
    for text in texts:
        exported = chat_file.markdown(["First", "Second"], [answer_of(text, "Cited"), answer_of("Last", "Cited")])
        html = MarkdownIt().render(exported)
        assert "\n<h2>Second</h2>\n<p>Last</p>" in html and html.count("<p>Cited</p>") == 2 and "\x1b" not in html


@given(MARKDOWN, MARKDOWN)
def test_questions_and_passages_are_exported_as_text(question, passage):
    kinds, text = read(chat_file.markdown([f"Q{question}"], [answer_of("A", passage)]))
    assert text == "".join(plain(f"Q{question}A[b]*.md, line 1{passage}").split())
    assert not kinds & {"code_block", "fence", "html_block", "link_open", "em_open", "ordered_list_open"}


def test_an_answer_is_exported_as_the_markdown_that_it_is():
    exported = chat_file.markdown(["Why?"], [answer_of("**So**:\n\n```c\nif (a < b)", "Cited")])
    assert exported.startswith("## Why?\n\n**So**:\n\n```c\nif (a < b)\n```\n\n> **")


@pytest.mark.parametrize("remedy", Remedy)
def test_the_app_words_a_remedy_with_no_flag_or_command_and_leaves_the_cause_alone(remedy):
    cause = f"The file '{remedy.advice}' fails."
    said = wording.explain(KpedgeError(cause, remedy))
    assert said.startswith(cause) and not re.search("--|`", said.removeprefix(cause))


def test_no_message_spells_out_the_advice_that_a_remedy_stands_for():
    sources = [file.read_text("utf-8") for file in (ROOT / "kpedge").rglob("*.py") if file.name != "errors.py"]
    assert [each for each in Remedy if each.advice and any(each.advice in source for source in sources)] == []
