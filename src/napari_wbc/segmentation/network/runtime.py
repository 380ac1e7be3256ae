"""The networks that ship with the package, in ONNX Runtime."""

import os
from functools import cache
from pathlib import Path

# ONNX Runtime reads this as it loads. Otherwise it stores an id for the computer and reports to
# Microsoft, which `disable_telemetry_events` comes too late to stop.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

WEIGHTS = Path(__file__).with_name("weights")


@cache
def session(name: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A crop is too small to share out, and idle threads would spin on the camera's core.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession((WEIGHTS / name).read_bytes(), options)
