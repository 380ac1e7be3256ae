"""Layers to files and back."""
