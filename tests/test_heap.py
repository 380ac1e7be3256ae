import gc
import platform
import weakref
from concurrent.futures import Future

import psutil
import pytest

from napari_wbc import heap
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import DEMO, SMEAR


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other systems do it themselves")
def test_memory_freed_between_blocks_in_use_goes_back_to_the_system():
    blocks = [b"x" * (100_000 + size % 2) for size in range(2000)]
    _kept, blocks = blocks[::10], None
    before = psutil.Process().memory_info().rss
    heap.trim()
    assert before - psutil.Process().memory_info().rss > 100e6


def test_a_core_and_its_buffer_are_freed_as_soon_as_another_source_is_open():
    session, cores, freed = Session(SMEAR), [], Future()
    gc.disable()
    try:
        session.open(SMEAR)
        session.adjust(lambda microscope: cores.append(weakref.ref(microscope.core)))
        session.open(DEMO)
        session.adjust(lambda _: freed.set_result(cores[0]() is None))
        assert freed.result(60)
    finally:
        gc.enable()
        session.close()
