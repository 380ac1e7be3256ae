"""Counting in the dock: the tally, the gauges, the sounds and the laboratory's settings."""
