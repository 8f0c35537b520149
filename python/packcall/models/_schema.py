"""tf2xla's protobuf message classes, built at run time so that no generated code is needed."""

from __future__ import annotations

import functools
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._data_type import DataType

_PACKAGE = "tensorflow.tf2xla"
_SCALARS = ("string", "int64", "bool")

# Each message's fields, by number. Feed and Fetch number `name` and `shape` differently.
_MESSAGES = {
    "Dim": {1: "int64 size", 2: "string name"},
    "TensorShapeProto": {2: "repeated Dim dim", 3: "bool unknown_rank"},
    "TensorId": {1: "string node_name", 2: "int64 output_index"},
    "Feed": {1: "TensorId id", 2: "TensorShapeProto shape", 3: "string name", 4: "DataType type"},
    "Fetch": {1: "TensorId id", 2: "string name", 3: "TensorShapeProto shape", 4: "DataType type"},
    "Variable": {
        1: "string node_name",
        2: "string name",
        3: "TensorShapeProto shape",
        4: "DataType type",
        5: "bool readonly",
    },
    "Config": {1: "repeated Feed feed", 2: "repeated Fetch fetch", 3: "repeated Variable variable"},
}


def protobuf_module(name: str) -> Any:
    """Import ``google.protobuf.<name>``."""
    import_optional("google.protobuf", "models", "reading or writing a signature")
    return import_optional(f"google.protobuf.{name}", "models", "reading or writing a signature")


def new_proto(message: str) -> Any:
    """Return an empty protobuf message of the named type."""
    return _message_classes()[message]()


@functools.cache
def _message_classes() -> dict[str, Any]:
    file = protobuf_module("descriptor_pb2").FileDescriptorProto(
        name="packcall/tf2xla.proto", package=_PACKAGE, syntax="proto3"
    )
    data_type = file.enum_type.add(name="DataType")
    for member in DataType:
        data_type.value.add(name=member.name, number=member.value)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            _declare(message.field.add(number=number), declaration)

    # TensorFlow puts the same names in the default pool, and may be imported beside us.
    pool = protobuf_module("descriptor_pool").DescriptorPool()
    pool.Add(file)
    class_of = protobuf_module("message_factory").GetMessageClass
    return {name: class_of(pool.FindMessageTypeByName(f"{_PACKAGE}.{name}")) for name in _MESSAGES}


def _declare(field: Any, declaration: str) -> None:
    *repeated, kind, field.name = declaration.split()
    field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
    if kind in _SCALARS:
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type = field.TYPE_ENUM if kind == "DataType" else field.TYPE_MESSAGE
        field.type_name = f".{_PACKAGE}.{kind}"
