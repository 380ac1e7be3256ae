"""Segmenting whole archives: on any executor, and carrying on where an earlier run stopped."""

from napari_wbc.workflows.batch.inputs import find_inputs
from napari_wbc.workflows.batch.running import Batch
from napari_wbc.workflows.batch.settings import Settings
from napari_wbc.workflows.batch.summary import Outcome

__all__ = ["Batch", "Outcome", "Settings", "find_inputs"]
