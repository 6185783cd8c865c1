"""The numerics in NumPy, stated as values and exact arithmetic."""
