// The transport to a JVM in another process: a mailbox in shared memory, with a Unix socket or a
// named pipe as its doorbell. Channel.java is the other end.
#pragma once

#include "python/peer.h"

namespace packcall {

// Python: use_channels(peer). Makes channels carry the peer's calls to Java.
PyObject* use_channels(PyObject* module, PyObject* args);

// Python: open_channel(socket, mailbox_fd, call_id) -> capsule, which keeps the socket object.
// Calls on it that have no id get this one.
PyObject* open_channel(PyObject* module, PyObject* args);

// Python: serve_channel(peer, capsule). Answers calls until Java closes the channel.
PyObject* serve_channel(PyObject* module, PyObject* args);

// Python: map_file(fd, size) -> (address, keeper). It stays mapped while the keeper lives.
PyObject* map_file(PyObject* module, PyObject* args);

// Python: make_private(address, size). Replaces a whole shared mapping by zeros of this process's.
PyObject* make_private(PyObject* module, PyObject* args);

// Python: watch_parent(fd, folders). Makes this process lead a group. When `fd` reaches its end the
// JVM is gone: the folders are removed and the process group is killed, even if the GIL is stuck.
PyObject* watch_parent(PyObject* module, PyObject* args);

}  // namespace packcall
