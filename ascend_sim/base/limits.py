"""Limits, set above real use. What is past one is refused before anything is allocated. docs/limits.md lists them."""

MAX_ELEMENTS = 1 << 33  # twice all float32 patterns, and more than any layer of a large language model
MAX_RANK = 32  # NumPy's flat iterator goes no further

MAX_CASES = 100_000
MAX_CASE_NAME = 120  # TTK hashes longer names
MAX_SPEC_BYTES = 16 << 20
MAX_TITLE_LINES = 100
MAX_KEY_PARTS = 32  # tomllib's time and memory grow with the square of this
MAX_PROFILE_BYTES = 1 << 20  # a whole profile is under 10 kB

MAX_MANIFEST_BYTES = 1 << 30  # a case takes from 0.5 kB to 10 kB, with every format
MAX_DUMP_HEADER_BYTES = 1 << 20  # a tensor takes under 200 bytes of it
MAX_FILE_PATH = 1024

MAX_LANES = 4096
MAX_HEX_WORD = 1 << 17  # twice the digits of MAX_LANES 64-bit lanes

MAX_CHUNKS = 1 << 16  # a digest file of 5 MB
MAX_SWEEP_FILE_BYTES = 16 << 20

MAX_THREADS = 1024
