import pytest

from napari_wbc import segment
from napari_wbc.simulator import Slide


@pytest.mark.parametrize(("in_place", "chosen"), [(40, 60), (60, 40), (100, 60), (60, 100)])
def test_a_turret_turned_by_one_objective_is_noticed(in_place, chosen):
    rgb = Slide(seed=1).render((0, 0), (600, 800), 11 / in_place)
    result = segment(rgb, pixel_size_um=11 / chosen)
    assert "check the objective" in result.warning
    assert result.rbc_count == segment(rgb).rbc_count
