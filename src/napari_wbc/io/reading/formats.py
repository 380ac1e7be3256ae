"""Telling a file's format, by its first bytes or by its name's ending."""

import re
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".webp"}
    | {".heic", ".heif", ".hif"}
    | {".btf", ".svs", ".tif", ".tiff"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm", ".wmv"}
    | {".m2t", ".m2ts", ".mod", ".mpeg", ".mpg", ".mts", ".ts", ".vob"}
)
RAW_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}
)
"""What a camera saves beside its JPEG of the same picture."""
FOREIGN_SUFFIXES = RAW_SUFFIXES | frozenset(
    {".avif", ".dcm", ".emf", ".j2k", ".jp2", ".jxl", ".jxr", ".ppm", ".psd", ".tga"}
    | {".czi", ".ets", ".ims", ".lif", ".nd2", ".oib", ".oif", ".oir", ".vsi", ".zvi"}
    | {".isyntax", ".kfb", ".mrxs", ".vms"}
    | {".flv", ".mxf", ".ogv"}
)
"""Formats that may hold fields. We cannot read them, but must not hide them."""

TIFF, HEIC, VIDEO = "TIFF", "HEIC", "video"
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "GIF")
READABLE_FORMATS = (TIFF, HEIC, VIDEO, *PILLOW_FORMATS)

# The first that matches counts.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "CR2": rb"II\*\0.{4}CR\x02",
    TIFF: rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb".{4}ftyp(.{4}){0,6}avi[fs]",
    "CR3": rb".{4}ftypcrx ",
    HEIC: rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    VIDEO: rb".{4}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3|\0\0\x01\xba",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "JPEG XR": rb"II\xbc",
    "CZI": rb"ZISRAWFILE",
    "ND2": rb"\xda\xce\xbe\x0a",
    "OIR": rb"OLYMPUSRAWFORMAT",
    "DICOM": rb".{128}DICM",
    "PSD": rb"8BPS",
    "PPM": rb"P[36]\s+[\d#]",
    "PDF": rb"%PDF-",
    "ZIP": rb"PK\x03\x04",
}
_SIGNATURE_BYTES = 132


def content_format(path: Path) -> str | None:
    """The format that a file's first bytes show, if any. Raises EOFError for an empty file."""
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    if not start:
        raise EOFError("it is empty")
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start, re.S)), None)


def file_format(path: Path) -> str | None:
    """The format by content or else by ending; None for an image's ending on something unknown."""
    content, suffix = content_format(path), path.suffix.lower()
    # Most raw formats begin as a TIFF, of which we would read only the preview.
    if suffix in FOREIGN_SUFFIXES and content not in (HEIC, *PILLOW_FORMATS):
        return suffix[1:].upper()
    if content or suffix in IMAGE_SUFFIXES:
        return content
    return VIDEO if suffix in VIDEO_SUFFIXES else suffix[1:].upper() or None
