"""Counting with a motorised stage: a battlement scan that focuses on each field."""
