"""Follow a slide that has no encoder, from the pattern of its cells."""
