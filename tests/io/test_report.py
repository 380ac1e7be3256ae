import csv
import re
from dataclasses import replace
from datetime import datetime
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.counting.details import Conventions, Details, Gap, Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.io.report import report_name, write_html, write_report
from napari_wbc.types import CellType

NAME = "<b>=1+1/..\\é"


class Page(HTMLParser):
    """What a reader sees."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.words, self.addresses = [], [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        if self.lasttag != "style":
            self.words += data.split()


def written(differential, folder):
    page, *tables = write_report(differential, folder)
    lines = (path.read_text("utf-8-sig").splitlines(keepends=True) for path in tables)
    return Page(page), *(list(csv.DictReader(each)) for each in lines)


@pytest.fixture
def count(add_seen):
    """Six neutrophils, three lymphocytes and a blast, with a nucleated red cell beside them."""
    details = Details(
        "Smear 1",
        target=100,
        wbc_per_nl=11,
        wbc_includes_nrbc=True,
        comments="Toxic granules.",
        refused=((Refusal.BLURRED, 3), (Refusal.THICK, 1)),
        gaps=(Gap(datetime.now().astimezone(), 1.5, "Too fast."),) * 2,
    )
    differential = Differential(details)
    differential.retype(add_seen(differential, range(0, 30, 5)), "neutrophil")
    *_, blast, deleted = add_seen(differential, [1, 6, 11, 16, 21])
    differential.retype([blast], "blast")
    differential.delete([deleted])
    differential.add_by_hand("nrbc")
    return differential


def test_the_page_holds_the_differential_and_how_it_came_about(count, tmp_path):
    page, _, _ = written(count, tmp_path)
    for expected in [
        "Neutrophils 6 60.0 26.2–87.8 6.00 43–72 6",
        "Lymphocytes 3 30.0 6.7–65.2 3.00 18–43 5",
        "Monocytes 0 0.0 0.0–30.8 0.00 4–12 ▼ low",
        "Blasts 1 10.0 0.3–44.5 1.00 ● present 0",
        "Total 10 10.00",
        "Nucleated red cells 1 10.0",
        "Short of the target: 10 of 100",
        "Adult (one published set)",
        "3 blurred, 1 too thick",
        "2 times, 3.0 s in all: Too fast.",
        "Toxic granules.",
        "Blasts (1) 10 ✓ Lymphocyte",
        "DRAFT",
        "For research use only",
    ]:
        assert expected in page.text
    assert "SIMULATED" not in page.text
    assert len(page.addresses) == 10
    assert all(address.startswith("data:image/jpeg") for address in page.addresses)


def test_the_tables_hold_the_same_figures_and_both_calls(count, tmp_path):
    _, rows, cells = written(count, tmp_path)
    figures = "row", "count", "per_100_white", "ci95_low", "absolute_1e9_per_l", "status"
    assert [rows[0][name] for name in figures] == [
        "neutrophil",
        "6",
        "60.0",
        "26.2378",
        "6.0",
        "draft",
    ]
    calls = [
        (c["row"], c["person_type"], c["machine_type"], c["area_px"] != "") for c in cells[-3:]
    ]
    assert calls == [
        ("blast", "blast", "lymphocyte", True),
        ("", "", "lymphocyte", True),
        ("nrbc", "nrbc", "", False),
    ]


def test_a_draft_tells_of_blasts_among_its_unsure_cells(count, seen_cells, tmp_path):
    view = seen_cells[1][1]
    for kind in CellType.BLAST, CellType.BLAST, CellType.MONOCYTE:
        count.add(replace(view, cell=replace(view.cell, cell_type=kind, unsure=True)))
    assert "The machine takes 2 of them for blasts." in written(count, tmp_path)[0].text
    count.retype([cell.id for cell in count.cells if cell.unsure], "monocyte")
    text = written(count, tmp_path)[0].text
    assert "Unsure before review 3" in text
    assert "wait for a person" not in text


def test_a_signed_simulated_count_says_both_everywhere(count, tmp_path):
    count.edit(simulated=True)
    count.sign("A. Person")
    page, rows, cells = written(count, tmp_path)
    assert f"SIMULATED SIGNED by A. Person {count.details.signature.at:%Y-%m-%d %H:%M}" in page.text
    assert "DRAFT" not in page.text
    assert {line["status"] for line in rows + cells} == {"SIMULATED signed"}


@pytest.mark.parametrize("text", [NAME, "=cmd|' /C calc'!A0", '"; } </style><script>{{ 7 }}'])
def test_whatever_people_type_stays_text(add_seen, tmp_path, text):
    conventions = Conventions(own_rows=(text,), reference_name=text)
    details = Details(text, conventions=conventions, comments=text, optics=text, profile=text)
    differential = Differential(details)
    differential.retype(add_seen(differential, [0]), text)
    differential.sign(text)
    page, rows, cells = written(differential, tmp_path)
    assert page.text.count(text) == 9
    assert not {"b", "script"} & set(page.tags)
    in_sheet = f"'{text}" if text.startswith("=") else text
    assert {rows[0]["slide"], rows[0]["comments"], cells[0]["person_type"]} == {in_sheet}
    assert len(list(tmp_path.iterdir())) == 3


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(), max_size=300))
def test_any_name_gives_a_file_name_that_any_system_takes(name):
    stem = report_name(Differential(Details(name)))
    assert not re.search(r'[<>:"/\\|?*.\s\x00-\x1f]', stem)
    assert stem[0].isdigit()
    assert len(stem.encode()) < 230


def test_a_file_name_keeps_the_letters_of_any_script():
    assert report_name(Differential(Details(f"{NAME} रक्त"))).endswith("_b-1-1-é-रक्त")


def test_a_count_of_nothing_and_a_count_by_hand_have_reports(tmp_path):
    differential = Differential(Details(by_hand=True))
    page, rows, cells = written(differential, tmp_path)
    assert "No white cell was counted" in page.text
    assert (rows[0]["per_100_white"], cells) == ("", [])
    differential.add_by_hand("monocyte")
    page, _, _ = written(differential, tmp_path)
    assert "Monocytes 1 100.0 2.5–100.0" in page.text
    assert not {"Machine", "Gallery", "refused"} & set(page.words)


def test_a_report_that_cannot_be_written_says_so(count, tmp_path):
    (tmp_path / "taken.html").mkdir()
    with pytest.raises(OSError, match=r"taken\.html: It cannot be written"):
        write_html(count, tmp_path / "taken.html")


def test_two_counts_of_one_name_and_second_keep_their_own_reports(tmp_path):
    second = datetime(2027, 1, 4, 9).astimezone()
    first, other = (
        Differential(Details("17", started=second.replace(microsecond=at))) for at in (1, 2)
    )
    paths = [write_report(each, tmp_path) for each in (first, other, first, other)]
    assert paths[:2] == paths[2:]
    assert len({*paths[0], *paths[1]}) == len([*tmp_path.iterdir()]) == 6
