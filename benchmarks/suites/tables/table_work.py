"""What TableBench.java calls. As a program, it is the Arrow IPC peer."""

import socket
import sys
from typing import Any

import pandas as pd
import pyarrow as pa


def frame(df: pd.DataFrame) -> pd.DataFrame:
    assert isinstance(df, pd.DataFrame)
    return df


def dicts(rows: list[dict[str, Any]]) -> Any:
    # As float64, a missing discount would come back as NaN.
    return frame(pd.DataFrame(rows).astype({"discount": "Float64"})).to_dict("records")


def arrow(table: pa.Table) -> pa.Table:
    assert isinstance(table, pa.Table)
    return table.slice(0)  # a new object, which no bridge can know for its own argument


def size(table: pa.Table) -> int:
    return int(table.nbytes)


def _serve_ipc(path: str) -> None:
    """Answers each stream with a stream, until Java closes the connection."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 22)
        connection.connect(path)
        source, sink = connection.makefile("rb", 1 << 17), connection.makefile("wb", 1 << 17)
        while source.peek(1):
            table = arrow(pa.ipc.open_stream(source).read_all())
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            sink.flush()


if __name__ == "__main__":
    _serve_ipc(sys.argv[1])
