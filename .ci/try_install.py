"""Install the last commit as users do, in clean environments, and use it there.

Each option takes several values, and every combination is tried. It needs git and uv.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]

INSTALLERS = {
    "uv": "uv pip install --quiet --python {python}",
    "uv-lowest": "uv pip install --quiet --python {python} --resolution lowest-direct",
    "pip": "{python} -m pip install --quiet --no-compile",
}

# Nothing of the caller's own environment may stand in for what the installation lacks.
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "QT_API", "VIRTUAL_ENV")
}


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, env=CLEAN, check=True)


def requirement(scratch, source, extra):
    if source == "git":
        address = f"git+{(scratch / 'clone').as_uri()}"
    else:
        if not (scratch / "dist").exists():
            run("uv", "build", "--quiet", "clone", "--out-dir", "dist", cwd=scratch)
        address = next((scratch / "dist").glob("*.whl")).as_uri()
    return f"napari-wbc{'' if extra == 'none' else f'[{extra}]'} @ {address}"


def add_test_tools(python, clone, pins):
    """Without moving any version that is on trial."""
    pins.write_bytes(subprocess.check_output(["uv", "pip", "freeze", "-q", "--python", python]))
    install = ["uv", "pip", "install", "--quiet", "--python", python]
    run(*install, "--constraints", pins.as_uri(), "--group", "dev", cwd=clone)


def try_one(scratch, version, installer, source, extra, tests):
    clone = scratch / "clone"
    with tempfile.TemporaryDirectory(prefix="Zoë's PC ", dir=scratch) as name:
        folder = Path(name)
        python = folder / ("env/Scripts/python.exe" if os.name == "nt" else "env/bin/python")
        seed = ["--seed"] if installer == "pip" else []
        run("uv", "venv", "--quiet", "--no-project", *seed, "--python", version, "env", cwd=folder)
        install = [word.format(python=python) for word in INSTALLERS[installer].split()]
        if installer == "uv-lowest":  # Only a project's file makes its dependencies direct ones.
            install += ["--requirements", clone / "pyproject.toml"]
        run(*install, requirement(scratch, source, extra), cwd=folder)
        (folder / "work").mkdir()
        run(python, clone / "tests/installation/first_use.py", cwd=folder / "work")
        if tests is not None:
            add_test_tools(python, clone, folder / "installed.txt")
            run(python, "-m", "pytest", *tests, cwd=clone)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="versions or paths")
    parser.add_argument("--installer", nargs="+", default=["uv"], choices=INSTALLERS)
    parser.add_argument("--source", nargs="+", default=["wheel"], choices=["wheel", "git"])
    parser.add_argument(
        "--extra", nargs="+", default=["none"], choices=["none", "pyqt6", "pyside6"]
    )
    parser.add_argument("--pytest", nargs=argparse.REMAINDER, help="then test, with what follows")
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        run("git", "clone", "--quiet", CHECKOUT, "clone", cwd=scratch)
        for case in itertools.product(
            options.python, options.installer, options.source, options.extra
        ):
            try:
                try_one(Path(scratch), *case, options.pytest)
                print("passed:", *case, flush=True)
            except subprocess.CalledProcessError as error:
                print("FAILED:", *case, f"({error})", flush=True)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
