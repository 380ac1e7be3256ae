"""The manual's links lead somewhere, and its examples run as they are printed."""

import csv
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
import tifffile
import typer
from PIL import Image
from typer.testing import CliRunner

import napari_wbc as wbc
from napari_wbc.cli.app import app
from napari_wbc.io import profiles
from napari_wbc.io.record import Record
from napari_wbc.microscope import DEMO_CAMERA
from napari_wbc.simulator import Slide

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
COMMANDS = typer.main.get_command(app).commands
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
SCHEDULER = "tcp://SCHEDULER:8786"
FIELD = {"shape": (500, 600), "pixel_size_um": 0.11}


def text(page):
    return PAGES[page].read_text("utf-8")


def python_blocks(page):
    return [code for language, code in BLOCK.findall(text(page)) if language == "python"]


def command_lines(page):
    """Those in code blocks, and those in the prose that are more than a command's name."""
    lines = [line.strip() for _, code in BLOCK.findall(text(page)) for line in code.splitlines()]
    spans = re.findall(r"`([^`]+)`", BLOCK.sub("", text(page)))
    lines += [span for span in spans if span.removeprefix("napari-wbc ") not in COMMANDS]
    found = (re.fullmatch(r"(?:uv run (?:--extra \w+ )?)?(napari-wbc(?: .*)?)", s) for s in lines)
    return [match[1] for match in found if match]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """The files that the examples name, and the true types of the cells in `smear-17`."""
    folder, slide = tmp_path_factory.mktemp("manual"), Slide(seed=1)
    for name in ("smear-17", "my-smears/images", "my-smears/masks", "results"):
        (folder / name).mkdir(parents=True)
    lone = (
        cell
        for cell in slide.white_cells_near((0, 0), 600)
        if len(slide.truth(cell.position_um, **FIELD).cells) == 1
    )
    cells = [next(lone) for _ in range(3)]
    table = ["image,split,cell_type"]
    for number, cell in enumerate([*cells, cells[0]]):  # The first is photographed twice.
        place = cell.position_um[0] + 2 * number, cell.position_um[1]
        rgb, truth = slide.render(place, **FIELD), slide.truth(place, **FIELD)
        mask = (2 * (truth.nucleus > 0) + (truth.cytoplasm > 0)).astype("uint8")
        for name, pixels in (
            ("smear-17", rgb),
            ("my-smears/images", rgb),
            ("my-smears/masks", mask),
        ):
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
        table.append(f"{number}.png,val,{cell.cell_type}")
    (folder / "my-smears/images.csv").write_text("\n".join(table))
    shutil.copytree(folder / "smear-17", folder / "fields")
    tifffile.imwrite(folder / "field.tif", rgb)
    wbc.export(folder / "results/field.ome.tif", rgb, wbc.segment(rgb))
    with Record.create(differential := wbc.Differential(), folder) as record:
        wbc.count(wbc.read_frames(folder / "smear-17"), into=differential)
    record.path.rename(folder / "smear-17.sqlite")
    return folder, [cell.cell_type for cell in cells]


@pytest.fixture
def true_types(drawn, tmp_path, monkeypatch):
    """Works in a fresh copy of those files."""
    monkeypatch.chdir(shutil.copytree(drawn[0], tmp_path / "work"))
    return drawn[1]


def run_python(page):
    """A page's examples go on from each other. Whoever is asked accepts the machine's call."""
    names = {"input": lambda _: ""}
    for code in python_blocks(page):
        exec(compile(code, page, "exec"), names)
    return names


