"""Makes messages for the fuzzers: well-formed ones of every shape, most of them then damaged."""

import random
import signal
import struct
import sys

CALL, RETURN, RAISE, RELEASE = range(1, 5)
NONE, FALSE, TRUE, INT, FLOAT, LATIN1, UTF16, BYTES, LIST, SET, MAP, RECORD, HANDLE, EXTENSION = (
    range(14)
)
HOME, TENSOR = 0, 4
HEADER = struct.Struct("=BBHIQII")

EDGES = (0, 1, -1, 2, 127, 255, 256, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63))
TEXTS = ("", "a", "é\0", "😀", "\ud800", "1.5", "UTC", "1e999999999", "x" * 300)
SCHEMAS = (b"Point\0x\0y", b"Twice\0x\0x", b"Empty", b"", b"\xff\0\0")
EXTENSIONS = (
    *(f"java.math.{name}" for name in ("BigInteger", "BigDecimal")),
    *(f"java.time.{name}" for name in ("Instant", "LocalDate", "LocalDateTime", "ZonedDateTime")),
    *("java.time.Duration", "java.util.UUID", "java.nio.file.Path", "java.lang.Enum", "unknown"),
)


class _Builder:
    def __init__(self, rng):
        self.rng, self.data, self.handles = rng, bytearray(HEADER.size), []

    def put(self, layout, *fields):
        self.data += struct.pack("=" + layout, *fields)

    def counted(self, tag, payload):
        self.put("BI", tag, len(payload))
        self.data += payload

    def value(self, depth=0):
        rng = self.rng
        tag = rng.randrange(EXTENSION + 1 if depth < 4 else LIST)
        if tag <= TRUE:
            self.put("B", tag)
        elif tag in (INT, FLOAT):
            self.put("Bq", tag, rng.choice(EDGES))
        elif tag in (LATIN1, BYTES):
            self.counted(tag, rng.choice(TEXTS).encode("utf-8", "surrogatepass"))
        elif tag == UTF16:
            units = rng.choice(TEXTS).encode("utf-16", "surrogatepass")[2:]
            self.put("BI", tag, len(units) // 2)
            self.data += bytes(len(self.data) % 2) + units
        elif tag in (LIST, SET, MAP):
            self.put("BI", tag, count := rng.randrange(5))
            self.values(count * (2 if tag == MAP else 1), depth)
        elif tag == RECORD:
            self.put("BII", tag, rng.choice((0, 0, 0, 1)), len(schema := rng.choice(SCHEMAS)))
            self.data += schema
            self.values(rng.choice((0, 2, 2)), depth)
            self.put("B", NONE)
        elif tag == HANDLE:
            self.put("BI", tag, len(self.handles))
            self.handles.append(rng.randrange(11))
        else:
            self.put("B", tag)
            self.counted(LATIN1, rng.choice(EXTENSIONS).encode())
            self.value(depth + 1)

    def values(self, count, depth):
        for _ in range(count):
            self.value(depth + 1)

    def trailer(self):
        rng = self.rng
        self.put("I", len(self.handles))
        for kind in self.handles:
            self.put("BQ", kind, 1 << 32 | rng.randrange(4))
            if kind == TENSOR:
                shape = [rng.choice(EDGES) for _ in range(rng.randrange(3))]
                code, bits = rng.randrange(7), rng.choice((8, 16, 32, 64))
                self.put("BBBBiiIQ", code, bits, 0, len(shape), 1, 0, 3, rng.choice((0, 64)))
                self.put(f"{len(shape)}q3s", *shape, b"0/a")
            elif kind != HOME:
                self.put("I4s", 4, b"name")
        self.put("I", count := rng.randrange(3))
        for _ in range(count):
            self.put("QI", 1 << 32 | rng.randrange(4), rng.randrange(2))


def _damage(rng, data):
    at = rng.randrange(len(data) + 1)
    match rng.randrange(6):
        case 0:
            del data[at:]
        case 1:
            data[at : at + 1] = rng.randbytes(1)
        case 2:
            data[at : at + 4] = struct.pack("=I", rng.choice(EDGES) % 2**32)
        case 3:
            data[at:at] = data[rng.randrange(len(data) + 1) :][:40]
        case 4:
            del data[at : at + rng.randrange(1, 9)]
        case 5:
            data[at:at] = struct.pack("=BI", rng.choice((LIST, SET)), 1) * rng.choice(
                (3, 199, 3000)
            )


def generate(seed):
    """Endless calls of the built-in "identity", which both sides have and which is harmless."""
    rng = random.Random(seed)
    while True:
        message = _Builder(rng)
        message.counted(LATIN1, b"identity")
        message.value()
        trailer = len(message.data) if message.handles or rng.random() < 0.1 else 0
        if trailer:
            message.trailer()
        kind = CALL if rng.random() < 0.95 else rng.choice((RETURN, RAISE, RELEASE))
        HEADER.pack_into(message.data, 0, kind, rng.randrange(2), 0, 2, 0, 0, trailer)
        for _ in range(rng.choice((0, 1, 1, 2, 4))):
            _damage(rng, message.data)
        yield bytes(message.data)


if __name__ == "__main__":
    # For FuzzJava: each message follows its length, until the reader goes away.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for each in generate(int(sys.argv[1])):
        sys.stdout.buffer.write(struct.pack(">I", len(each)) + each)
