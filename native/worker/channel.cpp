#include "worker/channel.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

#include "platform/process.h"
#include "platform/threads.h"
#include "python/calls.h"

namespace packcall {
namespace {

constexpr char kCapsuleName[] = "packcall.channel";
constexpr size_t kChunkBytes = 64 << 10;

using Clock = std::chrono::steady_clock;

// The two sides take turns. A message longer than a chunk goes piece by piece, each but the last
// answered by an empty post.
struct Mailbox {
  struct alignas(64) Side {
    std::atomic<uint32_t> posts;
    uint32_t message_size;
    // From Java, for how long Python may yield before it sleeps. From Python, how long it did.
    std::atomic<uint32_t> yield_micros;
  };
  Side java, python;
  alignas(64) std::atomic<uint32_t> java_asleep;
  alignas(64) std::atomic<uint32_t> python_asleep;
  // Java's post count when its last message had been read whole: a call that a dead worker never
  // took may safely go to another.
  alignas(64) std::atomic<uint32_t> taken;
  alignas(64) uint8_t chunk[kChunkBytes];
};
static_assert(offsetof(Mailbox, chunk) == 320);

// Used by one thread at a time. Nothing here needs the GIL; false means that Java has gone.
class Channel {
 public:
  Channel(int socket, Mailbox* mailbox) : doorbell_(socket), mailbox_(mailbox) {}
  ~Channel() { unmap(mailbox_, sizeof(Mailbox)); }

  bool send(const Writer& message) {
    for (size_t sent = 0;;) {
      size_t piece = std::min(kChunkBytes, message.size() - sent);
      std::memcpy(mailbox_->chunk, message.data() + sent, piece);
      mailbox_->python.message_size = static_cast<uint32_t>(message.size());
      post();
      if ((sent += piece) == message.size()) return true;
      if (!await()) return false;
    }
  }

  bool receive(Writer& message) {
    if (!await()) return false;
    size_t size = mailbox_->java.message_size;
    message.rewind(0);
    uint8_t* target = message.reserve(size);
    if (!target) return false;
    for (size_t received = 0;;) {
      size_t piece = std::min(kChunkBytes, size - received);
      std::memcpy(target + received, mailbox_->chunk, piece);
      if ((received += piece) == size) break;
      post();
      if (!await()) return false;
    }
    mailbox_->taken.store(seen_, std::memory_order_release);
    return size >= sizeof(Header);
  }

 private:
  void post() {
    auto micros = static_cast<uint32_t>(std::exchange(yielded_, {}).count());
    mailbox_->python.yield_micros.store(micros, std::memory_order_relaxed);
    mailbox_->python.posts.fetch_add(1);
    if (mailbox_->java_asleep.load()) doorbell_.ring();
  }

  bool arrived() const { return mailbox_->java.posts.load() != seen_; }

  // Channel.java has the policy, and its reasons.
  void spin() {
    for (int i = 0; i < 64 && !arrived(); ++i) relax_cpu();
    if (arrived()) return;
    std::chrono::microseconds limit{mailbox_->java.yield_micros.load(std::memory_order_relaxed)};
    Clock::time_point start = Clock::now(), now = start;
    for (; !arrived() && now - start < limit; now = Clock::now()) std::this_thread::yield();
    yielded_ = std::chrono::duration_cast<std::chrono::microseconds>(now - start);
  }

  bool await() {
    spin();
    while (!arrived()) {
      mailbox_->python_asleep.store(1);
      bool is_open = arrived() || doorbell_.wait();
      mailbox_->python_asleep.store(0);
      if (!is_open) return false;
    }
    ++seen_;
    return true;
  }

  Doorbell doorbell_;
  Mailbox* mailbox_;
  uint32_t seen_ = 0;
  std::chrono::microseconds yielded_{};
};

// The channel of the call that this thread is part of; nested calls use it too.
thread_local Channel* current_channel = nullptr;

Channel* as_channel(PyObject* capsule) {
  return static_cast<Channel*>(PyCapsule_GetPointer(capsule, kCapsuleName));
}

PyObject* crossing_action = nullptr;

void run_crossing_action() {
  PyRef action = PyRef::borrow(crossing_action);
  PyRef cancellation;
  while (!PyRef::take(PyObject_CallNoArgs(action.get()))) {
    if (cancellation || PyErr_ExceptionMatches(PyExc_Exception)) {
      PyErr_WriteUnraisable(action.get());
      break;
    }
    cancellation = take_exception();  // it is meant for the call, which gets it afterwards
  }
  if (cancellation) {
    PyThreadState_SetAsyncExc(PyThread_get_thread_ident(),
                              reinterpret_cast<PyObject*>(Py_TYPE(cancellation.get())));
  }
}

// Sends `message` if it is not empty, and answers calls until something else arrives in its place.
bool converse(Peer* peer, Channel& channel, Writer& message) {
  for (;;) {
    if (crossing_action) run_crossing_action();
    {
      WithoutGil unlocked;
      if (message.size() > 0 && !channel.send(message)) return false;
      message.shrink();
      if (!channel.receive(message)) return false;
    }
    if (crossing_action) run_crossing_action();
    if (message.data()[0] == kReturn || message.data()[0] == kRaise) return true;
    dispatch(peer, current_thread(), message.data(), message.size(), message);
    if (forked) exit_at_once(0);  // a forked child that returns from a call must not answer it
  }
}

class ChannelTransport final : public Transport {
 public:
  bool acquire(Peer* peer, Lease& lease) override {
    if (!current_channel) {  // a thread of Python's own
      PyRef borrowed = call_method(peer->object(), "borrow_channel");
      if (!borrowed || !(current_channel = as_channel(borrowed.get()))) return false;
      lease.state = borrowed.release();
    }
    lease.frame = new uint8_t[kFrameBytes];
    return true;
  }

