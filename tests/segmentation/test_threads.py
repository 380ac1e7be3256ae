import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from napari_wbc.segmentation.threads import in_background, in_parallel


@pytest.fixture(params=[1, 2, 8])
def cores(request):
    before = cv2.getNumThreads()
    cv2.setNumThreads(request.param)
    yield request.param
    cv2.setNumThreads(before)


def table(size):
    return in_parallel(lambda a: in_parallel(lambda b: a * b, range(4)), range(size))


@pytest.mark.usefixtures("cores")
def test_jobs_that_start_jobs_come_back_in_order_to_each_caller():
    with ThreadPoolExecutor(3) as callers:
        for size, result in zip((0, 1, 2000), callers.map(table, (0, 1, 2000)), strict=True):
            assert result == [[a * b for b in range(4)] for a in range(size)]


@pytest.mark.usefixtures("cores")
def test_a_job_s_error_reaches_its_caller_and_no_other():
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda n: 1 / (n % 5), range(1, 20))
    assert table(2) == [[0, 0, 0, 0], [0, 1, 2, 3]]


def test_jobs_run_side_by_side_on_no_more_threads_than_cores(cores):
    allowed = min(cores, 4)
    together = threading.Barrier(allowed, timeout=30)

    def job(_):
        together.wait()
        return threading.get_ident()

    with ThreadPoolExecutor(1) as new_caller:
        assert len(set(new_caller.submit(in_parallel, job, range(12)).result())) == allowed


@pytest.mark.parametrize("cores", [2, 8], indirect=True)
@pytest.mark.usefixtures("cores")
def test_a_job_that_waits_for_a_sibling_is_refused_every_time_and_never_hangs():
    for _ in range(50):
        sibling = in_background(lambda: table(3))
        with pytest.raises(RuntimeError, match="whoever started"):
            in_background(sibling)()
        assert sibling()[2] == [0, 2, 4, 6]


def test_helpers_leave_by_themselves():
    table(8)
    for helper in [thread for thread in threading.enumerate() if thread.name == "segmentation"]:
        helper.join(30)
        assert not helper.is_alive()


@pytest.mark.usefixtures("cores")
def test_a_caller_never_does_another_s_work():
    def threads_used(_):
        def job(_):
            time.sleep(0.001)
            return threading.current_thread()

        return threading.current_thread(), set(in_parallel(job, range(100)))

    with ThreadPoolExecutor(2) as callers:
        (first, first_used), (second, second_used) = callers.map(threads_used, range(2))
    assert first is not second
    assert not first_used & second_used


SLEEPERS = """
import os, pathlib, time, numpy as np, scipy.linalg
blas = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
import napari_wbc as wbc
from napari_wbc.simulator import Slide

def times_run():
    time.sleep(0.5)
    return [pathlib.Path(f"/proc/self/task/{id}/schedstat").read_text() for id in blas]

rgb = Slide(0, blood="leukemia").render((0, 0), (700, 900), 0.15)
round_field = rgb * (np.hypot(*np.ogrid[-350:350, -450:450]) < 400)[..., None]
before = times_run()
for method in ("refined", "kmeans"):
    assert wbc.segment(rgb, method=method).cells
    assert wbc.segment(round_field, method=method).cells
assert times_run() == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_our_methods_leave_blas_s_threads_asleep_which_would_spin_on_the_other_cores():
    subprocess.run([sys.executable, "-c", SLEEPERS], check=True)
