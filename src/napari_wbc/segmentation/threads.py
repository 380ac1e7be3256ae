"""Work on the other cores.

A caller shares one queue with its helpers. They take the oldest job, and a thread that waits for a
result takes the newest, which is mostly its own. So a job may start others, which in an executor
would deadlock. A caller takes no more cores than OpenCV may, so a batch's workers keep to one each.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeAlias, TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")
_Task: TypeAlias = tuple[Callable[[], Any], Future[Any]]

# More would only queue for the interpreter's lock.
_MAX_THREADS = 4


class _Team(threading.local):
    """Each caller has its own, so that the window's thread never does Live's work."""

    def __init__(self) -> None:
        self.queue: deque[_Task] = deque()
        self.helpers: set[threading.Thread] = set()


_team = _Team()


def in_background(job: Callable[[], Result]) -> Callable[[], Result]:
    """Start a job, and give a way to wait for it."""
    if (cores := min(cv2.getNumThreads(), _MAX_THREADS)) == 1:
        return job
    future: Future[Result] = Future()
    queue, helpers = _team.queue, _team.helpers
    queue.append((job, future))
    if len(helpers) < cores - 1:
        helper = threading.Thread(target=_help, args=(queue, helpers), name="segmentation")
        helpers.add(helper)
        helper.start()

    def wait() -> Result:
        while not future.done() and _do(queue.pop):
            pass
        return future.result()

    return wait


def in_parallel(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The job's result for each item, in order. The calling thread does its share."""
    others = [in_background(partial(job, item)) for item in items[1:]]
    return [*map(job, items[:1]), *(wait() for wait in others)]


def _help(queue: deque[_Task], helpers: set[threading.Thread]) -> None:
    _team.queue, _team.helpers = queue, helpers
    try:
        while _do(queue.popleft):
            pass
    finally:
        helpers.discard(threading.current_thread())


def _do(take: Callable[[], _Task]) -> bool:
    """False if no job is waiting."""
    try:
        job, future = take()
    except IndexError:
        return False
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)
        # Ctrl+C must not wait for its job's turn.
        if not isinstance(error, Exception):
            raise
    return True
