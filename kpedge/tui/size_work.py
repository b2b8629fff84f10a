"""What trades exactness for size or speed: shrinking a pack, and the settings for new states and further banks."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from kpedge import display
from kpedge.results import Pack, Shrunk
from kpedge.tui import wording
from kpedge.tui.pack_panel import PackPanel
from kpedge.tui.pack_work import PackWork
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.screens import dialogs
from kpedge.tui.screens.options import Options
from kpedge.tui.tasks import Task
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Workspace

_WAYS: dict[tuple[str | None, float | None], tuple[str, str]] = {
    ("quantize", 2): ("8 bits", "half the size, and no measured loss"),
    ("quantize", 2.5): ("8 and 4 bits", "two fifths: 8 bits for keys, and 4 for values"),
    ("quantize", 4): ("4 bits", "about a quarter; quick, and a few change"),
    ("compact", 2): ("Compact 2×", "half; slow to make"),
    ("compact", 4): ("Compact 4×", "a quarter; slow to make, and more change"),
    ("cartridge", 8): ("Cartridge 8×", "an eighth; trained, which is slower still and needs PyTorch"),
    ("lora", None): ("LoRA", "a trained adapter in place of all states; loses most"),
    ("advice", None): ("Advise me", "recommends a way for this pack, and changes nothing"),
    (None, None): ("Undo", "reads the full states again from the text"),
}
_BITS = {16: ("16 bits", "exact answers"), 8: ("8 bits", "half the size"), 4: ("4 bits", "about a quarter")}
_PERCENTS = {
    100: ("Exact", "reads their best passages"),
    50: ("Relink 50%", "brings in whole banks, and reads half of each again"),
    15: ("Relink 15%", "the same, sooner and further from exact"),
}


class SizeWork:
    def __init__(self, packs: PackWork, panel: PackPanel, scheduler: Scheduler, note: Callable[[str], None]) -> None:
        self._panel, self._packs, self._scheduler, self._note = panel, packs, scheduler, note

    async def shrink(self, pack: Pack) -> None:
        lead = f"Its states take {format_size(pack.state_bytes)} ({pack.method}). Bits and compaction can be combined."
        if way := await dialogs.ask(self._panel.app, Options(f"Shrink {pack.name}", lead, _WAYS)):
            method, ratio = way
            if method == "advice":
                advice = await self._packs.run_on(
                    pack, "Weighing the ways", lambda workspace, name: workspace.advise(name)
                )
                self._note(display.advised(advice))
                return

            def work(workspace: "Workspace", name: str) -> Shrunk:
                return workspace.shrink(name, method=method, ratio=ratio, undo=not method)

            done = await self._packs.run_on(pack, f"Shrinking {pack.name}", work)
            is_poor = display.has_lost_quality(done)
            self._note(display.shrunk(done) + " Quality has dropped: Z, then Undo, brings it back." * is_poor)

    async def choose_bits(self) -> None:
        now = (await self._settings())["state_bits"]
        if bits := await dialogs.ask(
            self._panel.app, Options("New states", "For documents that you add from now on.", _BITS, now)
        ):
            await self._configure({"state_bits": bits}, f"New states get {bits} bits.")

    async def choose_relinking(self) -> None:
        settings = await self._settings()
        now = settings["relink_percent"] if settings["compose"] == "relink" else 100
        lead = "When a question needs text from more than one bank."
        if percent := await dialogs.ask(self._panel.app, Options("Further banks", lead, _PERCENTS, now)):
            chosen = {"compose": "relink", "relink_percent": percent} if percent < 100 else {"compose": "exact"}
            await self._configure(chosen, f"Further banks: {_PERCENTS[percent][0].lower()}.")

    async def _settings(self) -> Mapping[str, object]:
        return await self._scheduler.call(lambda workspace: workspace.settings())

    async def _configure(self, changes: Mapping[str, Any], said: str) -> None:
        def save(workspace: "Workspace") -> None:
            for key, value in changes.items():
                workspace.configure(key, value)

        await self._scheduler.run(Task("Saving", save))
        wording.say(self._panel.app, said)
