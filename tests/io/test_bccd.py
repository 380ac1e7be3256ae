"""The samples come from a server of the test's own."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import imagecodecs
import numpy as np
import pytest

from napari_wbc.io import bccd

FIELD = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
FILE = bytes(imagecodecs.png_encode(FIELD))


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.body = [], FILE
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(bccd, "ADDRESS", f"http://127.0.0.1:{server.server_port}/images/")
        monkeypatch.setattr(bccd, "SHA256", {"a.png": hashlib.sha256(FILE).hexdigest()})
        monkeypatch.setattr(bccd, "CACHE", tmp_path / "cache")
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        yield server
        server.shutdown()
        thread.join()


def test_the_fields_are_fetched_once(server):
    for _ in range(2):
        np.testing.assert_array_equal(bccd.fields(), [FIELD])
    assert server.asked == ["/images/a.png"]


def test_another_file_than_the_published_one_is_not_kept(server):
    server.body = b"<html>Please sign in</html>"
    with pytest.raises(OSError, match=r"a\.png is not the published image"):
        bccd.fields()
    assert not list(bccd.CACHE.iterdir())


def test_offline_there_is_one_sentence(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError, match=r"^The BCCD fields could not be downloaded;[^.\n]*\.$"):
        bccd.fields()


def test_the_hashes_are_those_of_the_published_images(data):
    for name, pinned in bccd.SHA256.items():
        assert hashlib.sha256((data / "bccd/images" / name).read_bytes()).hexdigest() == pinned
