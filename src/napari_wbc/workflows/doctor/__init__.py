"""Finding out why a microscope does not work, and what to do about it."""
