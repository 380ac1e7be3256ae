"""Counting at the microscope: the slide in hand, what the user hears, and the review."""
