"""The scoreboard that runs a vector set."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cocotb.scoreboard import CaseDump, Folder, Scoreboard
from ascend_sim.numbers.dtypes import codes_of, to_format
from ascend_sim.vectors.reader import open_set


class SetScoreboard(Scoreboard):
    """The cases of one operator in a set. It passes only if every element of them all was compared."""

    def __init__(
        self,
        vector_set: Folder,
        op: str,
        *,
        dump: Folder,
        case: str | Sequence[str] = (),
        settled_only: bool = False,
    ) -> None:
        opened = open_set(vector_set)
        super().__init__(op, opened.folder, dump, settled_only)
        self._selected = [each for each in opened.select(op, case) if self._op.is_portable(each.attrs)]
        for each in self._selected:
            formats = {name: to_format(output.dtype) for name, output in each.entry.outputs.items()}
            self._cases.append(CaseDump(each.name, formats))

    def stimulus(self, type_ports: bool = False, **block: Any) -> Iterator[dict[str, int]]:
        """For each beat, the values of the input ports. Taking one expects its results.

        `block` describes the block under test: lanes and bits, or rows, columns, k_block, k_bits, k_mask and chain.
        """
        self._require_open()
        if self._promised:  # A second result for an element would hide the first.
            raise InvalidArgument("the stimulus was already taken; a scoreboard runs its set once")
        for case, dump in zip(self._selected, self._cases, strict=True):
            expected = {name: codes_of(tensor) for name, tensor in case.outputs.items()}
            yield from self._stream(dump, case.call(), expected, type_ports, block)

    def _needed(self) -> int:
        return sum(math.prod(output.shape) for case in self._selected for output in case.entry.outputs.values())

    def _dump_folders(self) -> list[Path]:
        return [self._dump / case.name for case in self._selected]

    def _write_set(self) -> None:
        """It is already on disk."""
