"""The scoreboard that asks the live model about your own stimulus."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.call import Call
from ascend_sim.case_writing import Settings
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.cocotb.beats import is_element_wise
from ascend_sim.cocotb.scoreboard import CaseDump, Folder, Scoreboard, as_code
from ascend_sim.generate import write_set
from ascend_sim.numbers.dtypes import Array, code_dtype, from_codes, numpy_dtype, to_format
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.vectors.staging import require_replaceable
from ascend_sim.vectors.testbench.ports import PORTS


class ModelScoreboard(Scoreboard):
    """Your own stimulus, judged by the model. It becomes the set `out`.

    That has a case for each choice of attributes given to `expect`, and one for each call of `stimulus`.
    """

    def __init__(
        self,
        op: str,
        dtypes: Mapping[str, object],
        *,
        out: Folder,
        dump: Folder,
        at_least: int = 1,
        chip: ChipLike = "ascend950",
        settled_only: bool = False,
    ) -> None:
        super().__init__(op, out, dump, settled_only)
        require_replaceable(self._folder)  # now, and not after a long simulation
        self._formats = {name: to_format(dtype, f"the dtype of {name}") for name, dtype in dtypes.items()}
        if not isinstance(at_least, int | np.integer):
            raise InvalidArgument(f"at_least is {at_least!r}; allowed: a number of results")
        self._at_least, self._chip = at_least, load_chip(chip)
        self._elements: dict[tuple[tuple[str, Any], ...], tuple[CaseDump, list[Mapping[str, int]]]] = {}
        self._recipes: list[Recipe] = []

    def expect(self, codes: Mapping[str, int], **attrs: Any) -> int:
        """Expect the result for one element, given as the bits of each input. Returns the model's bits."""
        self._require_open()
        if not is_element_wise(PORTS[self._op.name]):
            raise InvalidArgument(f"expect takes one element, and {self._op.name} needs tensors; give them to stimulus")
        self._require_mapping(codes)
        if codes.keys() != self._formats.keys():
            raise InvalidArgument(f"the inputs are {', '.join(codes)}; allowed: {', '.join(self._formats)}")
        element = {name: as_code(name, codes[name], fmt.bits, f"one {fmt}") for name, fmt in self._formats.items()}
        call = self._op.bind(self._tensors([element]), attrs, self._chip)
        expected = int(call.run(None)["y"].item())
        if (key := tuple(call.attrs.items())) not in self._elements:
            self._elements[key] = self._new_case(call), []
        dump, elements = self._elements[key]
        self._expect(dump, len(elements), expected)
        elements.append(element)
        return expected

    def stimulus(
        self, codes: Mapping[str, Any], attrs: Mapping[str, Any] | None = None, type_ports: bool = False, **block: Any
    ) -> Iterator[dict[str, int]]:
        """The beats of one call, as `SetScoreboard.stimulus` gives them.

        Each input is an array of its dtype, or its codes as unsigned integers in an array or in nested lists.
        """
        self._require_open()
        self._require_mapping(codes)
        inputs = {name: self._tensor(name, value) for name, value in codes.items()}
        call = self._op.bind(inputs, {} if attrs is None else attrs, self._chip)
        expected, dump = call.run(None), self._new_case(call)
        self._recipes.append(given_recipe(dump.case, self._op, call.inputs, call.attrs))
        yield from self._stream(dump, call, expected, type_ports, block)

    def _require_mapping(self, codes: object) -> None:
        if not isinstance(codes, Mapping):
            raise InvalidArgument(f"codes is {codes!r}; allowed: a mapping with the bits of {', '.join(self._formats)}")

    def _new_case(self, call: Call[Any]) -> CaseDump:
        self._cases.append(CaseDump(f"live-{len(self._cases)}", {name: y.format for name, y in call.outputs.items()}))
        return self._cases[-1]

    def _tensor(self, name: str, value: object) -> Array:
        """A copy, since the caller may reuse its array before the set is written."""
        if (fmt := self._formats.get(name)) is None:
            raise not_one_of("an input", name, self._formats)
        if isinstance(value, np.ndarray) and value.dtype == numpy_dtype(fmt):
            return value.copy()
        nested = np.array(value, object)
        codes = [as_code(f"an element of {name}", each, fmt.bits, f"one {fmt}") for each in nested.ravel()]
        return from_codes(np.array(codes, code_dtype(fmt)).reshape(nested.shape), fmt)

    def _tensors(self, elements: Sequence[Mapping[str, int]]) -> dict[str, Array]:
        """One row. The Fixpipe takes a matrix, so there each element is a column with a word of its own."""
        rows = {
            name: from_codes(np.array([element[name] for element in elements], code_dtype(fmt)), fmt)
            for name, fmt in self._formats.items()
        }
        return {name: row[np.newaxis] if name == "acc" else row for name, row in rows.items()}

    def _needed(self) -> int:
        return self._at_least

    def _dump_folders(self) -> list[Path]:
        return [folder for folder in self._dump.glob("live-*") if folder.is_dir()]

    def _write_set(self) -> None:
        recipes = self._recipes + [
            given_recipe(dump.case, self._op, self._tensors(elements), dict(attrs))
            for attrs, (dump, elements) in self._elements.items()
        ]
        if recipes:
            write_set(recipes, self._folder, Settings(self._chip))
