"""Segmented fields in the formats that other tools read."""

from napari_wbc.io.exports.writing import Format, export

__all__ = ["Format", "export"]
