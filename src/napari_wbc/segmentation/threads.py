"""Work on the other cores. Plain threads, since an executor refuses work once `main` returns.

It takes no more cores than OpenCV may, so a batch's workers keep to one each.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only queue for the interpreter's lock.
_MAX_THREADS = 4


def in_background(job: Callable[[], Result]) -> Callable[[], Result]:
    """Start a job, and give a way to wait for it."""
    if cv2.getNumThreads() == 1:
        return job
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    def wait() -> Result:
        thread.join()
        return future.result()

    thread = Thread(target=run, name="segmentation")
    thread.start()
    return wait


def in_parallel(
    job: Callable[[Item], Result], items: Sequence[Item], least_per_thread: int
) -> list[Result]:
    """The job's result for each item, in order. The calling thread does its share."""
    # Each item goes to whichever thread asks first.
    queue = enumerate(items)

    def work() -> list[tuple[int, Result]]:
        return [(index, job(item)) for index, item in queue]

    helpers = min(len(items) // least_per_thread, cv2.getNumThreads(), _MAX_THREADS) - 1
    waits = [in_background(work) for _ in range(helpers)]
    done = dict(work())
    for wait in waits:
        done.update(wait())
    return [done[index] for index in range(len(items))]
