"""An executor with a process for each core of this computer.

Unlike the standard library's, it outlives a worker that crashes and knows which call was in it,
and its workers end with their parent, however that ends.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cv2

from napari_wbc.io.reading import silence_decoders
from napari_wbc.workflows.batch.jobs import BatchError

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Read by numpy's libraries as they load, which is before a worker runs any code of ours."""

# The one way to start a process that Windows has, and that is safe beside threads.
_SPAWN = multiprocessing.get_context("spawn")


def prepare_worker() -> None:
    """There is a worker for each core, so none may spread over the others' cores."""
    cv2.setNumThreads(1)
    silence_decoders()


class LocalWorkers(Executor):
    """Workers start when there is work for them. Leaving the `with` block stops them at once."""

    def __init__(self, count: int | None = None) -> None:
        # OpenCV's count heeds a container's quota and a cluster job's share.
        self._threads = ThreadPoolExecutor(count or cv2.getNumberOfCPUs(), "napari-wbc batch")
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._stopped = False

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._stopped = True
            for worker in self._workers.values():
                worker.kill()
        self._threads.shutdown(wait)

    def _call(self, work: Callable[[], T]) -> T:
        """Each thread keeps one worker."""
        with self._lock:
            if self._stopped:
                raise BrokenExecutor
            worker = self._workers.get(threading.get_ident())
            if worker is None or worker.has_crashed:
                worker = self._workers[threading.get_ident()] = _Worker()
        return worker.call(work)


class _Worker:
    def __init__(self) -> None:
        self.has_crashed = False
        self._pipe, theirs = _SPAWN.Pipe()
        self._process = _SPAWN.Process(target=_serve, args=(theirs,), daemon=True)
        added = ONE_THREAD.keys() - os.environ.keys()
        os.environ.update({name: ONE_THREAD[name] for name in added})
        try:
            self._process.start()
        finally:
            theirs.close()
            for name in added:
                del os.environ[name]
        self._is_ready = False

    def call(self, work: Callable[[], T]) -> T:
        try:
            self._is_ready = self._is_ready or self._pipe.recv()
            self._pipe.send(work)
            error, result = self._pipe.recv()
        except (EOFError, OSError):
            self.has_crashed = True
            self._process.join()
            if self._is_ready or self._process.exitcode != 1:  # Python's status after an error
                raise BrokenExecutor from None
            raise BatchError("A worker process could not start; its error is above.") from None
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too; the parent decides.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare_worker()
    with suppress(EOFError, ConnectionError):
        pipe.send(True)
        while True:
            work = pipe.recv()
            try:
                result = work()
            except Exception as error:
                pipe.send((error, None))
            else:
                pipe.send((None, result))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
