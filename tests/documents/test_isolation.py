import contextlib
import subprocess
import sys
import threading

import psutil
import pytest

from kpedge.documents import files, isolation
from kpedge.errors import Cancelled, DocumentError
from kpedge.events import Reporter
from tests.documents.samples import docx, paragraph, pdf, put
from tests.support import ROOT

PDF, WORD = pdf([put("Hello.")]), docx(paragraph("Hello."))
HANG = "import time; time.sleep(600)"


@pytest.fixture(autouse=True)
def no_parser():
    isolation.close_idle()
    yield
    isolation.close_idle()


@pytest.fixture
def break_pdfium(tmp_path, monkeypatch):
    """Gives the child a library that runs this code. This process has no use for it."""

    def install(code):
        (tmp_path / "broken").mkdir()
        (tmp_path / "broken/pypdfium2.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path / "broken")

    return install


def parsers(process=None):
    found = []
    for child in (process or psutil.Process()).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "child.serve()" in " ".join(child.cmdline()):
                found.append(child)
    return found


def attempt(name, content, reporter=None):
    return files.attempt_content(name, content, reporter or Reporter())


def test_a_crash_costs_one_file(break_pdfium):
    break_pdfium("import os; os.kill(os.getpid(), 9)")
    assert "crashed its reader" in attempt("a.pdf", PDF).reason
    assert attempt("a.docx", WORD).text == "Hello."


def test_a_hang_costs_one_file(break_pdfium, monkeypatch):
    break_pdfium(HANG)
    attempt("a.docx", WORD)
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "STALL_SECONDS", 0.5)
        assert "no progress for 0.5 seconds" in attempt("a.pdf", PDF).reason
    assert not parsers()
    assert attempt("a.docx", WORD).text == "Hello."


def test_a_parser_that_hangs_can_be_cancelled(break_pdfium):
    break_pdfium(HANG)
    attempt("a.docx", WORD)
    reporter = Reporter()
    threading.Timer(0.3, setattr, [reporter.cancelled, "value", True]).start()
    with pytest.raises(Cancelled):
        attempt("a.pdf", PDF, reporter)
    assert not parsers()


def test_plain_text_starts_no_process_and_other_files_share_one(write, monkeypatch):
    for name in ("a.txt", "a.md", "a.py", "a.csv"):
        assert attempt(name, b"Hello.").text == "Hello."
    assert not parsers()
    files.attempt(path := write("a.pdf", PDF), Reporter())
    first = parsers()
    assert isinstance(attempt("cut.pdf", PDF[:50]), DocumentError)
    assert attempt("a.docx", WORD).text == "Hello."
    assert first and parsers() == first
    assert str(path) not in [file.path for each in first for file in each.open_files()]
    monkeypatch.setattr(isolation, "IDLE_SECONDS", 0.01)
    attempt("a.docx", WORD)
    assert not psutil.wait_procs(first, 30)[1]


def test_the_child_tells_and_gives_what_this_process_would(write, events):
    path = write("a.pdf", pdf(*[[put("Text.")]] * 40).replace(b"/Kids[5 0 R", b"/Kids[0 0 R"))
    here = []
    assert files.attempt(path, Reporter(events)) == files.attempt(path, Reporter(here.append), isolated=False)
    assert list(events) == here and "damaged on page 1" in events.notices


def test_a_script_needs_no_guard_and_its_parser_ends_when_it_is_killed(write):
    script = write(
        "script.py",
        "import sys\nfrom kpedge.documents import files\nfrom kpedge.events import Reporter\n"
        "print(files.attempt(sys.argv[1], Reporter()).text, flush=True)\ninput()",
    )
    command = [sys.executable, script, write("a.docx", WORD)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "Hello.\n"
        children = parsers(psutil.Process(process.pid))
        process.kill()
    for _ in range(300):
        alive = psutil.wait_procs(children, 0.1)[1]
        with contextlib.suppress(psutil.NoSuchProcess):
            if all(each.status() == psutil.STATUS_ZOMBIE for each in alive):
                break
    else:
        pytest.fail("The parser outlived its parent.")
    assert children
