"""The file that two parties exchange: a scope, a digest of each chunk, and the overall digest."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.base.limits import MAX_SWEEP_FILE_BYTES
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.sweeping.marking import DIGESTS_TITLE
from ascend_sim.sweeping.scope import Scope, differences, scope_of

_HEADER = re.compile(
    rf"{DIGESTS_TITLE}\nop (\S+)\nattrs((?: \w+=\w+)*)\nfirst (0x[0-9A-Fa-f]+)\nlast (0x[0-9A-Fa-f]+)\nchunk (\d+)\n"
)
_CHUNK_LINE = re.compile(r"(0x[0-9a-f]+) ([0-9a-f]{64})")


def overall_digest(digests: Iterable[str]) -> str:
    return hashlib.sha256(b"".join(map(bytes.fromhex, digests))).hexdigest()


def write_digests(path: Path, scope: Scope, digests: Sequence[str]) -> None:
    lines = [f"{FLOAT32.hex(start)} {digest}\n" for start, digest in zip(scope.chunk_starts, digests, strict=True)]
    with path.open("w", encoding="ascii") as file:
        file.writelines([_header(scope), *lines, f"overall {overall_digest(digests)}\n"])
        file.flush()
        os.fsync(file.fileno())  # The journal is deleted next.


def read_digests(path: Path) -> tuple[Scope, list[str]]:
    """Only a file that is whole and agrees with its own overall digest is accepted."""
    with reading(path, MAX_SWEEP_FILE_BYTES):
        scope, body = _split(path.read_text(encoding="utf-8-sig"))
        *lines, ending = body.lower().rstrip().split("\n")
        if not ending.startswith("overall ") or len(lines) < len(scope.chunk_starts):
            raise InvalidArgument(f"unfinished: it needs {len(scope.chunk_starts):,} chunk lines and an overall digest")
        if len(lines) > len(scope.chunk_starts):
            raise InvalidArgument(f"it has {len(lines):,} lines for {len(scope.chunk_starts):,} chunks")
        digests = list(map(_digest_in, lines, scope.chunk_starts))
        if ending != f"overall {overall_digest(digests)}":
            raise InvalidArgument("the overall digest is not that of the chunks' digests; the file was cut or altered")
        return scope, digests


def require_replaceable(path: Path, scope: Scope) -> None:
    """Only digests of the same scope may be replaced, or what a kill left of them."""
    if not os.path.exists(path):
        return
    with reading(path):
        with path.open(encoding="utf-8", errors="replace") as file:
            start = file.read(4096)
        if _header(scope).startswith(start):
            return
        if not _HEADER.match(start):
            raise InvalidArgument("not replaced, as it is no digest file; name another")
        if (theirs := _split(start)[0]) == scope:
            return
    raise InvalidFile(
        f"{path}: not replaced, as it is for {differences(scope.fields(), theirs.fields())}; delete it or name another"
    )


def _header(scope: Scope) -> str:
    return f"{DIGESTS_TITLE}\n" + "".join(f"{key} {value}\n" for key, value in scope.fields().items())


def _split(text: str) -> tuple[Scope, str]:
    if not (header := _HEADER.match(text)):
        raise InvalidArgument(
            f"no finished digest file: those start with {DIGESTS_TITLE!r}, op, attrs, first, last and chunk"
        )
    op, words, first, last, chunk = header.groups()
    pairs = [word.split("=") for word in words.split()]
    attrs = {name: json.loads(v) if v.isdecimal() or v in ("true", "false") else v for name, v in pairs}
    if len(attrs) < len(pairs):
        raise InvalidArgument("an attribute is given twice")
    return scope_of(op, attrs, int(first, 16), int(last, 16), int(chunk)), text[header.end() :]


def _digest_in(line: str, start: int) -> str:
    found = _CHUNK_LINE.fullmatch(line.strip())
    if not found or int(found[1], 16) != start:
        raise InvalidArgument(f"expected {FLOAT32.hex(start)} and a SHA-256 in hex, but found {line[:90]!r}")
    return found[2]
