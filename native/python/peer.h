// Python's end of a connection to one copy of the Java library, and its references into Java.
#pragma once

#include "platform/threads.h"
#include "python/handles.h"
#include "wire/frame.h"

#include <atomic>
#include <memory>

namespace packcall {

struct Peer;

// Carries a call to Java. Each host implements it.
class Transport {
 public:
  // One call's hold on a frame or a channel.
  struct Lease {
    uint8_t* frame = nullptr;  // kFrameBytes long
    void* state = nullptr;
  };

  virtual ~Transport() = default;
  // False, with an error set, if Java cannot be reached.
  virtual bool acquire(Peer* peer, Lease& lease) = 0;
  // Replaces `message` by its reply, serving nested calls meanwhile. Drops the GIL to wait.
  virtual bool exchange(Peer* peer, Lease& lease, Writer& message) = 0;
  virtual void release(Peer* peer, Lease& lease) = 0;
  // Sets whether the Java library is kept from being unloaded between calls.
  virtual void hold(bool) {}
  virtual bool is_unloaded() { return false; }
};

struct Release {
  uint64_t id;
  uint32_t times_sent_home;
};

struct PeerState {
  HandleTable exports;
  Mutex mutex;                    // for the releases, each JavaRef's count, and the crossing action
  std::vector<Release> releases;  // ride on the next message
  std::atomic<bool> any_releases{false};
  bool has_releases() const { return any_releases.load(std::memory_order_relaxed); }
  std::unique_ptr<Transport> transport;        // given by the host that made the peer
  unsigned fork_depth = packcall::fork_depth;  // of the process that it was made in
  PyRef crossing_action;
  bool shares_addresses = false;
  std::atomic<bool> abandoned{false};
};

// packcall._native.Peer. Its Python subclass supplies everything that is rare or slow.
struct Peer {
  PyObject ob_base;
  PeerState* state;

  PyObject* object() { return &ob_base; }
};

// packcall._native.JavaRef: holds one entry of the Java side's table.
struct JavaRef {
  PyObject ob_base;
  Peer* peer;
  uint64_t id;
  uint32_t times_sent_home;
};

extern PyTypeObject* peer_type;
extern PyTypeObject* java_ref_type;

bool add_peer_types(PyObject* module);
// Takes over the sender's count on `id`.
PyRef new_java_ref(Peer* peer, uint64_t id);

// Null, with an error set, if no host has given the peer one.
inline Transport* transport_of(Peer* peer) {
  if (!peer->state->transport) fail(PyExc_RuntimeError, "this peer is not connected to Java");
  return peer->state->transport.get();
}

inline JavaRef* as_java_ref(PyObject* object) {
  return Py_IS_TYPE(object, java_ref_type) ? reinterpret_cast<JavaRef*>(object) : nullptr;
}

}  // namespace packcall
