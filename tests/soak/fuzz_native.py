"""Feeds the native decoder for SECONDS from SEED. Each message must get a well-formed reply."""

import collections
import sys
import tempfile
import time

import messages

from packcall._hosts.worker.worker import WorkerPeer


def main(seconds, seed):
    replies = collections.Counter()
    end = time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        for count, message in enumerate(messages.generate(seed)):
            if count % 1000 == 0:  # nothing here releases the exceptions that a peer exports
                peer = WorkerPeer((folder, folder), "fuzz")
            reply = peer.dispatch(message)
            assert len(reply) > messages.HEADER.size, message.hex()
            replies[reply[0]] += 1
            if time.monotonic() > end and count >= 1000:
                break
    assert set(replies) == {messages.RETURN, messages.RAISE}, replies
    print(f"{replies.total()} messages, {replies[messages.RETURN]} accepted")


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
