import base64
import quopri
import struct
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge.documents import limits, passages, secrets
from tests.documents.office_samples import SAVED, mail, mailbox, msg
from tests.documents.samples import column, docx, paragraph, pdf

HEADER = "# Ferry\n\nFrom: Zoë <zoe@example.com>\nTo: bo@example.com\nDate: Tuesday 4 March 2025, 23:30\n\n"
RAW = b"From: a@example.com\nSubject: %s\nContent-Type: text/plain; %s\n\n%s\n"


def locations(document):
    return [passage.location for passage in passages.split(document)]


@pytest.mark.parametrize("name", ["a.eml", "a.msg", "1741.M5P7.home"])
def test_a_mail_has_its_people_subject_and_the_senders_date(read, name):
    document = read(name, bytes(mail()))
    assert (document.text, document.title, document.date) == (HEADER + "It sails daily.", "Ferry", "2025-03-04")
    assert locations(document) == ["Ferry, 2025-03-04"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: b"From - Tue Mar  4 23:30:00 2025\n" + data,
        lambda data: b"%d\n%s<plist>flags</plist>" % (len(data), data),
    ],
)
def test_a_mail_reads_the_same_however_it_was_saved(read, saved):
    assert read("a.eml", saved(bytes(mail()))) == read("a.eml", bytes(mail()))


@pytest.mark.parametrize(
    ("subject", "parameters", "body", "expected"),
    [
        ("Fähre".encode(), b"charset=iso-8859-1", b"It costs \x805.", "It costs €5."),
        (b"=?iso-8859-1?q?F=E4hre?=", b"charset=iso-2022-jp", "毎日出航".encode("iso-2022-jp"), "毎日出航"),
        (b"=?utf-8?q?F=C3=A4?=\n =?utf-8?q?hre?=", b"format=flowed", b"It sails \ndaily.", "It sails daily."),
        ("Fähre".encode(), b"a=b\nContent-Transfer-Encoding: Quoted-Printable ", b"Zo=  \n=C3=AB", "Zoë"),
        ("Fähre".encode(), b"charset=unheard-of", "Zoë".encode(), "Zoë"),
    ],
)
def test_headers_and_bodies_are_decoded(read, subject, parameters, body, expected):
    document = read("a.eml", RAW % (subject, parameters, body))
    assert document.title == "Fähre" and document.text.endswith(f"\n\n{expected}")


@pytest.mark.parametrize("plain", [None, "Fare: 900950"])
def test_html_is_read_in_place_of_its_plain_copy(read, plain):
    assert read("a.eml", bytes(mail(plain, html="<p>Fare: <del>900</del>950</p>"))).text == HEADER + "Fare: 950"


def test_plain_text_stands_in_for_html_that_is_only_a_picture(read):
    assert read("a.eml", bytes(mail(html="<img src=a.png>"))).text == HEADER + "It sails daily."


def test_attachments_keep_their_own_pages_rows_slides_and_headings(read):
    attachments = [
        ("quote.pdf", pdf(column("It sails daily."), column("It costs 12."))),
        ("fees.csv", b"port,fee\nAden,12\n"),
        ("letter.odt", SAVED["letter.odt"]),
        ("deck.pptx", SAVED["deck.pptx"]),
        ("note.txt", b"Bring rope."),
        mail(
            "High water is at six.", "Tides", attachments=[("a.docx", docx(paragraph("Low.")))], date="1 Feb 2025 09:00"
        ),
    ]
    document = read("a.eml", bytes(mail(attachments=attachments)))
    assert locations(document) == [
        *("Ferry, 2025-03-04", "quote.pdf, p. 1", "quote.pdf, p. 2", "fees.csv, row 2"),
        *("letter.odt, Mooring terms", "letter.odt, Berths", *(f"deck.pptx, slide {n}" for n in (1, 3, 4, 5))),
        *("note.txt, at “Bring rope.”", "Tides, 2025-02-01", "Tides › a.docx, at “Low.”"),
    ]
    assert {each.date for each in passages.split(document) if each.part == "quote.pdf"} == {"2025-03-04"}


