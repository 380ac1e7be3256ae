"""The `napari-wbc` command."""
