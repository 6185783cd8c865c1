"""Walking a tensor of any size in bounded memory."""

from collections.abc import Iterator

from ascend_sim.numbers.dtypes import Array

# Even, so that a chunk of int4 ends on a whole byte.
CHUNK_ELEMENTS = 1 << 20


def spans(size: int) -> Iterator[tuple[int, int]]:
    """(start, stop) of each chunk."""
    for start in range(0, size, CHUNK_ELEMENTS):
        yield start, min(start + CHUNK_ELEMENTS, size)


def flat_span(codes: Array, start: int, stop: int) -> Array:
    """These elements in row-major order, contiguous whatever the tensor's strides."""
    return (codes.reshape(-1) if codes.flags.c_contiguous else codes.flat)[start:stop]


def flat_chunks(codes: Array) -> Iterator[Array]:
    for start, stop in spans(codes.size):
        yield flat_span(codes, start, stop)
