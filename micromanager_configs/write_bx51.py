"""Writes the BX51 configurations, since the format has no include.

After changing a table, run `python micromanager_configs/write_bx51.py`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from textwrap import wrap

OBJECTIVES = ("10x", "20x", "40x", "50x", "60x", "100x")


@dataclass(frozen=True)
class Camera:
    title: str
    library: str
    device: str
    note: str
    startup: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    title: str
    library: str
    xy: str
    focus: str
    baud: int


CAMERAS = {
    "amscope": Camera(
        "an AmScope or ToupTek camera",
        "AmScope",
        "AmScope",
        "It opens the first camera found, and switches the camera's own automatic exposure off.",
        {"PixelType": "RGB32", "ExposureAuto": "0"},
    ),
    "basler": Camera(
        "a Basler colour camera",
        "BaslerPylon",
        "BaslerCamera",
        "It needs Basler's pylon 7.1, not 7.2. The adapter opens the first camera found, in a"
        " colour mode. It has none for a sensor whose only one is BayerGB8: that starts grey, in"
        " Mono8, and needs a watched folder.",
    ),
    "flir": Camera(
        "a FLIR (Point Grey) colour camera",
        "SpinnakerC",
        "Blackfly S BFS-U3-32S4C",
        "It needs FLIR's Spinnaker SDK 4.3 or a later 4. Put your camera's model, as SpinView"
        " shows it, at the end of the line Device,Camera. Where the frames are raw Bayer, choose"
        " the pattern under Set-up.",
    ),
    "imaging_source": Camera(
        "a colour camera of The Imaging Source",
        "TIScam",
        "TIS_DCAM",
        "It opens the camera, and the video format, last chosen in Micro-Manager. Choose RGB32."
        " The camera's own automatic exposure is switched off, or it would ignore ours.",
        {"Exposure Auto": "Off"},
    ),
    "motic": Camera(
        "a Moticam",
        "MoticCamera",
        "MoticCam",
        "It needs Motic's driver. The adapter starts in its last pixel type, so that is set here.",
        {"PixelType": "32bitRGB"},
    ),
    "nikon": Camera(
        "a Nikon DS-Ri2",
        "NikonKsAdapter",
        "NikonKsCam",
        "It needs Nikon's driver, and DSCam.dll from Nikon's SDK in Micro-Manager's folder. It"
        " opens the first camera found.",
    ),
    "qimaging": Camera(
        "a QImaging colour camera, such as a MicroPublisher",
        "QCam",
        "QCamera",
        "It needs the QCam driver.",
        {"Color": "ON"},
    ),
    "usb_video": Camera(
        "any USB video camera",
        "OpenCVgrabber",
        "OpenCVgrabber",
        "It opens the first video camera, which on a laptop may be the built-in one. For more"
        " pixels, add a line such as ConfigGroup,System,Startup,Camera,Resolution,1920x1080."
        " Set the brightness with the lamp, and never set Exposure: the adapter takes 5 for 32 s.",
        {"PixelType": "32bitRGB"},
    ),
}
PRIOR = Stage("a Prior ProScan or OptiScan stage and focus", "Prior", "XYStage", "ZStage", 9600)
PORT = "COM3"


def configuration(camera: Camera, stage: Stage | None = None) -> str:
    paragraphs = [
        f"An Olympus BX51 with {camera.title}{f', and {stage.title}' if stage else ''}.",
        "UNTESTED ON HARDWARE. Check it with: napari-wbc doctor THIS_FILE",
        camera.note,
        *(
            [f"Replace every {PORT} with the controller's serial port, and switch it on first."]
            if stage
            else []
        ),
        "The turret is turned by hand: the device Objective only notes which one is in place."
        " Pixel sizes depend on the sensor and its adapter: give them under Set-up.",
        "Written by write_bx51.py. Make your changes in a copy.",
    ]
    devices = [
        f"Device,Camera,{camera.library},{camera.device}",
        "Device,Hub,DemoCamera,DHub",
        "Device,Objective,DemoCamera,DObjective",
    ]
    roles = ["Property,Core,Camera,Camera", "Property,Core,AutoShutter,0"]
    if stage:
        # The port comes first, to be open when the stage starts.
        devices = [
            f"Device,{PORT},SerialManager,{PORT}",
            *devices,
            f"Device,XY,{stage.library},{stage.xy}",
            f"Device,Z,{stage.library},{stage.focus}",
            f"Property,{PORT},BaudRate,{stage.baud}",
            f"Property,XY,Port,{PORT}",
            f"Property,Z,Port,{PORT}",
        ]
        roles += ["Property,Core,XYStage,XY", "Property,Core,Focus,Z"]
    sections = [
        [f"# {line}" for paragraph in paragraphs for line in wrap(paragraph, 98)],
        [
            "Property,Core,Initialize,0",
            *devices,
            "Parent,Objective,Hub",
            "Property,Core,Initialize,1",
        ],
        roles,
        [f"Label,Objective,{position},{name}" for position, name in enumerate(OBJECTIVES)],
        [
            *(f"ConfigGroup,System,Startup,Camera,{p},{v}" for p, v in camera.startup.items()),
            f"ConfigGroup,System,Startup,Objective,Label,{OBJECTIVES[-1]}",
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def configurations() -> dict[str, str]:
    manual = {f"bx51_{name}.cfg": configuration(camera) for name, camera in CAMERAS.items()}
    return manual | {"bx51_basler_prior_stage.cfg": configuration(CAMERAS["basler"], PRIOR)}


if __name__ == "__main__":
    for file_name, text in configurations().items():
        Path(__file__).with_name(file_name).write_text(text, encoding="ascii", newline="\n")
