// The worker's transport: a mailbox in shared memory, with a Unix socket as its doorbell.
// Channel.java is the other end.
#pragma once

#include "python/peer.h"

namespace packcall {

std::unique_ptr<Transport> new_channel_transport();

// Python: open_channel(socket_fd, mailbox_fd) -> capsule. Takes over the socket.
PyObject* open_channel(PyObject* module, PyObject* args);

// Answers calls until Java closes the channel.
PyObject* serve_channel(Peer* peer, PyObject* capsule);

// Python: watch_parent(fd, folders). When `fd` reaches its end the JVM is gone: the folders are
// removed and the process group is killed, even if the GIL is stuck.
PyObject* watch_parent(PyObject* module, PyObject* args);

}  // namespace packcall
