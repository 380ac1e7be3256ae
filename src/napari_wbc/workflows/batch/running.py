"""A run: each input gets a place, and goes to a worker unless its results are there already."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from napari_wbc.workflows.batch.counts import Counts
from napari_wbc.workflows.batch.inputs import Input
from napari_wbc.workflows.batch.jobs import Job, recipe_for
from napari_wbc.workflows.batch.places import Places
from napari_wbc.workflows.batch.settings import Settings
from napari_wbc.workflows.batch.summary import Outcome, write_summary

MAX_SUBMITTED = 512
"""Enough to keep a large cluster busy, without holding a whole archive's futures."""

INTERRUPT_S = 0.2
"""Windows cannot interrupt an endless wait with Ctrl-C."""


class Batch:
    """Segments inputs into the folder `out`. One that fails leaves no file, and stops no other."""

    def __init__(self, inputs: Sequence[Input], out: Path, settings: Settings) -> None:
        self._inputs, self._out, self._settings = inputs, out.absolute(), settings
        self._places = Places(each.path for each in inputs)
        # First, so that an image called summary gives way.
        self._summary = self._places.claim(self._out, "summary", owner="summary")
        self.summary_path = out / f"{self._summary[0].stem}.csv"
        """The table with a row for each input, which `run` writes last."""

    def run(self, executor: Executor | None = None) -> Iterator[Outcome]:
        """Yield each input's outcome as it comes. Without an executor, this thread does the work.

        A future that raises `BrokenExecutor` has lost its worker. Any other error ends the run.
        """
        outcomes = {}
        for outcome in self._outcomes(executor):
            outcomes[outcome.path] = outcome
            yield outcome
        place, receipt = self._summary
        with place.drafts() as drafts:
            write_summary(drafts / self.summary_path.name, [outcomes[i.path] for i in self._inputs])
            place.land(drafts, receipt)
        self._places.sweep()

    def _outcomes(self, executor: Executor | None) -> Iterator[Outcome]:
        submitted: dict[Future[Counts | str], Job] = {}
        finished: SimpleQueue[Future[Counts | str]] = SimpleQueue()
        suspects: list[Job] = []

        def submit(job: Job) -> None:
            future = executor.submit(job.run) if executor else _now(job.run)
            submitted[future] = job
            future.add_done_callback(finished.put)

        def collect(leaving: int) -> Iterator[Outcome]:
            while len(submitted) > leaving or not finished.empty():
                try:
                    future = finished.get(timeout=INTERRUPT_S)
                except Empty:
                    continue
                job = submitted.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    yield self._outcome(job, future.result())
                elif job not in suspects:
                    suspects.append(job)
                else:
                    cause = "It crashes the worker that reads it, or needs too much memory."
                    yield self._outcome(job, f"{job.name}: {cause}")

        for each in self._inputs:
            job = self._job(each)
            if isinstance(job, str):
                yield Outcome(each.path, error=job)
            elif job.is_done:
                yield replace(self._outcome(job, job.earlier.counts), was_done=True)
            else:
                submit(job)
                yield from collect(leaving=MAX_SUBMITTED - 1)
        yield from collect(leaving=0)
        # Once more and alone: the worker may have been killed, or have run short of memory.
        for job in suspects:
            submit(job)
            yield from collect(leaving=0)

    def _job(self, source: Input) -> Job | str:
        """Or a sentence on why there is none."""
        if source.error:
            return source.error
        try:
            recipe = recipe_for(source.path, self._settings)
            place, earlier = self._places.for_input(source.path, self._out / source.subfolder)
        except OSError as error:
            where = "" if error.filename == str(source.path) else f" ({error.filename})"
            return f"{source.path}: {error.strerror}{where}."
        return Job(str(source.path), source.path.absolute(), self._settings, recipe, place, earlier)

    def _outcome(self, job: Job, result: Counts | str) -> Outcome:
        if isinstance(result, str):
            return Outcome(Path(job.name), error=result)
        stem = job.place.folder.relative_to(self._out) / job.place.stem
        return Outcome(Path(job.name), stem, result)


def _now(work: Callable[[], Counts | str]) -> Future[Counts | str]:
    future: Future[Counts | str] = Future()
    future.set_result(work())
    return future
