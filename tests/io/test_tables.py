import csv

from napari_wbc.io import cell_table
from napari_wbc.io.tables import write_csv
from napari_wbc.types import Cell


def test_a_cell_is_one_row_with_x_across_and_areas_in_um2_only_with_a_scale():
    shape = {"bbox": (0, 0, 9, 9), "area_px": 400, "nucleus_area_px": 100, "lobes": 3}
    cells = [Cell(7, (10.0, 30.0), cut_off=False, pixel_size_um=um, **shape) for um in (0.5, None)]
    table = cell_table(cells)
    assert (table["label"], table["x_px"], table["y_px"]) == ([7, 7], [30, 30], [10, 10])
    assert (table["area_um2"], table["cytoplasm_area_um2"]) == ([100, None], [75, None])
    assert cell_table([]) == {name: [] for name in table}


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1.png", " @a", '血, "é"\n.png', "-1.png"]
    write_csv(path := tmp_path / "a.csv", {"file": names, "x": [-1.5, 1 / 3, None, 2]})
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["\ufefffile", "x"],
            ["'=1+1.png", "-1.5"],
            ["' @a", "0.3333"],
            [names[2], ""],
            ["'-1.png", "2"],
        ]
