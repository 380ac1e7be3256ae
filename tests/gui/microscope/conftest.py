import pytest


@pytest.fixture
def told(user):
    """Every message that the dock gives."""
    messages = []
    user.dock.session.failed.connect(lambda sentence: messages.append(sentence))
    return messages


@pytest.fixture
def true_cell(stand):
    """Finds the simulator's own cell for a view taken at 100x."""

    def find(view):
        (x_um, y_um), (row, col) = view.field.stage_position_um, view.cell.centroid
        place_um = x_um + 0.11 * (col - 576), y_um + 0.11 * (row - 432)
        return stand.slide.white_cells_near(place_um, 8)[0]

    return find
