"""Adds two longs from a blocking Unix socket, for one connection at a time."""

import os
import socket
import struct
import sys
import threading

import work


def main() -> None:
    """Prints a line once it listens at the path that it is given, and serves until stdin closes."""
    listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
    print(0, flush=True)
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    unpack, pack = struct.Struct(">qq").unpack, struct.Struct(">q").pack
    while True:
        with listener.accept()[0] as connection:
            while request := connection.recv(16):
                connection.send(pack(work.add(*unpack(request))))


if __name__ == "__main__":
    main()
