"""What both scoreboards do: match results with expectations in order, write the dump and give the verdict."""

import itertools
import os
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

from ascend_sim.base.errors import InvalidArgument, InvalidFile, not_one_of
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of
from ascend_sim.calls.arguments import as_bool
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.checking.check import check
from ascend_sim.checking.results import Report
from ascend_sim.cocotb.beats import Result, block_of, padding
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.operators import find_kit
from ascend_sim.vectors.testbench.ports import PORTS, mode_values

Folder = str | os.PathLike[str]
_MOST_IDLE_BEATS = 1_000_000


@dataclass
class CaseDump:
    """What the block gave for one case: for each output, a hex word by flat index."""

    case: str
    formats: Mapping[str, Format]
    words: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))


class _Owed(NamedTuple):
    dump: CaseDump
    result: Result
    expected: list[int]


class Scoreboard(ABC):
    """Each output's results are matched with its expectations in order. `report` is set once the block has ended."""

    def __init__(self, op: str, folder: Folder, dump: Folder, settled_only: bool) -> None:
        if (kit := find_kit(op)) is None or kit.op.name not in PORTS:
            raise not_one_of("op", op, PORTS)
        self.report: Report | None = None
        self._op, self._folder, self._dump = kit.op, Path(folder), Path(dump)
        self._settled_only = as_bool("settled_only", settled_only)
        if (self._dump / MANIFEST_NAME).exists() or self._dump.resolve().is_relative_to(self._folder.resolve()):
            raise InvalidFile(f"{dump}: the dump would lie in a vector set; name another folder")
        if self._dump.is_file():
            raise InvalidFile(f"{dump}: is a file; the dump needs a folder")
        self._cases: list[CaseDump] = []
        self._owed: dict[str, deque[_Owed]] = {name: deque() for name in kit.op.output_names}
        self._promised = self._observed = 0  # elements
        self._partial = 0  # the last partial sums
        self._has_extra = self._is_open = self._was_opened = False

    @property
    def pending(self) -> int:
        """How many results the block still owes."""
        return sum(map(len, self._owed.values()))

    def observe(self, value: object, output: str = "y") -> bool:
        """Record the next result: a signal's value, a string of bits or an unsigned integer. True if it is equal."""
        self._require_open()
        if output not in self._owed:
            raise not_one_of("output", output, self._owed)
        if not self._owed[output]:
            self._has_extra = True
            raise AssertionError(self._shortfall())
        dump, result, expected = self._owed[output][0]
        words = _hex_words(value, result, dump.formats[output])
        if result.is_partial and any("x" in word for word in words):
            raise AssertionError(f"{dump.case}: x or z in a partial sum")
        self._owed[output].popleft()
        if result.is_partial:
            self._partial = sum(int(word, 16) << 32 * lane for lane, word in zip(result.places, words, strict=True))
            return True
        dump.words[output].update(zip(result.places.values(), words, strict=True))
        self._observed += len(words)
        return words == [_hex(code, dump.formats[output]) for code in expected]

    def __enter__(self) -> Self:
        if self._was_opened:
            raise InvalidArgument("a scoreboard serves one `with` block")
        # A run that stops early must leave no older result to pass a check.
        for folder in self._dump_folders():
            for name in self._op.output_names:
                (folder / f"{name}.hex").unlink(missing_ok=True)
        self._is_open = self._was_opened = True
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._is_open = False
        self._write_set()
        for dump in self._cases:
            self._write_dump(dump)
        if error_type is not None:
            return
        if shortfall := self._shortfall():
            raise AssertionError(shortfall)
        cases = [dump.case for dump in self._cases]
        self.report = check(
            self._folder, self._dump, explain=True, settled_only=self._settled_only, lanes=1, case=cases
        )
        if not self.report.passed:
            raise AssertionError(str(self.report))

    def _stream(
        self, dump: CaseDump, call: Call[Any], expected: Tensors, type_ports: bool, options: Mapping[str, Any]
    ) -> Iterator[dict[str, int]]:
        """The ports' values for each beat of one case. Taking a beat expects its results."""
        formats = {name: format_of(tensor) for name, tensor in call.inputs.items()} | dict(dump.formats)
        wanted = as_bool("type_ports", type_ports)
        values, always = mode_values(self._op.name, call.attrs, formats), PORTS[self._op.name].modes
        modes = {f"in_{name}": value for name, value in values.items() if wanted or name in always}
        self._promised += sum(codes.size for codes in expected.values())
        for name, places in padding(call).items():
            dump.words[name] = dict.fromkeys(places.tolist(), _hex(0, dump.formats[name]))
            self._observed += len(places)
        for data, results in block_of(self._op.name, options).beats(call):
            if None in data.values():
                yield from self._idle(dump)
            for result in results:
                codes = expected[result.output].flat[list(result.places.values())].tolist()
                self._owed[result.output].append(_Owed(dump, result, codes))
            yield {f"in_{name}": self._partial if value is None else value for name, value in data.items()} | modes

    def _idle(self, dump: CaseDump) -> Iterator[dict[str, int]]:
        """Nothing to send, until the partial sums have come."""
        for _ in range(_MOST_IDLE_BEATS):
            if not self.pending:
                return
            yield {}
        raise AssertionError(f"{dump.case}: the next beat needs a result that has not been observed")

    def _expect(self, dump: CaseDump, index: int, code: int) -> None:
        self._promised += 1
        self._owed["y"].append(_Owed(dump, Result("y", {0: index}), [code]))

    def _write_dump(self, dump: CaseDump) -> None:
        """A missing result leaves it too short, and an extra one too long, so that it fails a later check too."""
        (self._dump / dump.case).mkdir(parents=True, exist_ok=True)
        for name in dump.formats:
            given = dump.words[name]
            words = [given[index] for index in itertools.takewhile(given.__contains__, itertools.count())]
            words += ["x"] * self._has_extra  # never a pass, even where it fills a gap
            (self._dump / dump.case / f"{name}.hex").write_text("".join(f"{word}\n" for word in words))

    def _shortfall(self) -> str | None:
        if self._has_extra:
            return f"an extra result, after {self._observed:,} for as many inputs"
        if self._observed < (needed := max(self._needed(), self._promised)):
            return f"only {self._observed:,} of {count_of(needed, 'result')} came"
        return None if self._observed else "nothing was compared"

    def _require_open(self) -> None:
        if not self._is_open:
            raise InvalidArgument("use the scoreboard in a `with` block, whose end gives the verdict")

    @abstractmethod
    def _needed(self) -> int:
        """The fewest elements that a pass takes."""

    @abstractmethod
    def _dump_folders(self) -> list[Path]: ...

    @abstractmethod
    def _write_set(self) -> None: ...


