"""FILE.partial: the settings of an unfinished sweep, and a line for each span that it has done."""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from ascend_sim.base.errors import InvalidFile, reading
from ascend_sim.base.limits import MAX_SWEEP_FILE_BYTES
from ascend_sim.base.locking import try_lock
from ascend_sim.sweeping.job import Job, SpanResult, spans_of
from ascend_sim.sweeping.marking import journal_path
from ascend_sim.sweeping.scope import differences

_TITLE = b"ascend-sim unfinished sweep "


class Journal:
    def __init__(self, path: Path, file: BinaryIO, settings: dict[str, str], job: Job) -> None:
        self._file = file
        self.done: list[SpanResult] = []
        header = _TITLE + msgspec.json.encode(settings) + b"\n"
        file.seek(0)
        content = file.read()
        if header.startswith(content):
            self._write(header[len(content) :])
            return
        if not content.startswith(header):
            raise InvalidFile(f"{path}: {_objection(content, settings)}")
        # From a torn or damaged line on, the work is done again, which finds its mismatches again.
        sound_bytes = len(header)
        for line, span in zip(content[len(header) :].splitlines(keepends=True), spans_of(job.scope), strict=False):
            if (result := _result_in(line)) is None or not job.could_give(span, result):
                break
            self.done.append(result)
            sound_bytes += len(line)
        file.truncate(sound_bytes)

    def add(self, result: SpanResult) -> None:
        self._write(_line(msgspec.json.encode(result)))
        self.done.append(result)

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()


@contextmanager
def journal_for(out: Path, settings: dict[str, str], job: Job) -> Iterator[Journal]:
    """The journal is deleted when the block ends, unless an error leaves work to keep or digests to mark."""
    path = journal_path(out)
    with _locked(path) as file:
        journal = Journal(path, file, settings, job)
        try:
            yield journal
        except BaseException:
            if not journal.done and os.path.exists(out):
                file.truncate(0)  # so that a run with any settings may follow
            elif not journal.done:
                path.unlink(missing_ok=True)
            raise
        path.unlink(missing_ok=True)


@contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    if os.path.exists(path):
        with reading(path, MAX_SWEEP_FILE_BYTES):
            pass  # It refuses a pipe, a folder and a huge file.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
    except OSError as error:
        raise InvalidFile(f"{path}: cannot be written: {error.strerror or error}") from None
    with file:
        if not try_lock(file, path):
            raise InvalidFile(f"{path}: another run is writing this sweep")
        try:
            yield file
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough once a process pool has forked.


def _line(record: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(record), record)


def _result_in(line: bytes) -> SpanResult | None:
    record = line.partition(b" ")[2].removesuffix(b"\n")
    try:
        return msgspec.json.decode(record, type=SpanResult) if line == _line(record) else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _objection(content: bytes, settings: dict[str, str]) -> str:
    if not content.startswith(_TITLE):
        return "not replaced, as it is no unfinished sweep; move it away or name another file"
    try:
        theirs = msgspec.json.decode(content[len(_TITLE) :].partition(b"\n")[0], type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        theirs = settings
    return f"not resumed, as it has {differences(settings, theirs) or 'other settings'}; delete it to start again"