# What each page's examples must come to. A page with examples and no entry here fails.
OUTCOMES = {
    "README.md": lambda n: len(n["result"].cells) == 1 and len(n["differential"].cells) == 3,
    "evaluate.md": lambda n: n["result"].dice("nucleus").value > 0.9,
    "formats.md": lambda n: n["nucleus"].max() == n["cytoplasm"].max() == 1 < n["rbc"].max(),
    "microscope.md": lambda n: n["scan"].differential.white_count == 10,
    "papers.md": lambda n: len(n["result"].cells) == 1,
    "simulator.md": lambda n: n["truth"].cells and n["heaped"].mean() < n["bare"].mean(),
}


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p) and p != "python.md"])
def test_a_page_s_python_examples_run(page, true_types):
    assert OUTCOMES[page](run_python(page))


def test_the_python_page_goes_from_a_field_to_a_signed_report(true_types):
    names = run_python("python.md")
    assert [cell.cell_type for cell in names["same_cells"]] == true_types[:1]
    for name in ("differential", "reviewed", "in_session"):
        assert [cell.cell_type for cell in names[name].cells] == true_types
    assert len(list(Path().glob("out.*"))) == 4
    assert "A. Person" in next(Path("reports").glob("*.html")).read_text("utf-8")
    assert len(profiles.load("Ward 7").examples) == 3
    assert len(list(Path("results").glob("?.geojson"))) == 4


@pytest.fixture
def scheduler(tmp_path):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    here = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **here) as cluster,
    ):
        yield cluster.scheduler_address


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in command_lines(page)}))
def test_a_command_line_runs(line, true_types, request, monkeypatch):
    if SCHEDULER in line:
        line = line.replace(SCHEDULER, request.getfixturevalue("scheduler"))
    words, launched = shlex.split(line, comments=True)[1:], []
    command = words[0] if words else "--config"
    if command == "--config":  # tests/gui/test_application.py goes on from `launch`.
        monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
        monkeypatch.setattr("napari_wbc.gui.launch", launched.append)
    result = CliRunner().invoke(app, words, catch_exceptions=False)

    if command == "doctor":
        # A real camera is not there, and the simulator's rate depends on the machine's load.
        assert f"Checking {'bx51' if 'bx51' in line else 'Simulated'}" in result.stdout
        failed = re.findall(r"FAILED (\w+)", result.stdout)
        assert failed == ["Configuration"] if "bx51" in line else set(failed) <= {"Rate"}
        return
    assert result.exit_code == 0, result.output
    out = Path(words[words.index("--out") + 1]) if "--out" in words else None
    if command == "--config":
        assert launched == [DEMO_CAMERA if words else None]
    elif command == "segment":
        assert {row["white_cells"] for row in rows(out / "summary.csv")} == {"1"}
    elif command in ("count", "report") and out:
        cells = rows(next(out.glob("*_cells.csv")))
        assert Counter(cell["machine_type"] for cell in cells) == Counter(true_types)
    elif command == "evaluate":
        assert len(rows(out / "evaluation.csv")) == 4
    else:
        assert command == "--version" and result.stdout.startswith("napari-wbc ")


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_manual_names_each_command_and_option_and_no_other():
    pages = "".join(map(text, ("command-line.md", "evaluate.md", "microscope.md")))
    pages = re.sub(r"^dask .*", "", pages, flags=re.MULTILINE)
    commands = (typer.main.get_command(app), *COMMANDS.values())
    options = {name for c in commands for p in c.params for name in p.opts if name[:2] == "--"}
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", pages)) == options
    assert set(re.findall(r"`napari-wbc (\w+)`", "".join(map(text, PAGES)))) == set(COMMANDS)


def test_the_python_page_names_all_that_the_package_offers_to_call():
    table = re.findall(r"^\| `([a-z_]+)\(", text("python.md").split("\n## ")[0], re.MULTILINE)
    assert sorted(table) == [name for name in sorted(wbc.__all__) if name.islower()]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_opens_with_a_small_animation():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", text("README.md").split("## Manual")[1])
    assert {"README.md", *listed} == set(PAGES)
    path = ROOT / re.search(r"\]\((.*?)\)", text("README.md"))[1]
    with Image.open(path) as animation:
        assert animation.n_frames > 20
    assert path.stat().st_size < 2_000_000
