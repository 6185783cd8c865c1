"""Reducing over rows or blocks, and spreading the result back."""
