"""A file of waivers, each of which names what it covers and says why."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ascend_sim.base.errors import InvalidArgument, reading
from ascend_sim.base.limits import MAX_SPEC_BYTES
from ascend_sim.base.phrases import brief
from ascend_sim.base.toml_text import only_keys, parse_toml
from ascend_sim.calls.arguments import as_int, as_path
from ascend_sim.operators import operator_named

KINDS = ("case", "bin", "fault")


@dataclass(frozen=True)
class Waiver:
    kind: str
    pattern: str
    reason: str
    op: str | None = None
    max_mismatches: int | None = None  # in each case

    def __str__(self) -> str:
        return f"{self.kind} {self.pattern!r}{f' of {self.op}' if self.op else ''}"

    def covers(self, kind: str, op: str, name: str) -> bool:
        """A name may hold brackets, so it is also taken as it is."""
        return kind == self.kind and self.op in (None, op) and (name == self.pattern or fnmatchcase(name, self.pattern))

    def covers_case(self, op: str, name: str) -> bool:
        """With a case go its taps, which are reported as CASE/TAP."""
        return any(self.covers("case", op, each) for each in (name, name.rpartition("/")[0]) if each)


def read_waivers(file: str | os.PathLike[str] | None) -> list[Waiver]:
    if file is None:
        return []
    path = as_path(file, "waive")
    with reading(path, MAX_SPEC_BYTES):
        document = parse_toml(path.read_text(encoding="utf-8-sig"))
        only_keys(document, ["waiver"], "a top-level key")
        tables = document.get("waiver", [])
        tables = [tables] if isinstance(tables, dict) else tables
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise InvalidArgument(f"waiver is {brief(tables)}; allowed: [[waiver]] tables")
        waivers = []
        for number, table in enumerate(tables, 1):
            try:
                waivers += _of_table(table)
            except InvalidArgument as error:
                raise InvalidArgument(f"waiver {number}: {error}") from None
        return waivers


def _of_table(table: dict[str, Any]) -> list[Waiver]:
    """One for each name in it, so that each that covers nothing can be reported."""
    only_keys(table, (*KINDS, "op", "reason", "max_mismatches"))
    if len(kinds := [kind for kind in KINDS if kind in table]) != 1:
        raise InvalidArgument(f"it has {' and '.join(kinds) or 'no name'}; allowed: one of case, bin and fault")
    (kind,), reason, most = kinds, table.get("reason"), table.get("max_mismatches")
    patterns = table[kind] if isinstance(table[kind], list) else [table[kind]]
    if not patterns or not all(isinstance(each, str) and each.strip() for each in patterns):
        raise InvalidArgument(f"{kind} is {brief(table[kind])}; allowed: a name or a pattern, or a list of them")
    if not isinstance(reason, str) or not reason.strip():
        raise InvalidArgument('it gives no reason; add reason = "why this is acceptable"')
    if most is not None and kind != "case":
        raise InvalidArgument(f"max_mismatches is for a case, and this waives a {kind}")
    op = operator_named(table["op"]).name if "op" in table else None
    most = None if most is None else as_int("max_mismatches", most, 1, 2**63 - 1)
    return [Waiver(kind, each.strip(), " ".join(reason.split()), op, most) for each in patterns]
