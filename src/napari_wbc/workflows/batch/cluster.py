"""An executor on a Dask cluster, whose workers see the same files as this computer."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from typing import Any, TypeVar

from napari_wbc.workflows.batch.jobs import BatchError
from napari_wbc.workflows.batch.workers import prepare_worker

T = TypeVar("T")

CONNECT_S = 10
"""A scheduler that is there answers at once."""


class Cluster(Executor):
    """Dask itself gives a lost worker's calls to another, until one has outlived several."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise BatchError('A cluster needs Dask; install "napari-wbc[dask]".') from None
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BatchError(f"No Dask scheduler answers at {address} ({error}).") from None
        self._executor = self._client.get_executor(pure=False)

    @property
    def has_workers(self) -> bool:
        return bool(self._client.nthreads())

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        try:
            remote = self._executor.submit(_segment, partial(fn, *args, **kwargs))
        except Exception as error:  # Dask has several for a connection that is gone.
            raise self._failure(error) from error
        remote.add_done_callback(partial(self._pass_on, future))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Withdraws our calls, and leaves the cluster running."""
        self._client.close()

    def _pass_on(self, future: Future[T], remote: Future[T]) -> None:
        from distributed import KilledWorker

        try:
            future.set_result(remote.result())
        except KilledWorker:
            future.set_exception(BrokenExecutor())
        except BaseException as error:  # asyncio's CancelledError is no Exception.
            future.set_exception(error if isinstance(error, BatchError) else self._failure(error))

    def _failure(self, error: BaseException) -> BatchError:
        cause = str(error).partition("\n")[0] or "the connection was lost"
        return BatchError(
            f"The cluster at {self._address} failed ({cause}); see that its scheduler and workers"
            " run with napari-wbc installed, and run the command again."
        )


def _segment(work: Callable[[], T]) -> T:
    """Dask's dashboard names tasks after this function."""
    prepare_worker()
    return work()
