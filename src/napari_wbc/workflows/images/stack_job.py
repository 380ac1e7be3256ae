"""Segmenting a stack in the background."""

import threading
from collections.abc import Callable

from napari_wbc.workflows.analysis import Analysis
from napari_wbc.workflows.images.stacks import Stack, StackSegmentation
from napari_wbc.workflows.threads import Threads


def start(
    threads: Threads,
    analysis: Analysis,
    stack: Stack,
    progress: Callable[[int], object],
    done: Callable[[StackSegmentation | None], object],
) -> Callable[[], None]:
    cancelled = threading.Event()

    def work() -> StackSegmentation | None:
        labels = None
        try:
            labels = StackSegmentation(stack)
            for planes_done in labels.run(analysis):
                threads.post(progress, planes_done)
                if cancelled.is_set() or threads.closed:
                    break
        except Exception as error:
            threads.fail(error)
        return labels if labels and labels.planes_done else None

    threads.run(threads.stacks, work, done)
    return cancelled.set