def as_code(name: str, value: object, bits: int, what: str) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < 1 << bits:
        raise InvalidArgument(f"{name} is {value!r}; allowed: the bits of {what} as an unsigned integer")
    return int(value)


def _hex(code: int, fmt: Format) -> str:
    return f"{code:0{fmt.bits // 4}x}"


def _hex_words(value: object, result: Result, fmt: Format) -> list[str]:
    """As a simulator prints them: a digit with any bit that is not 0 or 1 is x. A wider lane's low bits count."""
    lanes, width = result.lanes, result.lane_bits or fmt.bits
    if isinstance(value, Integral):
        what = f"one {fmt}" if lanes == 1 else f"{lanes} lanes of {fmt}"
        value = f"{as_code('the result', value, lanes * width, what):0{lanes * width}b}"
    bits = str(value)
    if len(bits) < lanes * fmt.bits or len(bits) % lanes or bits.upper().strip("01XZUWLH-"):
        each = "" if lanes == 1 else f" for each of {lanes} lanes"
        raise InvalidArgument(f"the result is {value!r}; allowed: a signal's value of {fmt.bits} bits or more{each}")
    ends = (len(bits) - lane * (len(bits) // lanes) for lane in result.places)
    digits = ([bits[at : at + 4] for at in range(end - fmt.bits, end, 4)] for end in ends)
    return ["".join("x" if digit.strip("01") else f"{int(digit, 2):x}" for digit in word) for word in digits]
