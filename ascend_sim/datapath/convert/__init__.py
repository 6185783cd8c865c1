"""The converter: one rounding from format to format."""
