"""Batches in real processes, which are killed."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from typer.testing import CliRunner

from napari_wbc.cli.app import app
from napari_wbc.simulator import Slide
from napari_wbc.workflows.batch import Batch, Settings, find_inputs
from napari_wbc.workflows.batch.cluster import Cluster
from napari_wbc.workflows.batch.workers import LocalWorkers

FIELDS = 40

# Workers cannot import a test, so they are given this as a module.
POISON = """
import os
from napari_wbc.workflows.batch import Settings

class Poisoned(Settings):
    def examine(self, frame):
        if frame.rgb.max() == 1:
            os._exit(9)
        return super().examine(frame)
"""


@dataclass
class Archive:
    folder: Path
    expected: dict


def contents(out):
    return {p.relative_to(out): p.read_bytes() for p in Path(out).rglob("*") if p.is_file()}


def done(out):
    return len(list(Path(out).glob("*.geojson")))


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Some fields, and what an undisturbed run in this process makes of them."""
    folder, out = tmp_path_factory.mktemp("fields"), tmp_path_factory.mktemp("expected")
    slide = Slide(seed=0)
    rgb = slide.render(slide.white_cells_near((0, 0), 300)[0].position_um, (300, 400), 0.15)
    for index in range(FIELDS):
        Image.fromarray(np.roll(rgb, index, axis=1)).save(folder / f"{index}.jpg", quality=90)
    list(Batch(find_inputs([folder]), out, Settings()).run())
    assert done(out) == FIELDS
    return Archive(folder, contents(out))


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("modules")).joinpath("poison.py").write_text(POISON)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


@pytest.fixture(scope="module")
def cluster(modules, tmp_path_factory):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    settings = {
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
        "distributed.scheduler.allowed-failures": 0,
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=100,
        ) as cluster,
    ):
        yield cluster


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_killed_halfway_and_restarted_the_batch_gives_the_same_output(archive, tmp_path):
    arguments = ["segment", str(archive.folder), "--out", str(tmp_path)]
    script = "from napari_wbc.cli.app import app; app()"
    command = [sys.executable, "-c", script, *arguments, "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        until(lambda: done(tmp_path) >= FIELDS // 3)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    until(lambda: not any(map(is_alive, workers)))
    assert len(workers) >= 2
    assert done(tmp_path) < FIELDS

    result = CliRunner().invoke(app, [*arguments, "--workers", "1"], catch_exceptions=False)
    assert "of them in an earlier run" in result.stdout
    assert contents(tmp_path) == archive.expected
    assert not [path for path in (tmp_path / ".napari-wbc").iterdir() if path.is_dir()]


def test_a_cluster_that_loses_a_worker_gives_the_same_output(archive, cluster, tmp_path):
    with Cluster(cluster.scheduler_address) as executor:
        victim = psutil.Process(executor.submit(os.getpid).result())
        outcomes = Batch(find_inputs([archive.folder]), tmp_path, Settings()).run(executor)
        first = next(outcomes)
        victim.kill()
        assert done(tmp_path) < FIELDS
        assert [outcome.error for outcome in (first, *outcomes)] == [None] * FIELDS
    assert contents(tmp_path) == archive.expected


def test_the_command_works_on_a_cluster(archive, cluster, tmp_path):
    arguments = [str(archive.folder / "0.jpg"), "--scheduler", cluster.scheduler_address]
    result = CliRunner().invoke(app, ["segment", *arguments, "--out", str(tmp_path)])
    assert result.exit_code == 0
    assert (tmp_path / "0.ome.tif").read_bytes() == archive.expected[Path("0.ome.tif")]


@pytest.mark.parametrize("where", ["here", "cluster"])
def test_a_file_that_crashes_its_worker_is_named_and_passed_over(
    where, archive, modules, request, tmp_path
):
    from poison import Poisoned

    (folder := tmp_path / "in").mkdir()
    Image.new("RGB", (8, 8), (1, 1, 1)).save(folder / "0.png")
    shutil.copy(archive.folder / "1.jpg", folder)
    address = where == "cluster" and request.getfixturevalue("cluster").scheduler_address
    with Cluster(address) if address else LocalWorkers(2) as executor:
        outcomes = list(Batch(find_inputs([folder]), tmp_path / "out", Poisoned()).run(executor))
    (error,) = filter(None, (outcome.error for outcome in outcomes))
    assert error.startswith(f"{folder / '0.png'}: It crashes the worker")
    assert (tmp_path / "out/1.ome.tif").read_bytes() == archive.expected[Path("1.ome.tif")]
    assert not list(tmp_path.glob("out/**/0.*/"))


def test_without_dask_the_command_says_what_to_install(archive, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    arguments = [str(archive.folder), "--out", str(tmp_path), "--scheduler", "127.0.0.1:0"]
    result = CliRunner().invoke(app, ["segment", *arguments])
    assert result.exit_code == 1
    assert result.stderr == 'A cluster needs Dask; install "napari-wbc[dask]".\n'
