"""Comparing results with a vector set, and saying what differs."""
