"""The demo without its window: the time to 100 cells, and what a still slide costs.

python benchmarks/demo.py [--cells 100]
"""

import argparse
import os
import tempfile
import time

from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import SMEAR

STILL_S = 8


def share_of_a_core(meanwhile=lambda: None) -> float:
    start_s, cpu_s = time.perf_counter(), time.process_time()
    while time.perf_counter() - start_s < STILL_S:
        meanwhile()
        time.sleep(0.03)
    return (time.process_time() - cpu_s) / (time.perf_counter() - start_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100)
    cells = parser.parse_args().cells
    session = Session(SMEAR)
    session.failed.connect(lambda sentence: print(sentence))
    session.bench.start("demo", cells).result()
    differential, start_s = session.bench.count.differential, time.perf_counter()
    session.set_live(True)
    while not differential.complete:
        time.sleep(0.1)
    took_s = time.perf_counter() - start_s
    print(f"{cells} cells in {took_s:.0f} s, gaps: {len(differential.details.gaps)}")

    session.bench.extend()
    session.simulate(lambda simulation: simulation.set_roaming(False))
    time.sleep(1)
    counting = share_of_a_core()
    session.close()
    with SMEAR.open() as microscope:
        microscope.simulation.set_roaming(False)
        microscope.start_live()
        camera = share_of_a_core(microscope.newest_frame)
    print(f"A still slide, counting: {counting - camera:.0%} of a core beyond the camera's")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        main()
