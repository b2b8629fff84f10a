"""Makes the README's picture: types two questions into the app, and saves its screen as docs/app.svg."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import kpedge
from kpedge.tui.app import KpedgeApp
from kpedge.tui.main_screen import MainScreen

ROOT = Path(__file__).parents[1]
MODEL = "granite-350m"
QUESTIONS = ["When does the supply boat leave?", "How long does the crossing take?"]
KEY_SECONDS = 0.2


async def until(is_done: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not is_done():
            await asyncio.sleep(KEY_SECONDS)


async def chat() -> str:
    app = KpedgeApp(MODEL)
    async with app.run_test(size=(100, 27)) as pilot:
        screen = app.screen
        assert isinstance(screen, MainScreen)
        await screen.opened.wait()
        await until(lambda: not app.scheduler.tasks)
        for question in QUESTIONS:
            for key in question:
                await pilot.press(key)
                await asyncio.sleep(KEY_SECONDS)
            await pilot.press("enter")
            await until(lambda: not screen.conversation.is_answering)
        await pilot.pause(1)
        return app.export_screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["KPEDGE_HOME"] = home
        with kpedge.Workspace(model=MODEL) as workspace:
            workspace.add(ROOT / "examples" / "handbook.md", pack="island")
            workspace.add(ROOT / "docs" / "storage.md", ROOT / "docs" / "models.md", pack="manual")
        picture = asyncio.run(chat())
    # The viewer's own fonts will do, and nothing is fetched.
    (ROOT / "docs" / "app.svg").write_text(re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL))


if __name__ == "__main__":
    main()
