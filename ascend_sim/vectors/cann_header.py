"""The protobuf message that opens a CANN operator dump, with the fields that are read."""

import functools
from typing import Any

from ascend_sim.base.errors import InvalidArgument

# Each field's number and type. A star marks a repeated one. Text is taken as bytes, as it need not be UTF-8.
_TENSOR = {"data_type": (1, "int32"), "format": (2, "int32"), "shape": (3, "Shape")}
_MESSAGES = {
    "Shape": {"dim": (1, "*uint64")},
    "Original": {"format": (4, "int32")},
    "Input": _TENSOR | {"size": (5, "uint64"), "original_shape": (6, "Shape"), "sub_format": (7, "int32")},
    "Output": _TENSOR
    | {
        "original_op": (4, "Original"),
        "size": (6, "uint64"),
        "original_shape": (7, "Shape"),
        "sub_format": (8, "int32"),
    },
    "Memory": {"size": (3, "uint64")},
    "Attr": {"name": (1, "bytes"), "value": (2, "bytes")},
    "DumpData": {
        "version": (1, "bytes"),
        "output": (3, "*Output"),
        "input": (4, "*Input"),
        "buffer": (5, "*Memory"),
        "attr": (7, "*Attr"),
        "space": (8, "*Memory"),
    },
}


def parse_header(data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return _dump_data().FromString(data)
    except DecodeError:
        raise InvalidArgument("the header of this CANN operator dump is damaged") from None


@functools.cache
def _dump_data() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="dump_data.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, declared) in fields.items():
            kind = declared.removeprefix("*")
            label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("DumpData"))
