"""The jobs that the dock, the command line and scripts share. None of them needs Qt.

At the microscope, begin with `session`. Its `threads` bring frames from one of the `sources`,
through `camera` and `live`, to the `analysis` and on to `counting`; `setup` and `scan` are `jobs`
for the camera's thread, and `doctor` finds out why a source fails.

On files: `images` in the viewer, `batch` for archives, and `count_files` for one slide.
"""
