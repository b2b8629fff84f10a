import subprocess
import sys

from kpedge import Workspace
from kpedge.engine import machine
from kpedge.hub import catalog
from tests.hub.conftest import hub  # noqa: F401
from tests.support import kpedge
from tests.tui.user import journey, opened

DEFAULT = catalog.load().default

# Whichever thread imports the engine is held there, so the screen that is printed was drawn without it.
FIRST_SCREEN = """
import asyncio, os, sys, threading

class Held:
    def find_spec(self, name, *_):
        if name in ("llama_cpp", "numpy"):
            assert threading.current_thread() is not threading.main_thread(), name
            threading.Event().wait()

sys.meta_path.insert(0, Held())
import kpedge.cli
from kpedge.tui.app import KpedgeApp

async def main():
    async with KpedgeApp().run_test(size=(80, 24)) as pilot:
        await pilot.press("h", "i")
        await pilot.pause()
        print(*(strip.text for strip in pilot.app.screen._compositor.render_strips()), sep="\\n", file=sys.__stdout__)
        sys.__stdout__.flush()
        os._exit(0)

asyncio.run(main())
"""


def test_the_first_screen_takes_keys_before_the_engine_is_imported():
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", FIRST_SCREEN], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()
    assert all(text in done.stdout.decode() for text in ("Chat with your own documents", "Opening", "│ hi", "Help"))


def test_without_a_terminal_it_names_the_command_for_scripts():
    done = kpedge("chat")
    assert done.returncode == 1 and not done.stdout
    assert "needs a terminal" in done.stderr and "kpedge ask" in done.stderr


@journey
async def test_a_first_run_leads_from_no_model_to_an_answer(hub, tiny_models, brake, monkeypatch):  # noqa: F811
    monkeypatch.setattr(machine, "memory_bytes", lambda: 8_000_000_000)
    async with opened() as user:
        await user.sees("Choose a model", "1.28 GB to download fits", "needs more RAM", "Enter downloads 1.28 GB")
        await user.presses("escape")
        await user.sees("F2 Choose a model", "no model")
        await user.sends("Hello")
        await user.sees("Welcome to kpedge", "Enter downloads")
        assert user.draft == "Hello" and hub.requests == []

        await user.presses("enter")
        await user.sees("refused")

        hub.repositories[DEFAULT.repository] = {DEFAULT.file: tiny_models["qwen3"].read_bytes()}
        brake.hold("Downloading", share=-1)
        await user.presses("enter")
        await user.sees("Downloading", "0 B of", within="Activity")
        brake.release()
        await user.sees("F5 Try the example", DEFAULT.name)

        await user.presses("ctrl+u", "f5")
        await user.is_told("Added 1 document to example")
        await user.sees("[✓] example", "ready", "How long does the crossing take?")
        await user.presses("enter")
        answer = await user.gets_answer(1)
        await user.sees("↳ handbook.md")
        assert "crossing" in answer.sources[0].text and answer.usage.restored_tokens
    assert Workspace().settings()["model"] == DEFAULT.name


@journey
async def test_damaged_settings_are_explained_and_the_app_goes_on_once_they_are_mended(home):
    settings = home / "settings.json"
    sound = settings.read_text()
    settings.write_text(sound[:-1])
    async with opened() as user:
        await user.is_told("settings.json cannot be read")
        await user.sends("Hello")
        await user.waits_until(lambda: user.draft == "Hello")
        await user.waits_for_rest()
        await user.sees("settings.json", within="Transcript")
        while user.errors:
            await user.is_told("settings.json cannot be read")
        settings.write_text(sound)
        await user.presses("enter")
        await user.gets_answer(1)
        assert user.chat.questions == ["Hello"]
