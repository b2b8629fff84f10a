"""Someone at an 80×24 terminal, who presses keys and reads what is on the screen."""

import asyncio
import contextlib
import functools
import gc
import time

from rich.cells import cell_len
from textual import events
from textual.geometry import Region
from textual.notifications import Notify

from kpedge.tui.app import KpedgeApp

PATIENCE_SECONDS = 30
ANSWER_TOKENS = 8


def journey(test):
    """Runs an async test."""

    @functools.wraps(test)
    def run(**fixtures):
        gc.disable()  # Widgets make so many objects that collecting them would take much of the time.
        try:
            asyncio.run(test(**fixtures))
        finally:
            gc.enable()

    return run


@contextlib.asynccontextmanager
async def opened(*, toasts=False, **options):
    """The app, once it has nothing left to do. Without `toasts`, messages go to `User.messages` alone."""
    app, messages = KpedgeApp(**options), {}

    def hear(message):
        if isinstance(message, Notify):
            messages[message.notification.identity] = message.notification

    async with app.run_test(size=(80, 24), notifications=toasts, message_hook=hear) as pilot:
        user = User(pilot, messages)
        await user.waits_until(user.main.opened.is_set)
        await user.waits_for_rest()
        yield user
    assert app.scheduler.is_closed
    assert not user.errors, "an error was shown that the test did not expect"


class User:
    def __init__(self, pilot, messages):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.screen_stack[0]
        self._messages, self._read = messages, set()
        self._frames = 0
        self.app.post_display_hook = self._count_frame

    @property
    def chat(self):
        return self.main.conversation.chat

    @property
    def draft(self):
        return self.main.conversation.composer.text

    @property
    def errors(self):
        return [each.message for each in self._unread() if each.severity == "error"]

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def bold(self):
        strips = self.app.screen._compositor.render_strips()
        return " ".join(part.text for strip in strips for part in strip if part.style and part.style.bold)

    def text(self, selector=None):
        """Of the screen or a part of it, with wrapped lines joined."""
        screen = self.app.screen
        if selector and not screen.query(selector):
            return ""
        area = screen.query(selector).last().region if selector else Region(0, 0, *screen.size)
        strips = screen._compositor.render_strips()[max(area.y, 0) : max(area.bottom, 0)]
        return " ".join(" ".join(strip.crop(area.x, area.right).text for strip in strips).split())

    async def waits_until(self, condition, what="a condition"):
        end = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            said = [each.message for each in self._unread()]
            assert self.app.is_running and time.monotonic() < end, "\n".join([f"No {what}:", *self.lines(), *said])
            await asyncio.sleep(0.015)

    async def waits_for_rest(self):
        """Until the model has no task, and nothing is about to give it one."""
        for _ in range(2):
            await self.waits_until(lambda: not self.app.scheduler.tasks and not self.main.workers, "rest")
            await self.pilot.pause(0)

    async def sees(self, *texts, within=None):
        def is_shown():
            shown = self.text(within)
            return all(text in shown for text in texts)

        await self._watches(is_shown, f"{texts}")

    async def sees_no(self, text, within=None):
        await self._watches(lambda: text not in self.text(within), f"end of {text!r}")

    async def is_told(self, text):
        """Each message counts once."""

        def found():
            return next((each for each in self._unread() if text in each.message), None)

        await self.waits_until(found, f"message {text!r}")
        message = found()
        self._read.add(message.identity)
        return message.message

    async def presses(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self._settle()

    async def types(self, text):
        await self.pilot.press(*text)
        await self._settle()

    async def pastes(self, text):
        self.app.post_message(events.Paste(str(text)))
        await self._settle()

    async def enters(self, text):
        """In place of what a dialog's field suggests."""
        await self.presses("ctrl+u")
        await self.pastes(text)
        await self.presses("enter")

    async def clicks(self, text):
        await self._watches(lambda: any(text in line for line in self.lines()), repr(text))
        await self.pilot.pause(0)
        y, line = [(y, line) for y, line in enumerate(self.lines()) if text in line][-1]
        x = cell_len(line[: line.index(text)])
        widget, area = self.app.get_widget_at(x, y)
        await self.pilot.click(widget, (x - area.x, y - area.y))
        await self._settle()

    async def chooses(self, command):
        """From the palette."""
        await self.presses("ctrl+p")
        await self.sees("Search for a command")
        await self.pastes(command)
        found = self.app.screen.query_one("CommandList")
        await self.waits_until(
            lambda: found.highlighted_option and found.highlighted_option.hit.text == command, f"command {command!r}"
        )
        await self.presses("enter")

    async def sends(self, question):
        await self.pastes(question)
        await self.presses("enter")

    async def gets_answer(self, number):
        await self.waits_until(lambda: len(self.chat.answers) == number, f"answer {number}")
        await self.waits_until(lambda: not self.main.conversation.is_answering, "end of the answer")
        await self._settle()
        return self.chat.answers[-1]

    async def asks(self, question):
        number = len(self.chat.answers) + 1
        await self.sends(question)
        return await self.gets_answer(number)

    def _count_frame(self):
        self._frames += 1

    async def _watches(self, condition, what):
        """Reading the screen is slow, so it is read once for each frame."""
        look = functools.cache(lambda frame: condition())
        await self.waits_until(lambda: look(self._frames), what)

    def _unread(self):
        return [each for key, each in self._messages.items() if key not in self._read]

    async def _settle(self):
        """A key goes down to the focus and back up to the bindings, through a queue at each step."""

        def is_busy():
            return self.app.screen_stack and any(
                node.message_queue_size for node in (self.app, *self.app.screen.walk_children(with_self=True))
            )

        for _ in range(3):
            await asyncio.sleep(0)
            if is_busy():
                await asyncio.sleep(0.001)
                await self.waits_until(lambda: not is_busy(), "empty queue")
