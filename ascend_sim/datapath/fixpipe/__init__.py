"""The Fixpipe: scale, offset, ReLU and narrowing, on the way out of the Cube."""
