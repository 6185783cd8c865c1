""".safetensors files: the length of a JSON header, the header, then the tensors end to end.

The header is parsed here, since the package cannot load bfloat16 or float8 into NumPy, and refuses a whole file for
one dtype that it does not know. A sharded checkpoint's index, which names the file of each tensor, stands for them all.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, NamedTuple

import msgspec

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading, suggestion
from ascend_sim.base.phrases import count_of
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import BFLOAT16, E2M1, E4M3, E5M2, E8M0, FORMATS, UINT8, Format
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.declared import as_declared, require_possible_shape

MAX_HEADER_BYTES = 100_000_000  # as in the safetensors package
INDEX_SUFFIX = ".json"

_LENGTH_BYTES = 8
_METADATA = "__metadata__"
_TYPE_KEY = "ascend_sim.dtype.{}"  # in the metadata, for each tensor whose type the format lacks
_STORED_AS_BYTES = {fmt.name: fmt for fmt in FORMATS if fmt.dtype_from == "ascend_sim" or fmt.is_packed}
_CODE_OF = {
    fmt: f"{'F' if fmt.is_float else 'I' if fmt.kind == 'signed' else 'U'}{fmt.bits}"
    for fmt in FORMATS
    if fmt.name not in _STORED_AS_BYTES
} | {BFLOAT16: "BF16", E4M3: "F8_E4M3", E5M2: "F8_E5M2", E8M0: "F8_E8M0", E2M1: "F4"}
_FORMAT_OF = {code: fmt for fmt, code in _CODE_OF.items()}
_NAMES_SHOWN = 8

_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[_Count, ...]
    data_offsets: tuple[_Count, _Count]


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


class _Header(NamedTuple):
    entries: dict[str, _Entry]
    metadata: dict[str, str]
    data_offset: int


def tensor_names(path: Path) -> list[str]:
    return list(_read_index(path) if _is_index(path) else _read_header(path).entries)


def located(path: Path, name: str | None) -> tuple[Path, str | None]:
    """The file that holds the tensor's bytes, and its name there. Only an index leads to another file."""
    if not _is_index(path):
        return path, name
    shards = _read_index(path)
    # Only a tensor that was named is followed, so a set's manifest cannot use an index to reach outside the set.
    name = _named(name, list(shards))
    # The text is judged, by the rules of either system, and not where a link leads: Hugging Face's cache links each
    # shard to a file in another folder.
    shard = PureWindowsPath(shards[name])
    if shard.anchor or ".." in shard.parts:
        raise InvalidArgument(f"the index puts {name!r:.200} in {shards[name]!r:.200}, outside its own folder")
    if shard.suffix.lower() != ".safetensors" or not shards[name].isprintable():
        raise InvalidArgument(f"the index puts {name!r:.200} in {shards[name]!r:.200}, which is no .safetensors file")
    return path.parent.joinpath(*shard.parts), name


def read(path: Path, fmt: Format | None, shape: Shape | None, name: str | None) -> Array:
    """A file with one tensor needs no `name`. No other tensor's dtype matters, and none of its bytes is read."""
    if _is_index(path):
        shard, name = located(path, name)
        try:
            with reading(shard):
                return read(shard, fmt, shape, name)
        except InvalidFile as error:
            raise InvalidArgument(f"{name!r:.200} is in the shard {error}") from None
    header = _read_header(path)
    name = _chosen(name, list(header.entries))
    entry = header.entries[name]
    stored = _stored_format(name, entry, header.metadata)
    begin, end = entry.data_offsets
    require_possible_shape(entry.shape)
    codes = bin_file.codes_at(path, header.data_offset + begin, end - begin, _FORMAT_OF[entry.dtype], entry.shape)
    return as_declared(codes, stored, fmt, shape)


