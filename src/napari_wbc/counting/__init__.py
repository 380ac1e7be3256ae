"""From segmented frames to a differential: where the slide is, which cells are new, review."""
