"""The checks that are safe here, and the child process for those that may crash or hang."""

import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_wbc.io import image_files
from napari_wbc.io.storage.values import from_plain
from napari_wbc.microscope import configs
from napari_wbc.workflows.doctor.findings import FINISHED, Finding, Verdict
from napari_wbc.workflows.sources import Configuration, Watched

_REPLUG = (
    "Close every other program that uses the devices, switch them off and on, and install the"
    " maker's 64-bit driver. Then open the same file in Micro-Manager itself."
)


def examine(source: Configuration | Watched, time_limit_s: float) -> Iterator[Finding]:
    """It moves nothing, and changes no setting."""
    if isinstance(source, Watched):
        yield _watched(source.folder)
    else:
        yield _micro_manager()
        yield from _in_child(source, time_limit_s)


def _watched(folder: Path) -> Finding:
    try:
        count = len(image_files(folder))
    except OSError as error:
        fix = "Connect its drive, or choose the folder again under Source."
        return Finding("Watched folder", Verdict.FAILED, str(error), fix)
    return Finding("Watched folder", Verdict.OK, f"{folder} can be read; images in it: {count}.")


def _micro_manager() -> Finding:
    """Never a failure by itself, since the demo needs none: loading fails if one is needed."""
    installs, wanted = configs.installs(), configs.DEVICE_INTERFACE
    if usable := [install for install in installs if install.div_compatible]:
        text = f"{usable[0].path} has device interface {wanted}, as needed."
        return Finding("Micro-Manager", Verdict.OK, text)
    found = "; ".join(
        f"{install.path} has device interface {install.device_interface}"
        if install.device_interface
        else f"{install.path} holds no adapter that loads"
        for install in installs
    )
    text = f"{found or 'None was found'}, and a real camera needs one with interface {wanted}."
    return Finding("Micro-Manager", Verdict.NOTE, text, _how_to_install())


def _how_to_install() -> str:
    wanted = f"device interface {configs.DEVICE_INTERFACE}"
    system = sys.platform
    if system == "darwin" and platform.machine() == "arm64":
        return (
            "Micro-Manager has no camera adapters to download for Apple silicon; run the camera"
            " from its own program, and choose Source > Watched folder."
        )
    if system == "linux":
        return (
            f"Build Micro-Manager's adapters with {wanted}, and name their folder with:"
            " export MICROMANAGER_PATH=/usr/local/lib/micro-manager"
        )
    elsewhere = (
        r'setx MICROMANAGER_PATH "D:\Micro-Manager-2.0" (then open a new window)'
        if system == "win32"
        else "export MICROMANAGER_PATH=/path/to/Micro-Manager"
    )
    return (
        f'Run "mmcore install -r {configs.NIGHTLY}", or install a 64-bit nightly build with'
        f" {wanted} from micro-manager.org. If you have one in an unusual folder, name it with:"
        f" {elsewhere}"
    )


def _in_child(source: Configuration, time_limit_s: float) -> list[Finding]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # A file, since adapters print whatever they like.
        log = Path(scratch, "findings.jsonl")
        log.touch()
        paths = [log, source.path, *([source.folder] if source.folder else [])]
        command = [sys.executable, "-P", "-m", f"{__package__}.checks", *map(str, paths)]
        quiet = subprocess.DEVNULL
        try:
            run = subprocess.run(
                command, stdin=quiet, stdout=quiet, stderr=quiet, timeout=time_limit_s
            )
            # Windows's codes, such as 0xC0000005, are known in hexadecimal.
            code = f"0x{run.returncode:X}" if run.returncode > 255 else run.returncode
            failed, ending = bool(run.returncode), f"It crashed (exit code {code})"
        except subprocess.TimeoutExpired:
            failed, ending = True, f"It did not finish within {time_limit_s:g} s"
        lines = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
    findings = [from_plain(Finding, line) for line in lines if isinstance(line, dict)]
    if failed or FINISHED not in lines:
        doing = next((line for line in reversed(lines) if isinstance(line, str)), "starting")
        findings.append(Finding("Devices", Verdict.FAILED, f"{ending} while {doing}.", _REPLUG))
    return findings
