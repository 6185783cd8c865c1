"""A call as the beats that a block is given. Those of an operator with a generated bench are that bench's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_LANES
from ascend_sim.calls.arguments import as_bool, as_int
from ascend_sim.calls.call import Call
from ascend_sim.calls.interfaces import GroupPorts, Ports, TilePorts
from ascend_sim.numbers.boxes import boxes
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.paired import from_paired
from ascend_sim.vectors.testbench.ports import K_BITS, PORTS


class Result(NamedTuple):
    """One that a block owes."""

    output: str
    places: Mapping[int, int]  # for each lane that counts, its flat index in the output
    lanes: int = 1
    lane_bits: int | None = None  # where a lane is wider than the type
    is_partial: bool = False  # a sum that the next beat goes on from


class Beat(NamedTuple):
    data: dict[str, int | None]  # by port, without `in_`; None stands for the last partial result
    results: Sequence[Result]


@dataclass(frozen=True)
class Lanes:
    """A block that takes elements side by side."""

    lanes: int | None = None  # None is one lane and no mask
    bits: Mapping[str, int] = field(default_factory=dict)  # of a tensor's lanes, where they are wider than its type

    def beats(self, call: Call[Any]) -> Iterator[Beat]:
        ports = PORTS[call.op.name]
        lanes = 1 if self.lanes is None else as_int("lanes", self.lanes, 1, MAX_LANES)
        bits = self._lane_bits(call)
        inputs = {name: _spread(call, name).reshape(-1) for name in call.inputs}
        absent = dict.fromkeys(call.op.input_names, 0)
        for rows, of_group in _groups(call, ports) if isinstance(ports, GroupPorts) else _rows(call):
            runs = [row[at : at + lanes] for row in rows for at in range(0, len(row), lanes)]
            for number, run in enumerate(runs, 1):
                # Lanes past a row's end carry ones, so that a block which does not mask them fails.
                data: dict[str, int | None] = {
                    **absent,
                    **{
                        name: _packed(codes[run], bits[name]) | _ones(len(run), lanes, bits[name])
                        for name, codes in inputs.items()
                    },
                    **({} if self.lanes is None else {"mask": _ones(0, len(run), 1)}),
                    **({"first": int(number == 1), "last": int(number == len(runs))} if of_group else {}),
                }
                y = Result("y", dict(enumerate(run.tolist())), lanes, bits["y"])
                yield Beat(data, [y, *of_group] if number == len(runs) else [y])

    def _lane_bits(self, call: Call[Any]) -> dict[str, int]:
        if not isinstance(self.bits, Mapping):
            raise InvalidArgument(f"bits is {self.bits!r}; allowed: a mapping such as {{'x': 32}}")
        for name in self.bits.keys() - {*call.op.input_names, "y"}:
            raise not_one_of("a key of bits", name, (*call.op.input_names, "y"))
        own = {name: format_of(tensor).bits for name, tensor in call.inputs.items()} | {"y": call.lead_type.format.bits}
        return {name: as_int(f"bits of {name}", self.bits.get(name, least), least, 64) for name, least in own.items()}


@dataclass(frozen=True)
class Tile:
    """A block that adds one block of k to a tile of accumulators in each beat."""

    rows: int = 1
    columns: int = 1
    k_block: int | None = None
    k_bits: int | None = None
    k_mask: bool = False
    chain: int = 0

    def beats(self, call: Call[Any]) -> Iterator[Beat]:
        ports = PORTS[call.op.name]
        assert isinstance(ports, TilePorts)
        tile = as_int("rows", self.rows, 1, MAX_LANES), as_int("columns", self.columns, 1, MAX_LANES)
        (m, n), k, bits = call.lead_type.shape, len(call.inputs["b"]), format_of(call.inputs["a"]).bits
        k_block, k_bits = self._block(bits, ports)
        blocks = max(1, _ceiling(_ceiling(k, ports.k_multiple) * ports.k_multiple, k_block))
        chain, has_mask = as_int("chain", self.chain, 0, 1 << 30) or blocks, as_bool("k_mask", self.k_mask)
        live = [min(max(k - block * k_block, 0), k_block) for block in range(blocks)]

        # For each port and each block of k, the word of each row of a, or of each column of b.
        words, widths = {}, {"a": k_bits, "b": k_bits}
        for name, codes in (("a", call.codes("a")), ("b", call.codes("b").T)):
            tails = (_ones(count, k_block, bits) * has_mask for count in live)
            words[name] = [
                [_packed(vector, bits) | tail for vector in codes[:, block * k_block :][:, :k_block]]
                for block, tail in enumerate(tails)
            ]
        for name, codes in _scales(call).items():
            starts = (block * k_block // ports.k_per_scale for block in range(blocks))
            count = _ceiling(k_block, ports.k_per_scale)
            words[name] = [[_packed(vector, 8) for vector in codes[:, at : at + count]] for at in starts]
            widths[name] = 8 * _ceiling(self.k_block or k_bits // 4, ports.k_per_scale)

        bias = np.broadcast_to(call.codes("bias") if "bias" in call.inputs else 0, (m, n))
        for down, across in boxes((m, n), tile):
            cells = np.ndindex(down.stop - down.start, across.stop - across.start)
            places = {row * tile[1] + column: (down.start + row) * n + across.start + column for row, column in cells}
            start = sum(int(bias.flat[index]) << 32 * lane for lane, index in places.items())
            for block in range(blocks):
                is_first, is_final = block % chain == 0, block == blocks - 1
                is_last = is_final or (block + 1) % chain == 0
                data: dict[str, int | None] = {
                    **{
                        name: _packed(each[block][down if name.startswith("a") else across], widths[name])
                        for name, each in words.items()
                    },
                    "acc": start if block == 0 else None if is_first else _ones(0, tile[0] * tile[1], 32),
                    "first": int(is_first),
                    "last": int(is_last),
                    **({"k_mask": _ones(0, live[block], 1)} if has_mask else {}),
                }
                yield Beat(data, [Result("y", places, tile[0] * tile[1], 32, not is_final)] if is_last else [])

    def _block(self, bits: int, ports: TilePorts) -> tuple[int, int]:
        """The values of k in a beat, and the width of one row's part of in_a."""
        given = None if self.k_block is None else as_int("k_block", self.k_block, 1, MAX_LANES)
        least = bits * (given or 1)
        default = least if given else K_BITS
        k_bits = as_int("k_bits", default if self.k_bits is None else self.k_bits, least, 32 * MAX_LANES)
        k_block, shared = given or k_bits // bits, ports.k_per_scale
        if shared and k_block % shared and shared % k_block:
            raise InvalidArgument(f"a block has {k_block} values of k; allowed: a divisor or a multiple of {shared}")
        return k_block, k_bits


