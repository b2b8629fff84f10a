import shlex

from kpedge import Workspace
from kpedge.units import format_size
from tests.documents import samples
from tests.tui.user import journey, opened

LEASE = "The rent is 900 euros a month."


def names():
    return [pack.name for pack in Workspace().packs()]


@journey
async def test_files_are_added_by_picker_and_by_dropping(write, note):
    write("papers/lease.txt", LEASE)
    write("papers/broken.pdf", "%PDF-1.4 and no more")
    dropped = write("my trip.txt", "The ferry leaves at nine.")
    locked = write("locked.pdf", samples.pdf(samples.column("The safe is behind the clock."), password="sesame"))
    async with opened() as user:
        await user.sees("None yet", "Disk 0 B of")
        await user.presses("ctrl+o")
        await user.sees("papers/", "note.txt")
        await user.types("pap")
        await user.presses("enter")
        await user.sees("lease.txt", "Add this whole folder")
        await user.presses("up", "up", "enter")
        await user.sees("Add papers", "Name the pack")
        await user.presses("enter")
        await user.is_told("Added 1 document to papers")
        await user.sees("[✓] papers", "ready", "Skipped 1 file", "broken.pdf")

        await user.pastes(shlex.quote(str(dropped)))
        await user.sees("Add my trip.txt")
        await user.presses("escape")
        await user.waits_until(lambda: user.draft == shlex.quote(str(dropped)))
        await user.presses("enter")
        await user.sees("Add my trip.txt")
        await user.enters("papers")
        await user.is_told("Added 1 document to papers")

        await user.pastes(locked)
        await user.sees("Add locked.pdf")
        await user.presses("enter")
        for lead, password in (("used once", "barley"), ("password is wrong", "sesame")):
            await user.sees("locked.pdf is locked", lead)
            await user.pastes(password)
            assert password not in user.text()
            await user.presses("enter")
        await user.is_told("Added 1 document to locked")

        await user.pastes("/no/such/file is a path?")
        await user.waits_until(lambda: user.draft == "/no/such/file is a path?")
        await user.sees(f"Disk {format_size(Workspace().disk_use().cache_bytes)} of")
    assert [(pack.name, pack.documents) for pack in Workspace().packs()] == [("locked", 1), ("papers", 2)]


@journey
async def test_packs_are_ticked_synced_and_renamed(stock, write, note):
    lease = write("lease.txt", LEASE)
    stock(lease, note)
    async with opened() as user:
        await user.sees("Using 2 packs")
        await user.presses("tab", "space")
        await user.sees("Using 1 of 2 packs", "[ ] lease", "[✓] note", "Files", "Rename", "Remove")
        await user.presses("escape")
        assert "lease" not in {source.pack for source in (await user.asks("What is the rent?")).sources}
        await user.clicks("[ ] lease")
        await user.clicks("[✓] note")
        await user.sees("[✓] lease", "[ ] note")

        lease.write_text("The rent has risen to 950 euros a month.")
        await user.presses("up", "s")
        await user.is_told("Synced lease: 1 changed")

        await user.presses("r")
        await user.sees("Rename lease")
        await user.enters("note")
        await user.is_told("already a pack")
        await user.presses("r")
        await user.sees("Rename lease")
        await user.enters("rental")
        await user.sees("[✓] rental", "[ ] note")
        await user.presses("escape")
        source = (await user.asks("What is the rent?")).sources[0]
        assert source.pack == "rental" and "950" in source.text


@journey
async def test_a_pack_is_exported_imported_and_removed_after_a_confirmation(stock, note, tmp_path):
    stock(note)
    async with opened() as user:
        await user.presses("tab", "e")
        await user.sees("Export note")
        await user.presses("enter")
        await user.is_told(f"Exported note to {tmp_path / 'note.kpack'}")

        await user.presses("i")
        await user.sees("Import a pack", "note.kpack")
        assert "note.txt" not in user.text("#frame")
        await user.types("not")
        await user.presses("enter")
        await user.sees("Name the imported pack", "already a pack 'note'")
        await user.enters("copy")
        await user.is_told("Imported copy")

        for key, left in (("enter", ["copy", "note"]), ("y", ["note"])):
            await user.presses("d")
            await user.sees("Remove copy?", "Your own files stay")
            await user.presses(key)
            await user.waits_for_rest()
            assert names() == left
        await user.is_told("Removed copy")

        await user.clicks("Disk ")
        await user.sees("Disk budget")
        await user.enters("lots")
        await user.is_told("disk_budget cannot be 'lots'")
        await user.clicks("Disk ")
        await user.sees("Disk budget")
        await user.enters("5MB")
        await user.sees("of 5 MB", within="PackPanel")

        await user.presses("d")
        await user.clicks("Remove  ")
        await user.sees("None yet", "Disk 0 B of 5 MB")
        await user.presses("d")
        await user.is_told("There are no packs yet")

        await user.pastes(tmp_path / "note.kpack")
        await user.sees("Import note.kpack?")
        await user.presses("enter")
        await user.is_told("Imported note")
        await user.sees("[✓] note", "ready")
    assert names() == ["note"] and note.exists()


@journey
async def test_a_new_file_is_followed_and_a_document_and_a_fact_are_removed(write):
    with Workspace() as workspace:
        workspace.add(write("docs/rent.txt", "The rent is 900.").parent, text="The dog is Rex.", pack="docs")
    async with opened() as user:
        write("docs/ferry.txt", "The ferry leaves at nine.")
        await user.is_told("1 added")
        await user.presses("tab")
        for words, title in (("rent.txt", "rent.txt"), ("rex", "The dog is Rex.")):
            await user.presses("x")
            await user.sees("Documents in docs", title)
            await user.types(words)
            await user.presses("enter")
            await user.sees(f"Remove {title}?")
            await user.presses("y")
            await user.is_told(f"Removed {title} from docs")
    assert [file.text for file in Workspace().show("docs", text=True).files] == ["The ferry leaves at nine."]
