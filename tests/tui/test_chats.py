from kpedge import Workspace
from tests.documents import samples
from tests.tui.user import journey, opened


@journey
async def test_saved_chats_are_searched_reopened_exported_and_removed(note, write, tmp_path):
    with Workspace() as workspace:
        workspace.add(note, write("lease.txt", "The rent is 900 euros a month."))
        workspace.chat(packs=["lease"]).ask("What is the rent?", max_tokens=2)
    async with opened() as user:
        await user.chooses("Export this chat")
        await user.is_told("This chat is empty")
        await user.asks("Who is Biscuit?")
        await user.presses("ctrl+n")
        await user.sees("New chat", "Ask a question below")

        await user.presses("ctrl+l")
        await user.sees("2 chats", "Who is Biscuit?", "What is the rent?")
        await user.types("rentx")
        await user.sees("No chat has all these words")
        await user.presses("backspace", "enter")
        await user.sees("What is the rent?", "↳ lease.txt", "[✓] lease", "[ ] note")
        await user.asks("How many euros?")

        file = write("What-is-the-rent.md", "mine")
        await user.chooses("Export this chat")
        await user.sees("As Markdown")
        await user.presses("enter")
        await user.sees("Replace What-is-the-rent.md?")
        await user.presses("enter")
        await user.sees("As Markdown")
        await user.enters(tmp_path / "rent.md")
        await user.is_told("Exported the chat")
        text = (tmp_path / "rent.md").read_text()
        assert text.startswith("## What is the rent?") and "## How many euros?" in text and "> The rent is 900" in text
        assert file.read_text() == "mine"

        await user.presses("ctrl+l")
        await user.sees("2 chats", "2 turns")
        for key, left in (("n", "2 chats"), ("y", "1 chat")):
            await user.presses("ctrl+d")
            await user.sees("Remove this chat?", "What is the rent?")
            await user.presses(key)
            await user.sees(left)
        await user.presses("escape")
        await user.sees("New chat")
    assert [chat.title for chat in Workspace().chats()] == ["Who is Biscuit?"]


@journey
async def test_a_source_is_shown_in_its_document_and_one_more_key_opens_that(stock, write, viewer, clipboard):
    pages = [samples.column(f"This page is about the {topic}. " * 12) for topic in ("walrus", "comet", "violin")]
    file, script = write("report.pdf", samples.pdf(*pages)), write("tools/setup.sh", "echo saffron harvest")
    stock(file, script)
    async with opened() as user:
        await user.presses("ctrl+s")
        await user.is_told("No answer in this chat has a source")
        source = (await user.asks("What about the comet?")).sources[0]
        await user.presses("ctrl+s")
        await user.sees("report.pdf, p. 2", "walrus")
        await user.sees("── p. 2 ──", "comet", within=".cited")
        await user.presses("c", "o")
        await user.is_told("Opened report.pdf. The passage is at p. 2")
        await user.waits_until(lambda: viewer() == [str(file)] and clipboard == [source.text])
        file.unlink()
        await user.presses("o")
        await user.is_told("is not a file on this machine")

        await user.presses("escape")
        await user.asks("When is the saffron harvest?")
        await user.clicks("↳ setup.sh")
        await user.sees("echo saffron harvest", within=".cited")
        await user.presses("o")
        await user.is_told("Opened the folder of setup.sh")
        await user.waits_until(lambda: viewer()[1:] == [str(script.parent)])
        await user.presses("right")
        await user.sees("report.pdf, removed", "Source 1 of")