def test_an_unreadable_attachment_is_a_notice_and_a_logo_is_nothing(read, events):
    attachments = [("cut.pdf", b"%PDF-1.4"), ("logo.png", b"\x89PNG\r\n\x1a\n" + bytes(900)), ("b.txt", b"Bring rope.")]
    text = read("a.eml", bytes(mail(attachments=attachments))).text
    assert "a.eml › cut.pdf was left out: it is damaged" in events.notices and "Bring rope." in text
    assert "logo" not in text + events.notices


def test_a_mail_that_is_attached_in_base64_is_read(read):
    outer = b"Subject: Fwd\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert read("a.eml", outer + base64.encodebytes(bytes(mail()))).text.endswith(HEADER + "It sails daily.")


def test_mail_within_mail_is_read_down_to_the_limit(read, events):
    message = mail("Too deep.")
    for depth in range(limits.MAIL_DEPTH, -1, -1):
        message = mail(f"Depth {depth}.", attachments=[message])
    text = read("a.eml", bytes(message)).text
    assert f"Depth {limits.MAIL_DEPTH}." in text and "Too deep" not in text and "the limit" in events.notices


def test_a_mailbox_goes_on_past_a_message_that_is_deleted_locked_or_too_large(read, events, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 2000)
    deleted, locked = mail("Deleted."), b"Subject: Keys\nContent-Type: application/pkcs7-mime\n\nMIIB"
    deleted["X-Mozilla-Status"] = "0009"
    last = mail("Ahoy.\n>From Aden.", "Tides", date="1 Feb 2025 09:00")
    document = read("Inbox", mailbox(mail(), deleted, locked, mail("Long. " * 500), last))
    assert locations(document) == ["Ferry, 2025-03-04", "Tides, 2025-02-01"] and document.text.endswith("\nFrom Aden.")
    assert "message 3 was left out: it is encrypted" in events.notices and "message 4 was left out" in events.notices
    assert (document.kind, document.title, document.date) == ("mbox", "Inbox", "")


def with_marks(own, earlier, number):
    quoted = textwrap.indent(earlier, "> ", lambda line: True)
    return f"{own}\n\nOn 4 March 2025 at 9:0{number}, Bo <bo@example.com> wrote:\n{quoted}"


def as_outlook(own, earlier, number):
    header = f"Von: Bo\nGesendet: 4. März 2025 9:0{number}\nAn: Zoë\nBetreff: AW: Ferry"
    return f"{own}\n\n________________\n{header}\n\n{earlier}"


def as_html(own, earlier, number):
    return f"<p>{own}</p><div>Le 4 mars 2025 à 9:0{number}, Bo a écrit :</div><blockquote>{earlier}</blockquote>"


@pytest.mark.parametrize("reply", [with_marks, as_outlook, as_html])
@settings(max_examples=15)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=5, unique=True))
def test_each_mail_of_a_thread_is_stored_once_whichever_of_them_were_kept(read, reply, kept):
    facts = [f"Berth {number} is free from Monday." for number in range(5)]
    bodies = facts[:1]
    for number in range(1, 5):
        bodies.append(reply(facts[number], bodies[-1], number))
    messages = [
        mail(None, "Re: " * n + "Ferry", bodies[n]) if reply is as_html else mail(bodies[n], "Re: " * n + "Ferry")
        for n in kept
    ]
    text = read("a.mbox", mailbox(*messages)).text
    assert [text.count(fact) for fact in facts] == [int(number <= max(kept)) for number in range(5)]


WORDS = st.lists(st.text("aäßéZ€=_09", min_size=1, max_size=30), min_size=1, max_size=8).map(" ".join)


@given(WORDS, WORDS, st.sampled_from(["utf-8", "cp1252", "utf-16"]), st.sampled_from(["base64", "quoted-printable"]))
def test_any_subject_and_body_come_back_however_they_were_encoded(read, subject, body, charset, transfer):
    message = mail(subject=f"Ferry {subject}")
    message.set_content("")
    del message["Content-Transfer-Encoding"]
    message.set_param("charset", charset)
    message["Content-Transfer-Encoding"] = transfer
    encode = base64.encodebytes if transfer == "base64" else quopri.encodestring
    message.set_payload(encode(f"Note {body}".encode(charset)).decode())
    document = read("a.eml", bytes(message))
    assert document.title.replace(" ", "") == f"Ferry{subject}".replace(" ", "")  # Python loses some in folding.
    assert document.text.endswith(f"\n\nNote {body}")


