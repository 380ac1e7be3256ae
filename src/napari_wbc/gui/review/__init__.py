"""The review window: the gallery, a cell's field, and the way to a signed report."""
