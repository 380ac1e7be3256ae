"""A count's blasts: whether its cells together suggest them, and what follows from that."""

from dataclasses import replace

from napari_wbc.classification.blasts import BlastEvidence, among_blasts
from napari_wbc.counting.differential import Differential
from napari_wbc.types import CellType


def blast_evidence(differential: Differential) -> BlastEvidence:
    """What the classifier says of blasts. Neither a profile nor a person's decision changes it."""
    cells = differential.everything
    return BlastEvidence.of(cell.view.cell for cell in cells if cell.view and cell.nucleated)


def judge_blasts(differential: Differential) -> None:
    """Make a draft's large mononuclear cells unsure for as long as its cells suggest blasts."""
    with differential.lock:
        if differential.details.signature is not None:
            return
        suspected = blast_evidence(differential).suggests_blasts
        for counted in differential.everything:
            if (view := counted.view) and view.cell.crop is not None:
                cell = among_blasts(view.cell, view.field.rbc_diameter_px, suspected=suspected)
                if cell is not view.cell:
                    judged = replace(view, cell=cell)
                    differential.revise(counted.id, judged, nucleated=counted.nucleated)


def blast_alert(differential: Differential) -> str:
    """The finding in words, with what the review has made of it. Empty where there is none."""
    if not (evidence := blast_evidence(differential)).suggests_blasts:
        return ""
    alert = (
        f"Blasts suspected: {evidence.blast_like} of {evidence.classified} cells look like blasts."
    )
    cells = differential.cells
    if any(cell.unsure for cell in cells):
        return (
            f"{alert} They count as unsure until you type them. Check every large mononuclear cell."
        )
    confirmed = sum(cell.cell_type == CellType.BLAST for cell in cells)
    return f"{alert} In the review, {confirmed or 'none'} proved to be."
