"""The `napari-wbc` command."""

from napari_wbc.cli.app import app

__all__ = ["app"]
