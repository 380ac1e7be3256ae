"""The first look at a frame: its glass, its scale, and whether it is a smear at all."""
