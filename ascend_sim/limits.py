"""Limits on tensors, set above real use. A call past one is refused before anything is allocated."""

MAX_ELEMENTS = 1 << 33  # twice all float32 patterns, and more than any layer of a large language model
MAX_RANK = 32  # NumPy's flat iterator goes no further