def encode(codes: Array, fmt: Format, name: str) -> Iterator[bytes]:
    """A type that the format lacks takes a byte for each value. So do packed rows that would end inside a byte."""
    has_whole_rows = not fmt.is_packed or (codes.ndim > 0 and codes.shape[-1] % 2 == 0)
    stored = fmt if fmt in _CODE_OF and has_whole_rows else UINT8
    header: dict[str, Any] = {} if stored == fmt else {_METADATA: {_TYPE_KEY.format(name): fmt.name}}
    header[name] = {"dtype": _CODE_OF[stored], "shape": codes.shape, "data_offsets": [0, codes.size * stored.bits // 8]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(_LENGTH_BYTES, "little") + text
    for chunk in flat_chunks(codes):
        yield bin_file.encode_chunk(chunk, stored)


def _chosen(name: str | None, names: list[str]) -> str:
    return names[0] if name is None and len(names) == 1 else _named(name, names)


def _named(name: str | None, names: list[str]) -> str:
    if name is not None and name in names:
        return name
    if not names:
        raise InvalidArgument("the file holds no tensor")
    likely = sorted(names, key=lambda each: (name or "") not in each)[:_NAMES_SHOWN]
    listed = ", ".join(f"{each!r:.200}" for each in likely)
    if len(names) > len(likely):
        listed += f" and {len(names) - len(likely):,} more"
    if name is None:
        raise InvalidArgument(f"the file holds {count_of(len(names), 'tensor')}; name one, as in FILE#TENSOR: {listed}")
    raise InvalidArgument(f"no tensor is named {name!r}{suggestion(name, names)}; the file holds {listed}")


def _stored_format(name: str, entry: _Entry, metadata: dict[str, str]) -> Format:
    if entry.dtype not in _FORMAT_OF:
        raise InvalidArgument(f"{name!r:.200} holds {entry.dtype!r:.40}, which is no modelled dtype")
    if (label := metadata.get(_TYPE_KEY.format(name))) is None:
        return _FORMAT_OF[entry.dtype]
    if _FORMAT_OF[entry.dtype] != UINT8 or label not in _STORED_AS_BYTES:
        raise InvalidArgument(
            f"the metadata calls the {entry.dtype} tensor {name!r:.200} {label!r:.40}; "
            f"allowed: {' or '.join(_STORED_AS_BYTES)}, for U8"
        )
    return _STORED_AS_BYTES[label]


def _is_index(path: Path) -> bool:
    return path.suffix.lower() == INDEX_SUFFIX


def _read_index(path: Path) -> dict[str, str]:
    with reading(path, MAX_HEADER_BYTES):
        text = path.read_bytes()
    try:
        return msgspec.convert(json.loads(text, object_pairs_hook=_without_repeats), _Index).weight_map
    except (ValueError, msgspec.ValidationError) as error:
        raise InvalidArgument(f"not the index of a sharded .safetensors checkpoint: {error}") from None


def _read_header(path: Path) -> _Header:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_LENGTH_BYTES + 1)
        if start[_LENGTH_BYTES:] != b"{":
            raise InvalidArgument(_why_no_header(start))
        length = int.from_bytes(start[:_LENGTH_BYTES], "little")
        if length > MAX_HEADER_BYTES:
            raise InvalidArgument(f"the header has {length:,} bytes; the limit is {MAX_HEADER_BYTES:,}")
        if (data_offset := _LENGTH_BYTES + length) > size:
            raise InvalidArgument("too short: the file ends inside its header")
        file.seek(_LENGTH_BYTES)
        text = file.read(length)
    try:
        fields = json.loads(text.decode(), object_pairs_hook=_without_repeats)
        metadata = msgspec.convert(fields.pop(_METADATA, None) or {}, dict[str, str])
        entries = msgspec.convert(fields, dict[str, _Entry])
    except (ValueError, msgspec.ValidationError) as error:
        raise InvalidArgument(f"the safetensors header is damaged: {error}") from None
    _require_end_to_end(entries, size - data_offset)
    return _Header(entries, metadata, data_offset)


def _why_no_header(start: bytes) -> str:
    if start.startswith(b"version h"):
        return "a Git LFS pointer, not the checkpoint; run git lfs pull"
    return "not a .safetensors file" if start else "empty"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two equal keys counts."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"it has {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.200} twice")
    return fields


def _require_end_to_end(entries: dict[str, _Entry], size: int) -> None:
    position = 0
    for name, entry in sorted(entries.items(), key=lambda item: item[1].data_offsets):
        begin, end = entry.data_offsets
        if begin != position or end < begin:
            raise InvalidArgument(f"the safetensors header is damaged: a gap or an overlap at {name!r:.200}")
        position = end
    if position != size:
        verdict = "too short" if size < position else "too long"
        raise InvalidArgument(f"{verdict}: {size:,} bytes of data, where the header lists {position:,}")
