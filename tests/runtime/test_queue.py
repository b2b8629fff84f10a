"""The order of work, with no model behind it."""

import ctypes
import random
import threading
import time

import pytest

from kpedge import Cancelled, KpedgeError, Progress
from kpedge.events import Rank, Request
from kpedge.runtime.queue import ModelQueue
from tests.server.talk import until


@pytest.fixture
def queue():
    return ModelQueue(ctypes.c_bool(False))


@pytest.fixture
def begun():
    return []


@pytest.fixture
def start(queue, begun):
    """Submits work that lasts until its `end` is set, or it is told to stop."""

    def submit(name, step="Fitting", **request):
        def work():
            begun.append(name)
            while not end.wait(0.001):
                queue.hear(Progress(step, 1, 2, "steps"))
                if queue.cancelled.value:
                    raise Cancelled("Cancelled.")
            return name

        end, request = threading.Event(), Request(**request)
        future = queue.submit(request, work, lambda event: None)
        future.end, future.request = end, request
        return future

    yield submit
    for request in queue.requests:
        queue.cancel(request)


def finish(*futures):
    for future in futures:
        future.end.set()
        future.result(30)


def test_work_goes_by_rank_and_what_made_way_goes_on(start, begun):
    idle = start("idle", rank=Rank.IDLE)
    until(lambda: begun)
    first = start("first")
    old, new, second = start("old", rank=Rank.BACKGROUND), start("new", rank=Rank.BACKGROUND), start("second")
    finish(first, second, new, old, idle)
    assert begun == ["idle", "first", "second", "new", "old", "idle"]


def test_a_cancel_ends_that_work_alone_even_while_it_is_making_way(queue, start, begun):
    running, waiting, last = start("running"), start("waiting"), start("last", rank=Rank.IDLE)
    queue.cancel(waiting.request)
    assert isinstance(waiting.exception(30), Cancelled)
    finish(running)
    queue.cancel(running.request)
    assert queue.running is last.request and not queue.cancelled.value
    question = start("question")
    queue.cancel(last.request)
    finish(question)
    assert isinstance(last.exception(30), Cancelled) and begun == ["running", "last", "question"]


def test_a_hold_stops_only_work_that_loses_nothing_and_a_pause_stops_all(queue, start, begun):
    fit = start("fit", rank=Rank.BACKGROUND)
    queue.hold(True)
    assert queue.running is fit.request and not queue.cancelled.value
    queue.pause(True)
    until(lambda: not queue.running)
    finish(start("question"))
    read = start("read", "Reading", rank=Rank.BACKGROUND)
    assert queue.running is read.request
    queue.hold(True)
    until(lambda: not queue.running)
    queue.hold(False)
    finish(read, fit)
    assert begun == ["fit", "question", "read", "read", "fit"]


def test_work_that_has_had_its_share_goes_behind_those_who_wait(start, begun):
    upload, question = start("upload", "Reading", share=0), start("question")
    until(lambda: "question" in begun)
    later = start("later")
    finish(question, upload, later)
    assert begun == ["upload", "question", "upload", "later"]


@pytest.mark.parametrize(("question", "is_stopped"), [("Who?", False), ("Why?", True), (None, True)])
def test_a_draft_makes_way_for_all_but_its_own_question(queue, start, question, is_stopped):
    with queue.held(Request("Who?", "whole")):
        asked = start("question", text=question)
        assert queue.cancelled.value == is_stopped
    finish(asked)


@pytest.mark.parametrize(
    ("text", "draft", "is_stopped"),
    [
        ("Whose shi", "typing", False),
        ("Whose sho", "typing", True),
        ("Whose shi", "whole", True),
        ("Whose ship", None, False),
        ("Whose shi", None, True),
    ],
)
def test_the_work_on_a_guess_goes_on_while_the_keys_lead_to_it(queue, text, draft, is_stopped):
    with queue.held(Request("Whose s", "typing")):
        queue.expect("Whose ship?")
        later = queue.submit(Request(text, draft), lambda: None, print)
        assert queue.cancelled.value == is_stopped
    later.result(60)


def test_submitted_work_has_the_model_but_cannot_take_it_twice(queue):
    def work():
        with queue.held(Request()):
            pass
        with queue.held(Request()), queue.held(Request()):
            pass

    with pytest.raises(KpedgeError, match="busy on this thread"):
        queue.submit(Request(), work, lambda event: None).result(30)
    assert not queue.running and not queue.requests


def test_under_any_mix_one_piece_runs_at_a_time_and_only_the_cancelled_fail(queue):
    chance, alone, futures, cancelled = random.Random(0), threading.Lock(), {}, set()

    def work():
        with queue.held(Request()):
            assert alone.acquire(blocking=False)
            time.sleep(0.0005)
            alone.release()
            if queue.cancelled.value:
                raise Cancelled("Cancelled.")

    for _ in range(200):
        request = Request(rank=chance.choice(list(Rank)))
        futures[request] = queue.submit(request, work, lambda event: None)
        chance.choice([queue.pause, queue.hold])(chance.random() < 0.3)
        if chance.random() < 0.3:
            cancelled.add(chosen := chance.choice(list(futures)[-5:]))
            queue.cancel(chosen)
    queue.pause(False)
    queue.hold(False)
    for request, future in futures.items():
        assert future.exception(30) is None or (request in cancelled and isinstance(future.exception(), Cancelled))
