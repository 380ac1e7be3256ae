"""Work on the other cores, with never more threads than cores.

Jobs wait in one queue. Helpers take the oldest, and a thread that waits for a result takes the
newest, which is mostly its own. So a job may start others, which in an executor would deadlock.
It takes no more cores than OpenCV may, so a batch's workers keep to one each.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Thread, current_thread
from typing import Any, TypeAlias, TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only queue for the interpreter's lock.
_MAX_THREADS = 4

_Task: TypeAlias = tuple[Callable[[], Any], Future[Any]]
_queue: deque[_Task] = deque()
_helpers: set[Thread] = set()


def in_background(job: Callable[[], Result]) -> Callable[[], Result]:
    """Start a job, and give a way to wait for it."""
    future: Future[Result] = Future()
    _queue.append((job, future))
    if len(_helpers) < min(cv2.getNumThreads(), _MAX_THREADS) - 1:
        _helpers.add(helper := Thread(target=_help, name="segmentation"))
        helper.start()

    def wait() -> Result:
        while not future.done() and _do(_queue.pop):
            pass
        return future.result()

    return wait


def in_parallel(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The job's result for each item, in order. The calling thread does its share."""
    others = [in_background(partial(job, item)) for item in items[1:]]
    return [*map(job, items[:1]), *(wait() for wait in others)]


def _help() -> None:
    try:
        while _do(_queue.popleft):
            pass
    finally:
        _helpers.discard(current_thread())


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
        # Ctrl+C is meant for this thread, whose job this may not be.
        if not isinstance(error, Exception):
            raise
    return True
