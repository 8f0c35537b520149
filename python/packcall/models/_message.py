"""The binary and text codecs that every signature message shares."""

from __future__ import annotations

import abc
import copy
import io
from typing import Any, BinaryIO, ClassVar, TypeVar

from packcall.models._errors import SignatureError
from packcall.models._schema import new_proto, protobuf_module
from packcall.models._text_form import format_text, parse_text

MAX_MESSAGE_BYTES = 1 << 20
_MAX_VARINT_BYTES = 10

_Self = TypeVar("_Self", bound="Message")


class Message(abc.ABC):
    """A mutable value with a protobuf form. Equal when all fields are; not hashable.

    Decoding drops fields that the schema lacks and raises ``SignatureError`` for malformed
    input, or for more than 1 MiB of it.
    """

    _PROTO_NAME: ClassVar[str]

    @abc.abstractmethod
    def _store(self, proto: Any) -> None:
        """Write the fields into an empty protobuf message."""

    @classmethod
    @abc.abstractmethod
    def _from_proto(cls: type[_Self], proto: Any) -> _Self:
        """Build a value from a protobuf message."""

    def encode(self) -> bytes:
        """Return the binary form."""
        return bytes(self._to_proto().SerializeToString(deterministic=True))

    def encoded_len(self) -> int:
        """Return the size of the binary form, without a length delimiter."""
        return int(self._to_proto().ByteSize())

    def encode_length_delimited(self) -> bytes:
        """Return the binary form after its length, so that messages can follow each other."""
        body = self.encode()
        return _varint(len(body)) + body

    @classmethod
    def decode(cls: type[_Self], data: bytes) -> _Self:
        """Read the binary form."""
        message = cls()
        message.merge(data)
        return message

    @classmethod
    def decode_length_delimited(cls: type[_Self], data: bytes | BinaryIO) -> _Self:
        """Read the first length-delimited message. A stream is left at the next one."""
        return cls.decode(_read_delimited(data))

    def merge(self, data: bytes) -> None:
        """Decode into this message: set fields overwrite, nested ones merge, lists grow.

        A failed merge changes nothing.
        """
        check_size(len(data))
        proto = self._to_proto()
        try:
            proto.MergeFromString(bytes(data))
        except (protobuf_module("message").DecodeError, UnicodeDecodeError) as error:
            raise SignatureError(
                f"these {len(data)} bytes are not a binary {type(self).__name__}: "
                f"they are truncated, or of another format ({error})"
            ) from error
        vars(self).update(vars(self._from_proto(proto)))

    def merge_length_delimited(self, data: bytes | BinaryIO) -> None:
        """Merge the first length-delimited message. A stream is left at the next one."""
        self.merge(_read_delimited(data))

    def to_text(self) -> str:
        """Return the protobuf text form."""
        return format_text(self._to_proto())

    @classmethod
    def from_text(cls: type[_Self], text: str) -> _Self:
        """Read the protobuf text form. An error gives its line and column."""
        check_size(len(text))
        proto = new_proto(cls._PROTO_NAME)
        parse_text(text, proto)
        return cls._from_proto(proto)

    def clear(self) -> None:
        """Reset every field to its default."""
        vars(self).update(vars(type(self)()))

    def clone(self: _Self) -> _Self:
        """Return a copy that shares nothing mutable with this message."""
        return copy.deepcopy(self)

    def clone_from(self: _Self, source: _Self) -> None:
        """Make this message a copy of ``source``."""
        if type(source) is not type(self):
            raise TypeError(f"expected a {type(self).__name__}, got {type(source).__name__}")
        vars(self).update(vars(source.clone()))

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def _to_proto(self) -> Any:
        proto = new_proto(self._PROTO_NAME)
        try:
            self._store(proto)
        except (TypeError, ValueError) as error:
            raise SignatureError(f"cannot encode {self!r}: {error}") from error
        return proto


def check_size(size: int) -> None:
    """Refuse input that no signature is large enough to explain."""
    if size > MAX_MESSAGE_BYTES:
        raise SignatureError(
            f"a signature may take up to {MAX_MESSAGE_BYTES} bytes, and this is larger: "
            "check that it is not the model itself"
        )


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _read_delimited(data: bytes | BinaryIO) -> bytes:
    stream = io.BytesIO(data) if isinstance(data, (bytes, bytearray, memoryview)) else data
    length = 0
    for position in range(_MAX_VARINT_BYTES):
        byte = stream.read(1)
        if not byte:
            raise SignatureError("the data is truncated: it ends before a length delimiter does")
        length |= (byte[0] & 0x7F) << (7 * position)
        if byte[0] < 0x80:
            break
    else:
        raise SignatureError(f"a length delimiter is longer than {_MAX_VARINT_BYTES} bytes")
    check_size(length)

    body = b""
    while len(body) < length:  # A pipe may hand over less than was asked for.
        chunk = stream.read(length - len(body))
        if not chunk:
            raise SignatureError(f"the data is truncated: expected {length} bytes, got {len(body)}")
        body += chunk
    return body