  bool exchange(Peer* peer, Lease&, Writer& message) override {
    return converse(peer, *current_channel, message) ||
           fail(PyExc_RuntimeError, "the connection to the JVM has closed");
  }

  void release(Peer* peer, Lease& lease) override {
    delete[] lease.frame;
    if (PyRef borrowed = PyRef::take(static_cast<PyObject*>(lease.state))) {
      current_channel = nullptr;
      PyRef error = PyErr_Occurred() ? take_exception() : PyRef();
      if (!call_method(peer->object(), "return_channel", borrowed.get())) PyErr_Clear();
      if (error) raise_exception(std::move(error));
    }
  }
};

}  // namespace

PyObject* use_channels(PyObject*, PyObject* args) {
  Peer* peer;
  if (!PyArg_ParseTuple(args, "O!", peer_type, &peer)) return nullptr;
  peer->state->transport = std::make_unique<ChannelTransport>();
  Py_RETURN_NONE;
}

PyObject* open_channel(PyObject*, PyObject* args) {
  int socket, file;
  if (!PyArg_ParseTuple(args, "ii", &socket, &file)) return nullptr;
  void* memory = map_shared(file, sizeof(Mailbox));
  if (!memory) return PyErr_SetFromErrno(PyExc_OSError);
  return PyCapsule_New(new Channel(socket, static_cast<Mailbox*>(memory)), kCapsuleName,
                       [](PyObject* capsule) { delete as_channel(capsule); });
}

PyObject* serve_channel(PyObject*, PyObject* args) {
  Peer* peer;
  PyObject* capsule;
  if (!PyArg_ParseTuple(args, "O!O", peer_type, &peer, &capsule)) return nullptr;
  if (!(current_channel = as_channel(capsule))) return nullptr;
  std::vector<uint8_t> frame(kChunkBytes);
  Writer message(frame.data(), frame.size());
  converse(peer, *current_channel, message);
  current_channel = nullptr;
  Py_RETURN_NONE;
}

PyObject* at_crossings(PyObject*, PyObject* action) {
  Py_XSETREF(crossing_action, action == Py_None ? nullptr : Py_NewRef(action));
  Py_RETURN_NONE;
}

PyObject* map_file(PyObject*, PyObject* args) {
  int file;
  unsigned long long size;
  if (!PyArg_ParseTuple(args, "iK", &file, &size)) return nullptr;
  void* memory = map_shared(file, size);
  if (!memory) return PyErr_SetFromErrno(PyExc_OSError);
  PyObject* keeper = PyCapsule_New(memory, nullptr, [](PyObject* capsule) {
    unmap(PyCapsule_GetPointer(capsule, nullptr),
          reinterpret_cast<size_t>(PyCapsule_GetContext(capsule)));
  });
  if (keeper) PyCapsule_SetContext(keeper, reinterpret_cast<void*>(size));
  return Py_BuildValue("NN", PyLong_FromVoidPtr(memory), keeper);
}

PyObject* make_private(PyObject*, PyObject* args) {
  unsigned long long address, size;
  if (!PyArg_ParseTuple(args, "KK", &address, &size)) return nullptr;
  if (!map_private_over(reinterpret_cast<void*>(address), size)) {
    return PyErr_SetFromErrno(PyExc_OSError);
  }
  Py_RETURN_NONE;
}

PyObject* watch_parent(PyObject*, PyObject* args) {
  int lifeline;
  const char *first, *second;
  if (!PyArg_ParseTuple(args, "i(yy)", &lifeline, &first, &second)) return nullptr;
  std::thread([lifeline, first = std::string(first), second = std::string(second)] {
    for (Doorbell parent(lifeline); parent.wait();) {
    }
    remove_folder(first);
    remove_folder(second);
    exit_with_children();
  }).detach();
  Py_RETURN_NONE;
}

}  // namespace packcall
