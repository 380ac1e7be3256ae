import threading


def assert_no_more_than(threads):
    """A record's writer and segmentation's helpers end a moment after they are told to."""
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
    assert set(threading.enumerate()) <= threads