def test_a_secret_keeps_only_its_own_mail_or_attachment_out_of_a_mailbox(read, events):
    told = "Deploy with ghp_zanzibar" + "aB3" * 10
    export = b"url,username,password\nhttps://bank.example,ann,zanzibar77\n"
    attachments = [("export.csv", export), (".env", b"PIN=zanzibar"), ("note.txt", b"Bring rope.")]
    messages = [mail(), mail(told, "Key"), mail(f"Got it.\n\n> {told}", "Re: Key"), mail(attachments=attachments)]
    text = read("a.mbox", mailbox(*messages)).text
    assert "zanzibar" not in text and all(each in text for each in ("It sails daily.", "Got it.", "Bring rope."))
    assert "a.mbox › message 2 was left out: it seems to hold keys or passwords" in events.notices


def test_the_wifi_passwords_of_three_mails_make_no_list_of_passwords(read):
    messages = [mail(f"Wifi password: Puffin{year}", f"Stay {year}") for year in (2023, 2024, 2025)]
    document = read("a.mbox", mailbox(*messages))
    assert document.text.count("Puffin") == 3 and not secrets.holds_one("a.mbox", document.kind, document.text)


def test_words_that_are_said_again_and_a_question_that_is_answered_stay(read):
    bill, question = "Your bill is 30 pounds this month.", "Can you sail on Friday at nine?"
    messages = [mail(bill, "Bill"), mail(bill, "Bill"), mail(question), mail(f"> {question}\nNo.", "Re: Ferry")]
    text = read("a.mbox", mailbox(*messages)).text
    assert text.count(bill) == 2 and text.endswith(f"> {question}\n\nNo.")


def test_a_short_quote_is_not_taken_for_other_words(read):
    assert read("a.mbox", mailbox(mail("No problem."), mail("He says:\n\n> No", "Re: Ferry"))).text.endswith("> No")


def test_a_file_that_goes_back_and_forth_is_read_once(read):
    message = mail(attachments=[("note.txt", b"Bring rope.")])
    text = read("a.mbox", mailbox(message, message)).text
    assert (text.count("Bring rope."), text.count("Attachments: note.txt")) == (1, 2)


def test_an_outlook_mail_is_read_with_its_attached_files_and_mails(read):
    document = read("a.msg", msg())
    assert "From: Zoë <zoe@example.com>\nCc: Bo <bo@example.com>\nDate: Tuesday 4 March 2025" in document.text
    assert locations(document) == ["Ferry, 2025-03-04", "fees.csv, row 2", "Tides"]
    assert "It sails daily." in document.text and document.text.endswith("High water is at six.")


def test_an_outlook_mail_is_read_from_its_html_or_rtf(read):
    rtf = rb"{\rtf1 Fare: {\strike 900}950\par}"
    stored = struct.pack("<II4sI", len(rtf) + 12, len(rtf), b"MELA", 0) + rtf
    assert "Fare: 950" in read("a.msg", msg({0x1000: "Fare: 900950", 0x1009: stored})).text
    assert "Паром" in read("a.msg", msg({0x1013: "<p>Паром".encode("koi8-r"), 0x3FDE: 20866})).text


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("mail/car-ready.eml", ["72,000"]),
        ("mail/broadband-upgrade.eml", ["28 August", "£36.50"]),
        ("business/bakery-rebrand.pptx", ["184", "£7,400", "Packaging; Weeks: 5; Fee: £2,380"]),
        ("business/studio-licence.rtf", ["6 hours", "£265"]),
        ("school/residential-trip-letter.odt", ["8.10 am", "£168"]),
    ],
)
def test_everyday_files_give_their_facts(read, data, name, facts):
    path = data / "everyday" / "documents" / name
    text = read(path.name, path.read_bytes()).text
    assert [fact for fact in facts if fact not in text] == []
