"""Work on the other cores.

A caller shares one queue with its helpers. They take the oldest job, and a thread that waits for a
result takes the newest, which is mostly its own. So a job may start others, which in an executor
would deadlock, and may wait for those alone. A caller takes no more cores than OpenCV may, so a
batch's workers keep to one each.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias, TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")
_Task: TypeAlias = tuple[Callable[[], Any], Future[Any]]

# More would only queue for the interpreter's lock.
_MAX_THREADS = 4
# Starting a thread holds up its caller, so a helper waits this long for the next frame.
_LINGER_S = 0.1


class _Team:
    def __init__(self) -> None:
        self.queue: deque[_Task] = deque()
        self.bell: SimpleQueue[bool] = SimpleQueue()
        """True for each job, and False to send a helper away."""
        self.helpers: set[threading.Thread] = set()


class _Own(threading.local):
    """Each caller has a team of its own, so that the window's thread never does Live's work."""

    def __init__(self) -> None:
        self.team = _Team()
        self.job: object = self.team
        """What this thread is in the middle of."""


_own = _Own()


def in_background(job: Callable[[], Result]) -> Callable[[], Result]:
    """Start a job, and give a way to wait for it."""
    if (cores := min(cv2.getNumThreads(), _MAX_THREADS)) == 1:
        return job
    future: Future[Result] = Future()
    team, starter = _own.team, _own.job
    team.queue.append((job, future))
    team.bell.put(True)
    # After a fork, the parent's helpers are listed but dead.
    if sum(helper.is_alive() for helper in team.helpers.copy()) < cores - 1:
        team.helpers.add(helper := _Helper(team))
        helper.start()

    def wait() -> Result:
        if _own.job is not starter:
            # The job may lie beneath this one on the same thread, and could then never end.
            raise RuntimeError("Only whoever started a job may wait for it.")
        while not future.done() and _do(team.queue.pop):
            pass
        return future.result()

    return wait


def in_parallel(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The job's result for each item, in order. The calling thread does its share."""
    others = [in_background(partial(job, item)) for item in items[1:]]
    return [*map(job, items[:1]), *(wait() for wait in others)]


def dismiss_helpers() -> None:
    """Leave no thread behind. Whoever still has work gets new ones."""
    helpers = [thread for thread in threading.enumerate() if isinstance(thread, _Helper)]
    for helper in helpers:
        helper.team.bell.put(False)
    for helper in filter(_Helper.is_alive, helpers):
        helper.join(_LINGER_S)


class _Helper(threading.Thread):
    def __init__(self, team: _Team) -> None:
        super().__init__(name="segmentation")
        self.team = team

    def run(self) -> None:
        team = _own.team = self.team
        try:
            with suppress(Empty):
                while team.bell.get(timeout=_LINGER_S):
                    _do(team.queue.popleft)
        finally:
            team.helpers.discard(self)


def _do(take: Callable[[], _Task]) -> bool:
    """False if no job is waiting."""
    try:
        job, future = take()
    except IndexError:
        return False
    outer, _own.job = _own.job, future
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)
        # Ctrl+C must not wait for its job's turn.
        if not isinstance(error, Exception):
            raise
    finally:
        _own.job = outer
    return True
