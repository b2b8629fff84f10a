import json
import re
import unicodedata

from rich.cells import cell_len

from kpedge import Workspace
from kpedge.tui.screens.help import COMMANDS
from tests.tui.user import journey, opened

MARKUP = "[b]x[/i] [@click=app.quit]y"
ESCAPE = "\x1b[2J\x9b\x07"


async def sees_as_text(user, *texts, within=None):
    await user.sees(*texts, within=within)
    assert not re.search("[\x00-\x1f\x7f-\x9f]", "".join(user.lines()))


@journey
async def test_markup_and_escape_codes_are_shown_as_text(write, home):
    file = write("[red]a\x1b[2J.txt", f"The walrus says {MARKUP} {ESCAPE} and dives.")
    with Workspace() as workspace:
        workspace.add(file, pack="[/b][i]")
        workspace.chat().ask(f"walrus {MARKUP}", max_tokens=1)
    [saved] = (home / "chats").glob("*.json")
    text = json.dumps(f"**Bold** {MARKUP} <b>{ESCAPE} &#27; [a](b)")
    saved.write_text(re.sub(r'"text": ?"(\\.|[^"])*"', lambda _: f'"text": {text}', saved.read_text(), count=1))

    async with opened(toasts=True) as user:
        user.app.clear_notifications()
        await sees_as_text(user, "[✓] [/b][i]")
        await user.presses("ctrl+l")
        await sees_as_text(user, f"walrus {MARKUP}")
        await user.presses("enter")
        await sees_as_text(user, f"Bold {MARKUP} <b>�[2J�� � [a](b)", "↳ [red]a", within="Transcript")
        await sees_as_text(user, f"walrus {MARKUP}", within="#top")
        await user.presses("ctrl+s")
        await sees_as_text(user, "[red]a", f"The walrus says {MARKUP}", "and dives.")
        await user.presses("escape", "ctrl+o")
        await sees_as_text(user, "[red]a�[2J.txt")
        await user.types("[r")
        await user.presses("enter")
        await sees_as_text(user, "Add [red]a�[2J.txt")
        await user.presses("escape", "tab", "d")
        await sees_as_text(user, "Remove [/b][i]?")
        await user.presses("n", "s")
        await sees_as_text(user, "Synced [/b][i]", within="Toast")
        await user.presses("escape")
        await user.pastes(ESCAPE)
        await sees_as_text(user, "�[2J��", within="Composer")


@journey
async def test_korean_and_chinese_are_typed_found_and_shown_in_their_width(stock, write):
    stock(write("灯塔.txt", "灯塔看守人的猫叫饼干。" * 8))
    write(unicodedata.normalize("NFD", "등대.txt"), "등대지기의 고양이 이름은 비스킷입니다. " * 4)
    async with opened() as user:
        await user.presses("ctrl+o")
        await user.sees("灯塔.txt")
        await user.types("등")
        await user.presses("enter")
        await user.sees("Name the pack")
        await user.presses("enter")
        await user.is_told("Added 1 document")
        await user.sees("[✓] 등대", "[✓] 灯塔")
        for number, (question, passage) in enumerate(
            {"고양이 이름은?": "비스킷입니다", "看守人的猫": "猫叫饼干"}.items()
        ):
            await user.types(question)
            await user.presses("enter")
            await user.gets_answer(number + 1)
            await user.sees(question, within="Transcript")
            await user.presses("ctrl+s")
            await user.sees(passage, within=".cited")
            assert {cell_len(line) for line in user.lines()} == {80}
            await user.presses("escape")


@journey
async def test_the_palette_the_help_and_the_mouse_reach_the_commands_and_the_theme_is_kept():
    async with opened() as user:
        await user.sees("Add", "New", "Chats", "Styles", "Model", "Check", "Help", "Quit", "palette", within="Footer")
        for command in COMMANDS:
            owner, _, action = command.action.rpartition(".")
            assert hasattr(user.app if owner else user.main, f"action_{action}"), command

        await user.presses("f1")
        await user.sees("Ctrl+J New line", "Ctrl+O Add a file or folder")
        await user.presses("end")
        await user.sees("Small models make mistakes")
        await user.pilot.click(offset=(0, 0))
        await user.clicks("^o Add a file")
        await user.sees("Add this whole folder")
        await user.presses("escape")
        await user.clicks("Chats")
        await user.sees("A chat is saved with each answer")
        await user.presses("escape", "f3")
        await user.sees_no("Disk ")

        assert user.app.current_theme.dark
        await user.chooses("Light or dark theme")
        await user.waits_until(lambda: Workspace().settings()["theme"] == "light")
    async with opened() as user:
        assert not user.app.current_theme.dark


@journey
async def test_a_list_with_no_room_can_be_paged():
    async with opened() as user:
        await user.pilot.resize_terminal(4, 4)
        await user.presses("f2")
        await user.waits_until(lambda: any(each.option_count for each in user.app.screen.query("OptionList")))
        await user.presses("pagedown", "pageup")
        await user.pilot.resize_terminal(80, 24)
        await user.sees("Models", "fits")
