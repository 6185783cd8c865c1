"""The vendor's dump files, built by hand from the description of their formats, with no protobuf library."""

import struct

import numpy as np

DUMP_TYPES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int32": 7, "uint64": 10, "bfloat16": 27}
DUMP_TYPES |= {"int4": 28, "hifloat8": 33, "float8_e5m2": 34, "float8_e4m3fn": 35, "float8_e8m0fnu": 36}


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def entry(tensor, **changes):
    """None is an absent tensor that keeps its place."""
    if tensor is None or isinstance(tensor, dict):
        return tensor or {"data_type": 0, "format": 0, "shape": [], "data": b""}
    data_type = DUMP_TYPES[tensor.dtype.names[0] if tensor.dtype.names else tensor.dtype.name]
    return {"data_type": data_type, "format": 2, "shape": tensor.shape, "data": tensor.tobytes()} | changes


def _message(each, is_output):
    def shape(number, sizes):
        return field(number, field(1, b"".join(map(varint, sizes))))

    return b"".join(
        [
            field(1, each["data_type"]) + field(2, each["format"]) + shape(3, each["shape"]),
            field(5 + is_output, each.get("size", len(each["data"]))),
            shape(6 + is_output, each["original"]) if "original" in each else b"",
            field(7 + is_output, each.get("groups", 0)),
        ]
    )


def cann_dump(inputs, outputs, attrs=None, workspace=b""):
    inputs, outputs = [entry(each) for each in inputs], [entry(each) for each in outputs]
    header = field(1, b"2.0") + b"".join(field(3, _message(each, True)) for each in outputs)
    header += b"".join(field(4, _message(each, False)) for each in inputs) + field(6, b"node")
    header += b"".join(field(7, field(1, k.encode()) + field(2, v.encode())) for k, v in (attrs or {}).items())
    header += field(8, field(3, len(workspace))) if workspace else b""
    return struct.pack("<Q", len(header)) + header + b"".join(each["data"] for each in inputs + outputs) + workspace


def write_call(folder, op_type, inputs, outputs, node="node", time=1, attrs=None):
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / f"{op_type}.{node}.7.2.{time}").write_bytes(cann_dump(inputs, outputs, attrs))
    return path


def atb_dump(data, dtype, dims, format=2):
    keys = f"$Version=1.0\n$Object.Count=1\n$Object.Length={len(data)}\nformat={format}\ndtype={dtype}\n"
    return f"{keys}dims={','.join(map(str, dims))}\n$Object.data=0,{len(data)}\n$End=1\n".encode() + data


def normal(shape, dtype=np.float16, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)
