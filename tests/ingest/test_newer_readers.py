"""`sync` reads files again when their reader has changed, and keeps all that was made from text that has not."""

import contextlib
import sqlite3

import pytest

from kpedge.ingest import stamps
from kpedge.store import updates
from kpedge.store.forms import Form
from kpedge.store.store import HomeStore
from tests.documents.office_samples import mail, pptx, text_box
from tests.documents.samples import pdf, put, xlsx
from tests.support import NOTE, state_files, traces

PRICES = "The rent is ~~900~~ 950."


def as_of_the_release(home):
    with contextlib.closing(sqlite3.connect(home / "packs.sqlite")) as connection, connection:
        connection.execute("UPDATE documents SET reader = 0, title = ''")


@pytest.fixture
def folder(workspace, write, home):
    """Its rent.md is stored as a reader gave it that knew no struck text."""
    write("docs/note.md", f"# Pets\n\n{NOTE}")
    file = write("docs/rent.md", "The rent is 900950.")
    workspace.add(file.parent)
    file.write_text(PRICES)
    with contextlib.closing(sqlite3.connect(home / "packs.sqlite")) as connection, connection:
        seen = stamps.look(file)
        query = "UPDATE documents SET stamp = ?, checksum = ? WHERE path = ?"
        connection.execute(query, (seen.stamp, seen.checksum, str(file)))
    as_of_the_release(home)
    return file.parent


def test_sync_reads_them_again_once_and_says_so(workspace, events, folder, home):
    assert workspace.search("rent")[0].text == "The rent is 900950."
    states = set(state_files(home))
    done = workspace.sync()
    assert (done.changed, done.banks_built, len(states & set(state_files(home)))) == (1, 1, 1)
    assert "Read 2 document(s) again, with a newer reader. 1 changed: rent.md." in events.notices
    assert workspace.search("rent")[0].text == "The rent is 950."
    assert [file.title for file in workspace.show("docs").files] == ["Pets", "rent"]
    events.clear()
    assert workspace.sync().changed == 0 and "again" not in events.notices.replace("tries again", "")


@pytest.mark.parametrize("form", [Form(adapter="lora" + "0" * 16), Form(2, is_trained=True)])
def test_unchanged_text_keeps_what_was_trained(workspace, folder, home, form):
    store = HomeStore(home)
    store.write(lambda packs: updates.reform(packs, "docs", form, packs.banks("docs")))
    before = store.read(lambda packs: packs.banks("docs"))[0]
    workspace.sync()
    assert store.read(lambda packs: packs.banks("docs"))[0] == before and before.form == form


def test_a_locked_pdf_keeps_its_text(workspace, events, write, home):
    file = write("pay.pdf", pdf([put("The pay is 2,100.")], password="open"))
    assert workspace.add(file).skipped[0].remedy == "give_password"
    workspace.add(file, password="open", lazy=True)
    as_of_the_release(home)
    for is_told in (True, False):
        events.clear()
        assert workspace.sync().skipped == [] and ("The stored text is kept" in events.notices) == is_told
        assert workspace.search("pay")[0].text == "The pay is 2,100."
    workspace.add(file, password="open", lazy=True)
    assert "Read 1 document(s) again" in events.notices


def test_secrets_in_mail_slides_and_sheets_stay_out(workspace, events, write, home):
    export = b"url,username,password\nhttps://bank.example,ann,zanzibar77\n"
    write("docs/a.eml", bytes(mail(attachments=[("export.csv", export)])))
    write("docs/b.pptx", pptx(text_box("Deploy with ghp_zanzibar" + "aB3" * 10)))
    write("docs/c.xls", export)
    write("docs/Passwords.ods", xlsx({"Sheet": [["bank", "zanzibar"]]}))
    assert workspace.add(write("docs/note.txt", NOTE).parent, lazy=True).documents == 1
    assert "4 file(s) that seem to hold keys" in events.notices and not traces(home, "zanzib")
