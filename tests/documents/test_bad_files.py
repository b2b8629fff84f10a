import contextlib
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge.documents import limits, reading, source
from kpedge.errors import DocumentError
from kpedge.events import Progress
from tests.documents.office_samples import SAVED, compound_file, mail, mailbox, msg, pptx, text_box
from tests.documents.samples import archive, column, docx, epub, members_of, paragraph, pdf, xlsx
from tests.support import ROOT

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
GOOD = {
    "a.pdf": pdf(column("It sails daily. " * 20), outline=[("Boats", 1)]),
    "a.docx": docx(paragraph("It sails daily. " * 20)),
    "a.xlsx": xlsx({"S": [["port", "boats"], *[["Aden", 12]] * 20]}),
    "a.epub": epub({"a.xhtml": "<h1>Boats</h1><p>" + "It sails daily. " * 20}),
    "a.html": b"<h1>Boats</h1><table><tr><th>port<th>boats" + b"<tr><td rowspan=2>Aden<td colspan=2>12" * 20,
    "a.csv": b"port,boats\n" + b'"Aden",12\n' * 20,
    "a.md": b"| port | boats |\n|-|-|\n" + b"| [[Aden]] | 12 |\n" * 20,
    "a.pptx": pptx(text_box("It sails daily.")),
    "a.eml": bytes(mail(html="<p>It sails daily.", attachments=[("a.csv", b"port,fee\nAden,12\n")])),
    "a.mbox": mailbox(mail(), mail("> It sails daily.\n\nGood.", "Re: Ferry")),
    "a.msg": msg(),
    **{f"a.{name.partition('.')[2]}": content for name, content in SAVED.items() if name != "deck.pptx"},
}
LOCKED_ODT = {"mimetype": "application/vnd.oasis.opendocument.text", "META-INF/manifest.xml": "<encryption-data/>"}
LOCKED_PPT = {"PowerPoint Document": b"x", "Current User": bytes(12) + bytes.fromhex("dfc4d1f300000000")}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("empty.pdf", b"", "is empty"),
        ("empty.txt", b"\xef\xbb\xbf \n", "is empty"),
        ("empty.csv", ",,\n", "is empty"),
        ("empty.docx", docx(""), "is empty"),
        ("blank.pdf", pdf([]), "is empty"),
        ("app.html", "<div id=app></div><script>start()</script>", "scripts"),
        ("image.txt", b"GIF89a\0\0\0\r" + bytes(range(256)) * 8, "not text"),
        ("noise.txt", random.Random(0).randbytes(4000).replace(b"\0", b""), "not text"),
        ("cut.pdf", GOOD["a.pdf"][:100], "damaged"),
        ("cut.docx", GOOD["a.docx"][:100], "damaged"),
        ("login.pdf", "<html>Please log in.</html>", "not the PDF"),
        ("locked.xlsx", compound_file({"EncryptedPackage": b"x"}), "is locked with a password"),
        ("locked.odt", archive(LOCKED_ODT), "is locked with a password"),
        ("locked.doc", compound_file({"WordDocument": bytes.fromhex("eca5c1000000000000000001")}), "is locked"),
        ("locked.ppt", compound_file(LOCKED_PPT), "is locked with a password"),
        ("locked.eml", "Subject: Keys\nContent-Type: multipart/encrypted; boundary=a\n\n--a--", "is encrypted"),
        ("word95.doc", compound_file({"WordDocument": bytes.fromhex("dca565000000000000000000")}), "Word 95"),
        ("drawing.vsd", compound_file({"VisioDocument": b"x"}), "does not read"),
        ("old.DOC", OLD_OFFICE, "damaged"),
        ("login.jpg", "<html>Please log in.</html>", "not the JPG"),
        *((f"cut{name[1:]}", GOOD[name][:-1500], "damaged") for name in ("a.odt", "a.doc", "a.ppt", "a.odp", "a.msg")),
        ("mail.pst", b"!BDN", "Save it as MBOX"),
        ("files.zip", archive({"a.txt": ""}), "Unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(refusal, name, content, reason):
    assert reason in refusal(name, content)


@pytest.mark.parametrize("name", [name for name in GOOD if name not in ("a.csv", "a.md", "a.html")])
def test_a_file_is_known_by_its_content(read, name):
    assert read("misnamed.doc", GOOD[name]).text == read(name, GOOD[name]).text


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("TEXT_BYTES", "a.csv"),
        ("PDF_BYTES", "a.pdf"),
        ("PDF_PAGES", "a.pdf"),
        ("ARCHIVE_BYTES", "a.docx"),
        ("UNPACKED_BYTES", "a.xlsx"),
        ("UNPACKED_BYTES", "a.odt"),
        ("OLD_OFFICE_BYTES", "a.ppt"),
        ("MESSAGE_BYTES", "a.eml"),
        ("MAILBOX_BYTES", "a.mbox"),
        *(("CHARACTERS", name) for name in GOOD),
    ],
)
def test_a_file_past_a_limit_is_refused(refusal, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 0)
    assert "the limit for one file" in refusal(name, GOOD[name])


def test_a_zip_bomb_is_refused_unopened(refusal):
    assert "times its size" in refusal("a.docx", archive({"word/document.xml": bytes(21_000_000)}))


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 5)):
        start = chance.randrange(len(data) + 1)
        data[start : start + chance.randrange(4)] = chance.choice([b"", b"9", b"<", b'"', chance.randbytes(2)])
    return bytes(data)


@pytest.mark.parametrize("name", GOOD)
@settings(max_examples=30)
@given(seed=st.integers(0, 1 << 30))
def test_damage_gives_a_document_or_a_refusal_and_nothing_else(read, name, seed):
    chance, content = random.Random(seed), GOOD[name]
    if content.startswith(b"PK") and seed % 2:
        members = members_of(content)
        victim = chance.choice(sorted(members))
        content = archive(members | {victim: damaged(members[victim], chance)})
    else:
        content = damaged(content, chance)
    with contextlib.suppress(DocumentError):
        read(name, content)


def test_no_readers_library_is_imported_before_it_is_needed():
    heavy = (
        "{'pypdfium2', 'openpyxl', 'selectolax', 'markdown_it', 'pathspec', 'charset_normalizer', 'anydoc', 'olefile'}"
    )
    program = (
        f"import sys, kpedge.documents.files, kpedge.documents.passages; sys.exit(len({heavy} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("name", GOOD)
def test_every_kind_has_the_version_of_its_reader(read, name):
    assert reading.VERSIONS[read(name, GOOD[name]).kind] > reading.VERSIONS["facts"] == 0


@pytest.mark.parametrize("name", [name for name in GOOD if name not in ("a.html", "a.eml", "a.msg")])
def test_progress_reaches_its_total(read, events, monkeypatch, name):
    monkeypatch.setattr(source, "_WORTH_SHOWING", {"bytes": 0, "steps": 0})
    read(name, GOOD[name])
    last = [event for event in events if isinstance(event, Progress)][-1]
    assert last.done == last.total > 0
