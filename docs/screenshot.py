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
QUESTIONS = ["How long does the crossing take?", "How much did we spend on fuel in May?"]
ACCOUNTS = """Date,Category,Supplier,Amount
2025-04-11,Fuel,Harbour Marine,£188.40
2025-04-18,Food,Quayside Stores,£241.15
2025-05-02,Fuel,Harbour Marine,£204.75
2025-05-06,Food,Quayside Stores,£263.80
2025-05-09,Repairs,Isbister & Sons,£95.00
2025-05-16,Fuel,Northern Gas,£86.50
2025-05-20,Food,Quayside Stores,£219.35
2025-05-27,Fuel,Harbour Marine,£197.20
2025-06-03,Food,Quayside Stores,£255.60
2025-06-13,Fuel,Harbour Marine,£210.05
"""
SIZE = (104, 32)
KEY_SECONDS = 0.2


async def until(is_done: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not is_done():
            await asyncio.sleep(KEY_SECONDS)


async def chat() -> str:
    app = KpedgeApp(MODEL)
    async with app.run_test(size=SIZE) as pilot:
        screen = app.screen
        assert isinstance(screen, MainScreen)
        await screen.opened.wait()
        await until(lambda: not app.scheduler.tasks)
        for question in QUESTIONS:
            for key in question:
                await pilot.press(key)
                await asyncio.sleep(KEY_SECONDS)
            await pilot.press("enter")
            await until(lambda: not screen.workers)
        await pilot.pause(1)
        return app.export_screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as papers:
        os.environ["KPEDGE_HOME"] = home
        (accounts := Path(papers, "spending.csv")).write_text(ACCOUNTS, encoding="utf-8")
        with kpedge.Workspace(model=MODEL) as workspace:
            workspace.add(ROOT / "examples" / "handbook.md", pack="island")
            workspace.add(accounts, pack="accounts")
        picture = asyncio.run(chat())
    # The viewer's own fonts will do, and nothing is fetched.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    (ROOT / "docs" / "app.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