def block_of(op: str, options: Mapping[str, Any]) -> Lanes | Tile:
    kind = Tile if isinstance(PORTS[op], TilePorts) else Lanes
    known = [each.name for each in fields(kind)]
    for name in options.keys() - known:
        raise not_one_of(f"an option of the stimulus of {op}", name, ["type_ports", *known])
    return kind(**options)


def is_element_wise(ports: Ports) -> bool:
    return not isinstance(ports, TilePorts | GroupPorts)


def padding(call: Call[Any]) -> dict[str, Array]:
    """The flat indices in each output that belong to its layout, and that no block computes."""
    ports = PORTS[call.op.name]
    if not isinstance(ports, GroupPorts) or not call.lead_type.size:
        return {}
    return dict.fromkeys(list(call.outputs)[1:], np.flatnonzero(_group_numbers(call, ports) == 0))


def _group_numbers(call: Call[Any], ports: GroupPorts) -> Array:
    """For each element of a group's outputs, the group's place in row-major order, from 1."""
    grid = list(map(_ceiling, call.lead_type.shape, ports.group(call)))
    return ports.stored(call, np.arange(1, np.prod(grid) + 1).reshape(grid)).ravel()


def _rows(call: Call[Any]) -> Iterator[tuple[Array, list[Result]]]:
    shape, size = call.lead_type.shape or (1,), call.lead_type.size
    for start in range(0, size, shape[-1] or 1):
        yield np.arange(start, start + shape[-1])[np.newaxis], []


def _groups(call: Call[Any], ports: GroupPorts) -> Iterator[tuple[Array, list[Result]]]:
    """Each group's flat indices, as rows along the last axis that it spans, and its own results."""
    shape, group = call.lead_type.shape, ports.group(call)
    if not call.lead_type.size:
        return
    indices, numbers = np.arange(call.lead_type.size).reshape(shape), _group_numbers(call, ports)
    along = max((axis for axis, size in enumerate(group) if size > 1), default=-1)
    places = np.argsort(numbers)[np.count_nonzero(numbers == 0) :].tolist()
    for box, place in zip(boxes(shape, group), places, strict=True):
        rows = indices[box].reshape(-1, indices[box].shape[along])
        yield rows, [Result(name, {0: place}) for name in list(call.outputs)[1:]]


def _spread(call: Call[Any], name: str) -> Array:
    """An input's codes, one for each element of y."""
    codes, shape = call.codes(name), call.lead_type.shape
    if isinstance(PORTS[call.op.name], GroupPorts):
        along = call.op.follows(call, name)
        codes = codes.reshape([size if axis in along else 1 for axis, size in enumerate(shape)])
    return np.broadcast_to(codes, shape)


def _scales(call: Call[Any]) -> dict[str, Array]:
    """For each row of a, or each column of b, its codes in rising k."""
    found = {}
    for name, axis in (("a_scale", 1), ("b_scale", 0)):
        if (codes := call.optional_codes(name)) is not None:
            found[name] = np.moveaxis(from_paired(codes, axis) if codes.ndim == 3 else codes, axis, 1)
    return found


def _packed(codes: Array | Sequence[int], bits: int) -> int:
    """The first code is lowest."""
    return sum(int(code) << lane * bits for lane, code in enumerate(codes))


def _ones(start: int, stop: int, bits: int) -> int:
    """In every bit of these lanes."""
    return (1 << stop * bits) - (1 << start * bits)


def _ceiling(count: int, step: int) -> int:
    return -(-count // step)
