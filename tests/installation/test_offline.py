"""Nothing leaves the machine. Python's audit hooks would miss a compiled library, so: strace."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FIRST_USE = Path(__file__).with_name("first_use.py")

# With no network of its own, a fault is seen but reaches no one.
ISOLATED = ["unshare", "--map-root-user", "--net"]
TRACED = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,listen,sendto,sendmsg,sendmmsg"]

# Libraries keep quiet where they find such variables as CI, which no user has.
USERS_VARIABLES = ("PATH", "DISPLAY", "LANG", "QT_API")


def can_trace():
    return all(map(shutil.which, ("unshare", "strace"))) and not subprocess.call(
        [*ISOLATED, *TRACED, "true"], stderr=subprocess.DEVNULL
    )


pytestmark = pytest.mark.skipif(not can_trace(), reason="Needs strace and a network namespace")


def network_calls(folder, *arguments):
    """Run Python as a new user. Gives what it printed, and what it or any child asked of IP."""
    environment = {name: os.environ[name] for name in USERS_VARIABLES if name in os.environ}
    environment["HOME"] = str(folder)
    environment["XAUTHORITY"] = os.environ.get("XAUTHORITY", str(Path.home() / ".Xauthority"))
    command = [*ISOLATED, *TRACED, "-yy", "-s0", "-o", "trace", sys.executable, *arguments]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    lines = (folder / "trace").read_text("utf-8").splitlines()
    return run.stdout, [line for line in lines if any(map(line.count, ("AF_INET", "<TCP", "<UDP")))]


def test_the_trace_sees_a_child_that_connects(tmp_path):
    child = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    _, (call,) = network_calls(tmp_path, "-c", parent)
    assert "htons(9)" in call


def test_a_demo_a_count_a_report_and_a_batch_ask_nothing_of_the_network(tmp_path):
    printed, calls = network_calls(tmp_path, FIRST_USE)
    assert "The demo counts live" in printed
    assert calls == []
