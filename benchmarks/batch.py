"""A batch of camera-sized JPEGs, against the rate at which the cores can do the bare work.

The bare work is to decode, segment and write in a plain loop, in warm processes that wait for
nobody. The batch is the whole command, start-up included. The machine must be idle.

NAPARI_WBC_DATA=... uv run python benchmarks/batch.py
"""

import argparse
import filecmp
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil
from frames import tiled_frames
from PIL import Image

import napari_wbc as wbc
from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.writing import SUFFIXES, write_fields
from napari_wbc.workflows.batch.settings import DEFAULT_FORMATS
from napari_wbc.workflows.batch.workers import ONE_THREAD, prepare_worker

CORES = cv2.getNumberOfCPUs()
SCENES = 20
COMMAND = [sys.executable, "-c", "from napari_wbc.cli.app import app; app()", "segment"]


def make_archive(folder: Path, count: int) -> None:
    folder.mkdir()
    scenes = tiled_frames(Path(os.environ["NAPARI_WBC_DATA"]), min(count, SCENES))
    for index in range(count):
        rgb = np.roll(scenes[index % SCENES].rgb, index // SCENES, axis=1)
        Image.fromarray(rgb).save(folder / f"{index}.jpg", quality=90)


def bare_work(paths: list[Path], out: Path) -> np.ndarray:
    """Seconds spent in decoding, segmenting and writing."""
    spent = np.zeros(3)
    for path in paths:
        times = [time.perf_counter()]
        rgb = wbc.read_image(path)
        times.append(time.perf_counter())
        field = SegmentedField(rgb, wbc.segment(rgb))
        times.append(time.perf_counter())
        names = {kind: out / (path.stem + SUFFIXES[kind][0]) for kind in DEFAULT_FORMATS}
        write_fields([field], names, lambda kind, _, names=names: names[kind], path.name, path)
        spent += np.diff([*times, time.perf_counter()])
    return spent


def bare_share(paths: list[Path], out: Path) -> np.ndarray:
    prepare_worker()
    bare_work(paths[:2], out)
    return bare_work(paths, out)


def done(out: Path) -> int:
    return len(list(out.glob("*.geojson")))


def run(
    folder: Path, out: Path, *options: str, halfway: Callable[[psutil.Popen], object] | None = None
) -> tuple[float, list[float]]:
    """The seconds that the command takes, and its processes' memory in MB twice a second."""
    start, memory_mb, count = time.perf_counter(), [], len(list(folder.iterdir()))
    process = psutil.Popen([*COMMAND, folder, "--out", out, *options], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired, psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            memory_mb.append(sum(each.memory_info().rss for each in family) / 1e6)
            process.wait(0.5)
        if process.poll() is not None:
            return time.perf_counter() - start, memory_mb
        if halfway and done(out) >= count / 2:
            halfway(process)
            halfway = None


def compared(out: Path, expected: Path) -> str:
    names, wanted = (
        {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
        for folder in (out, expected)
    )
    same, _, _ = filecmp.cmpfiles(out, expected, names & wanted, shallow=False)
    return f"{len(same)} of {len(names | wanted)} files are the same, byte for byte"


def on_a_cluster(folder: Path, out: Path) -> float:
    from distributed import LocalCluster

    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=CORES, threads_per_worker=1, **where) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)
        address = cluster.scheduler_address
        return run(folder, out, "--scheduler", address, halfway=lambda _: victim.kill())[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=1000)
    parser.add_argument("--rate-only", action="store_true", help="kill nothing")
    options = parser.parse_args()
    count = options.fields
    with tempfile.TemporaryDirectory() as scratch:
        folder, bare, whole, killed, dask = (
            Path(scratch, name) for name in ("fields", "bare", "whole", "killed", "dask")
        )
        make_archive(folder, count)
        bare.mkdir()
        paths = sorted(folder.iterdir())
        os.environ.update(ONE_THREAD)
        with multiprocessing.get_context("spawn").Pool(CORES) as pool:
            spent = sum(pool.starmap(bare_share, [(paths[i::CORES], bare) for i in range(CORES)]))
        for name in ONE_THREAD:
            del os.environ[name]
        bare_rate = count * CORES / spent.sum()
        steps = "decode {:.1f} ms, segment {:.1f}, write {:.1f}".format(*1000 * spent / count)
        print(f"Bare, on {CORES} cores: {bare_rate:.1f} fields/s ({steps})")

        seconds, memory_mb = run(folder, whole)
        rate, size_mb = done(whole) / seconds, sum(p.stat().st_size for p in whole.iterdir()) / 1e6
        print(f"Batch: {done(whole)} in {seconds:.1f} s, {rate:.1f}/s, {rate / bare_rate:.0%}")
        quarters = [f"{max(part, default=0):.0f}" for part in np.array_split(memory_mb, 4)]
        print(f"Most memory in each quarter, MB: {', '.join(quarters)}")
        print(f"Results: {size_mb / count:.2f} MB a field")
        print(f"Again, with nothing left to do: {run(folder, whole)[0]:.1f} s")
        if options.rate_only:
            return
        run(folder, killed, halfway=psutil.Popen.kill)
        print(f"Killed after {done(killed)}", end=" ")
        run(folder, killed)
        print(f"and restarted: {compared(killed, whole)}")
        seconds = on_a_cluster(folder, dask)
        print(f"On Dask, losing a worker: {seconds:.1f} s; {compared(dask, whole)}")


if __name__ == "__main__":
    main()
