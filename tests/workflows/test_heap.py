import platform

import psutil
import pytest

from napari_wbc.workflows import heap


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other systems do it themselves")
def test_memory_freed_between_blocks_in_use_goes_back_to_the_system():
    blocks = [b"x" * (100_000 + size % 2) for size in range(2000)]
    _kept, blocks = blocks[::10], None
    before = psutil.Process().memory_info().rss
    heap.trim()
    assert before - psutil.Process().memory_info().rss > 100e6
