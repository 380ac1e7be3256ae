"""Setting a microscope up: exposure, flat field, pixel size, and a check on the objective."""
