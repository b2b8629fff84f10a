"""A stored document knows its place, its title, its date and its tables, also after an export."""

import datetime
import os
import random
from decimal import Decimal

import pytest

from kpedge.store.store import HomeStore
from kpedge.text import terms
from tests.documents.office_samples import mail, pptx, text_box
from tests.documents.samples import pdf, put
from tests.support import traces

NOON = datetime.datetime(2021, 6, 7, 12).timestamp()


def records(home, pack="docs"):
    return {row.record.place: row.record for row in HomeStore(home).read(lambda packs: packs.documents(pack))}


def tables(home, pack="docs"):
    return HomeStore(home).read(
        lambda packs: [each for row in packs.with_tables(pack) for each in packs.tables(row.id)]
    )


@pytest.fixture
def folder(write):
    for year in (2023, 2024, 2025):
        os.utime(write(f"docs/{year}/policy.md", "# Leave rules\n\nStaff get some days off."), (NOON, NOON))
    write("docs/bills 2022-03-04.csv", "item,price\nrope,12.50\nzanzibar tea,3.00\n")
    write("docs/talk.pptx", pptx(text_box("The harbour is dredged.")))
    quote = pdf([put("Cover sheet.")], [put("The winch costs 950.")])
    return write("docs/offer.eml", bytes(mail(attachments=[("quote.pdf", quote)]))).parent


@pytest.mark.parametrize("pack", ["docs", "copy"])
def test_a_document_knows_itself(workspace, folder, home, tmp_path, pack):
    workspace.add(folder, lazy=True)
    if pack == "copy":
        workspace.export_pack("docs", tmp_path / "docs.kpack")
        workspace.import_pack(tmp_path / "docs.kpack", pack=pack)
    about = {place: (each.title, each.date, bool(each.has_own_date)) for place, each in records(home, pack).items()}
    assert about["2024/policy.md"] == ("Leave rules", "2021-06-07", False)
    assert about["bills 2022-03-04.csv"] == ("bills 2022-03-04", "2022-03-04", True)
    assert about["offer.eml"] == ("Ferry", "2025-03-04", True)
    assert {(each.title, each.date, each.has_own_date) for each in workspace.show(pack).files} == set(about.values())
    [table] = tables(home, pack)
    assert [cell.value for cell in table.column(1)] == [Decimal("12.50"), Decimal("3.00")]

    def best(query):
        return workspace.search(query, packs=[pack])[0]

    assert best("the 2024 policy").path.replace("\\", "/").endswith("2024/policy.md")
    assert (best("dredged").location, best("dredged").page) == ("slide 1", 1)
    assert best("winch").location == "quote.pdf, p. 2"


def test_a_table_goes_with_its_document(workspace, folder, home):
    workspace.add(folder, lazy=True)
    workspace.remove("docs", documents=["bills 2022-03-04.csv"])
    assert not tables(home) and not traces(home, "zanzib")


def test_what_came_from_a_name_follows_the_name(workspace, write, home):
    file = write("docs/old/minutes 2022-03-04.txt", "We met.")
    workspace.add(file.parent.parent, lazy=True)
    file.rename(file.with_name("agenda 2023-01-02.txt"))
    file.parent.rename(file.parent.with_name("board"))
    assert workspace.sync().moved == 1
    [(place, record)] = records(home).items()
    assert (place, record.title, record.date) == ("board/agenda 2023-01-02.txt", "agenda 2023-01-02", "2023-01-02")
    assert workspace.search("board") and not workspace.search("minutes")


def test_a_code_is_found_with_and_without_its_hyphens(workspace, write):
    write("docs/a.txt", "Order the ZR-9051-B today.")
    write("docs/b.txt", "Order the ZR-9052-B today.")
    workspace.add(write("docs/c.txt", "Order the QK7730C today.").parent, lazy=True)
    assert "ZR-9051-B" in workspace.search("ZR9051B")[0].text
    assert "QK7730C" in workspace.search("qk-7730-c")[0].text


def test_all_spellings_of_a_code_have_the_same_words():
    chance = random.Random(1)
    for _ in range(200):
        letters = ["".join(chance.choices("ABCXYZ", k=chance.randint(1, 4))) for _ in range(2)]
        runs = [letters[0], str(chance.randint(10, 99999)), letters[1]][chance.randint(0, 1) :]
        assert set(terms.words("".join(runs))) == set(terms.words("-".join(runs)))
    assert terms.words("a 30-day trial on 2024-03-04") == ["a", "30", "day", "trial", "on", "2024", "03", "04"]
