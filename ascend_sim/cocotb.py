"""Scoreboards for the element-wise operators, fed by a vector set or by the live model.

They are made for cocotb but do not import it. Each is a `with` block, whose end writes the dump and gives the verdict
of `check --explain`. docs/rtl-benches.md has examples.
"""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, not_one_of
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of
from ascend_sim.calls.arguments import as_bool
from ascend_sim.case_writing import Settings
from ascend_sim.checking.check import check
from ascend_sim.checking.results import Report
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.generate import write_set
from ascend_sim.numbers.dtypes import Array, code_dtype, codes_of, from_codes, to_format
from ascend_sim.numbers.formats import Format
from ascend_sim.operators import bind, find_kit, operator_named
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.vectors.reader import open_set
from ascend_sim.vectors.staging import require_replaceable
from ascend_sim.vectors.testbench.ports import PORTS, ROUND_MODES, mode_values

__all__ = ["ROUND_MODES", "ModelScoreboard", "SetScoreboard"]

_Folder = str | os.PathLike[str]


@dataclass
class _Results:
    """What the block gave for one case, as hex words."""

    case: str
    format: Format
    words: list[str] = field(default_factory=list)


class _Scoreboard:
    """Results are matched with expectations in order. `report` is set once the block has ended."""

    def __init__(self, op: str, folder: _Folder, dump: _Folder, settled_only: bool) -> None:
        if (kit := find_kit(op)) is None or kit.op.name not in PORTS:
            raise not_one_of("op", op, PORTS)
        self.report: Report | None = None
        self._op, self._folder, self._dump = kit.op.name, Path(folder), Path(dump)
        self._settled_only = as_bool("settled_only", settled_only)
        if (self._dump / MANIFEST_NAME).exists() or self._dump.resolve().is_relative_to(self._folder.resolve()):
            raise InvalidFile(f"{dump}: the dump would lie in a vector set; name another folder")
        if self._dump.is_file():
            raise InvalidFile(f"{dump}: is a file; the dump needs a folder")
        self._results: list[_Results] = []
        self._pending: deque[tuple[_Results, int]] = deque()
        self._observed = self._extra = 0
        self._open = False

    @property
    def pending(self) -> int:
        """How many results the block still owes."""
        return len(self._pending)

    def observe(self, value: object) -> bool:
        """Record the next result: a signal's value, a string of bits or an unsigned integer. True if it is equal."""
        self._require_open()
        if not self._pending:
            self._extra += 1
            raise AssertionError(self._shortfall())
        results, expected = self._pending[0]
        word = _hex_word(value, results.format)
        self._pending.popleft()
        results.words.append(word)
        self._observed += 1
        return word == _hex_word(expected, results.format)

    def __enter__(self) -> Self:
        if self._open or self.report is not None or self._observed or self._pending:
            raise InvalidArgument("a scoreboard serves one `with` block")
        # A run that stops early must leave no older result to pass a check.
        for stale in self._dump_files():
            stale.unlink(missing_ok=True)
        self._open = True
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._open = False
        self._write_set()
        for results in self._results:
            # An extra result makes the dump too long, so that it fails a later check too.
            words = results.words + ["0"] * self._extra
            (self._dump / results.case).mkdir(parents=True, exist_ok=True)
            (self._dump / results.case / "y.hex").write_text("".join(f"{word}\n" for word in words))
        if error_type is not None:
            return
        if shortfall := self._shortfall():
            raise AssertionError(shortfall)
        cases = [results.case for results in self._results]
        self.report = check(
            self._folder, self._dump, explain=True, settled_only=self._settled_only, lanes=1, case=cases
        )
        if not self.report.passed:
            raise AssertionError(str(self.report))

    def _shortfall(self) -> str | None:
        if self._extra:
            return f"an extra result, after {self._observed:,} for as many inputs"
        needed = max(self._needed(), self._observed + self.pending)
        if self._observed < needed:
            return f"only {self._observed:,} of {count_of(needed, 'result')} came"
        return None if self._observed else "nothing was compared"

    def _require_open(self) -> None:
        if not self._open:
            raise InvalidArgument("use the scoreboard in a `with` block, whose end gives the verdict")

    def _needed(self) -> int:
        raise NotImplementedError

    def _dump_files(self) -> list[Path]:
        raise NotImplementedError

    def _write_set(self) -> None:
        """Only the live model has one to write."""


class SetScoreboard(_Scoreboard):
    """The cases of one operator in a set. It passes only if every element of them all was compared."""

    def __init__(
        self,
        vector_set: _Folder,
        op: str,
        *,
        dump: _Folder,
        case: str | Sequence[str] = (),
        settled_only: bool = False,
    ) -> None:
        opened = open_set(vector_set)
        super().__init__(op, opened.folder, dump, settled_only)
        self._cases = [each for each in opened.select(op, case) if operator_named(op).is_portable(each.attrs)]
        self._results = [_Results(each.name, to_format(each.entry.outputs["y"].dtype)) for each in self._cases]

    def stimulus(self, type_ports: bool = False) -> Iterator[dict[str, int]]:
        """For each element, the values of the generated bench's input ports. Taking one expects its result."""
        self._require_open()
        ports, type_ports = PORTS[self._op], as_bool("type_ports", type_ports)
        for case, results in zip(self._cases, self._results, strict=True):
            call, expected = case.call(), codes_of(case.outputs["y"])
            types = {name: to_format(t.dtype).ge_number for name, t in (case.entry.inputs | case.entry.outputs).items()}
            values = mode_values(self._op, call.attrs, types)
            modes = {f"in_{name}": value for name, value in values.items() if type_ports or name in ports.modes}
            inputs = [call.codes(name) if name in call.inputs else np.uint8(0) for name in call.op.input_names]
            for *codes, y in zip(*(np.broadcast_to(t, expected.shape).flat for t in (*inputs, expected)), strict=True):
                self._pending.append((results, int(y)))
                yield {f"in_{name}": int(code) for name, code in zip(call.op.input_names, codes, strict=True)} | modes

    def _needed(self) -> int:
        return sum(case.outputs["y"].size for case in self._cases)

    def _dump_files(self) -> list[Path]:
        return [self._dump / case.name / "y.hex" for case in self._cases]


class ModelScoreboard(_Scoreboard):
    """Your own stimulus, judged by the model. It becomes the set `out`, with a case for each choice of attributes."""

    def __init__(
        self,
        op: str,
        dtypes: Mapping[str, object],
        *,
        out: _Folder,
        dump: _Folder,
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
        self._calls: dict[tuple[tuple[str, Any], ...], tuple[_Results, list[Mapping[str, int]]]] = {}

    def expect(self, codes: Mapping[str, int], **attrs: Any) -> int:
        """Expect the result for one element, given as the bits of each input. Returns the model's bits."""
        self._require_open()
        if not isinstance(codes, Mapping):
            raise InvalidArgument(f"codes is {codes!r}; allowed: a mapping with the bits of {', '.join(self._formats)}")
        if codes.keys() != self._formats.keys():
            raise InvalidArgument(f"the inputs are {', '.join(codes)}; allowed: {', '.join(self._formats)}")
        element = {name: _code(name, codes[name], fmt) for name, fmt in self._formats.items()}
        call = bind(self._op, self._tensors([element]), attrs, self._chip)
        if (key := tuple(call.attrs.items())) not in self._calls:
            self._results.append(_Results(f"live-{len(self._results)}", call.outputs["y"].format))
            self._calls[key] = self._results[-1], []
        results, elements = self._calls[key]
        expected = int(call.run(None)["y"].item())
        elements.append(element)
        self._pending.append((results, expected))
        return expected

    def _tensors(self, elements: Sequence[Mapping[str, int]]) -> dict[str, Array]:
        """One row. The Fixpipe takes a matrix, so there each element is a column with a word of its own."""
        rows = {
            name: from_codes(np.array([element[name] for element in elements], code_dtype(fmt)), fmt)
            for name, fmt in self._formats.items()
        }
        return {name: row[np.newaxis] if name == "acc" else row for name, row in rows.items()}

    def _needed(self) -> int:
        return self._at_least

    def _dump_files(self) -> list[Path]:
        return list(self._dump.glob("live-*/y.hex"))

    def _write_set(self) -> None:
        recipes = [
            given_recipe(results.case, operator_named(self._op), self._tensors(elements), dict(attrs))
            for attrs, (results, elements) in self._calls.items()
        ]
        if recipes:
            write_set(recipes, self._folder, Settings(self._chip))


def _code(name: str, value: object, fmt: Format) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < 1 << fmt.bits:
        raise InvalidArgument(f"{name} is {value!r}; allowed: the bits of one {fmt} as an unsigned integer")
    return int(value)


def _hex_word(value: object, fmt: Format) -> str:
    """As a simulator prints it: a digit with any bit that is not 0 or 1 is x. A wider signal's low bits count."""
    if isinstance(value, Integral):
        return f"{_code('the result', value, fmt):0{fmt.bits // 4}x}"
    bits = str(value)
    if len(bits) < fmt.bits or bits.upper().strip("01XZUWLH-"):
        raise InvalidArgument(f"the result is {value!r}; allowed: a signal's value of {fmt.bits} bits or more")
    digits = (bits[-fmt.bits :][at : at + 4] for at in range(0, fmt.bits, 4))
    return "".join("x" if digit.strip("01") else f"{int(digit, 2):x}" for digit in digits)
