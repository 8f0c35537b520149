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
constexpr std::chrono::microseconds kSoon{200};

// The two sides take turns. A message longer than a chunk goes piece by piece, each but the last
// answered by an empty post.
//
// The ordering relies on no processor's own, as Arm's is weak:
// - The chunk and the size are plain memory. A post is a release and the load that sees it an
//   acquire, so the reader sees all that was written before it; and the reader's next post orders
//   its reads before the chunk is written again.
// - A sleeper stores its flag and then loads the posts; a writer stores the posts and then loads
//   the flag. One must see the other, which release and acquire do not promise: all four are
//   sequentially consistent here, and volatile in Java. Against that, HotSpot and C++ compilers use
//   the same instructions, on Arm stlr and ldar.
// - The yield times only advise, so they are relaxed.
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
static_assert(std::atomic<uint32_t>::is_always_lock_free, "a lock would be this process's alone");

// Used by one thread at a time. It sends and receives without the GIL; false means that the wait
// has ended with no message.
class Channel {
 public:
  Channel(PyRef socket, int descriptor, Mailbox* mailbox, uint32_t id)
      : call_id(id), socket_(std::move(socket)), doorbell_(descriptor), mailbox_(mailbox) {}
  ~Channel() { unmap(mailbox_, sizeof(Mailbox)); }

  const uint32_t call_id;
  // Once set, it stays so.
  bool is_broken = false;
  // What a signal's handler has raised, for the calls whose wait it has ended. Needs the GIL.
  PyRef interruption;

  bool send(const Writer& message) {
    has_answered_ = message.data()[0] != kCall;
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
    if (!(has_answered_ ? await_call() : await())) return false;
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

  // To spin after each of a thousand calls a second would take a tenth of a core, so that waits
  // until one has come soon again.
  bool await_call() {
    if (calls_come_soon_) spin();
    if (arrived()) return calls_come_soon_ = sleep();
    Clock::time_point start = Clock::now();
    bool has_come = sleep();
    calls_come_soon_ = Clock::now() - start < kSoon;
    return has_come;
  }

  bool await() {
    spin();
    return sleep();
  }

  bool sleep() {
    while (!arrived()) {
      mailbox_->python_asleep.store(1);
      Doorbell::Heard heard = arrived() ? Doorbell::kRing : doorbell_.wait();
      mailbox_->python_asleep.store(0);
      if (heard == Doorbell::kClosed && !arrived()) return false;
      if (heard == Doorbell::kSilence && !handle_signals()) return false;
    }
    ++seen_;
    return true;
  }

  bool handle_signals();

  PyRef socket_;
  Doorbell doorbell_;
  Mailbox* mailbox_;
  uint32_t seen_ = 0;
  bool has_answered_ = false;
  bool calls_come_soon_ = true;
  std::chrono::microseconds yielded_{};
};

// A channel of a call that this thread is part of. Nested calls to the same peer use it too.
struct Use {
  Peer* peer;
  Channel* channel;
  Use* outer;
  PyRef borrowed;
};

thread_local Use* innermost_use = nullptr;

Channel* channel_to(Peer* peer) {
  Use* use = innermost_use;
  while (use && use->peer != peer) use = use->outer;
  return use ? use->channel : nullptr;
}

// A worker's main thread serves, and its signals wait until Python code runs.
bool Channel::handle_signals() {
  if (!call_id) return true;
  PyGILState_STATE gil = PyGILState_Ensure();
  Use* waiting = std::exchange(innermost_use, nullptr);  // a handler may call Java
  bool goes_on = PyErr_CheckSignals() == 0;
  if (!goes_on) interruption = take_exception();
  innermost_use = waiting;
  PyGILState_Release(gil);
  return goes_on;
}

Channel* as_channel(PyObject* capsule) {
  return static_cast<Channel*>(PyCapsule_GetPointer(capsule, kCapsuleName));
}

void run_crossing_action(Peer* peer) {
  PyRef action;
  {
    Locked locked(peer->state->mutex);
    action = PyRef::borrow(peer->state->crossing_action.get());
  }
  if (!action) return;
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
  while (!channel.is_broken) {
    run_crossing_action(peer);
    {
      WithoutGil unlocked;
      if (message.size() > 0 && !channel.send(message)) break;
      message.shrink();
      if (!channel.receive(message)) break;
    }
    run_crossing_action(peer);
    if (message.data()[0] == kReturn || message.data()[0] == kRaise) return true;
    dispatch(peer, current_thread(), message.data(), message.size(), message);
    // A forked child that returns from a call must not answer it.
    if (peer->state->fork_depth != fork_depth) exit_at_once(0);
  }
  channel.is_broken = true;
  return false;
}

class ChannelTransport final : public Transport {
 public:
  bool acquire(Peer* peer, Lease& lease) override {
    if (!channel_to(peer)) {  // a thread of Python's own
      PyRef borrowed = call_method(peer->object(), "borrow_channel");
      Channel* channel = borrowed ? as_channel(borrowed.get()) : nullptr;
      if (!channel) return false;
      lease.state = innermost_use = new Use{peer, channel, innermost_use, std::move(borrowed)};
    }
    lease.frame = new uint8_t[kFrameBytes];
    return true;
  }

  bool exchange(Peer* peer, Lease&, Writer& message) override {
    Channel& channel = *channel_to(peer);
    auto* header = reinterpret_cast<Header*>(message.data());
    if (!header->call_id) header->call_id = channel.call_id;
    if (converse(peer, channel, message)) return true;
    PyRef error = channel.interruption ? PyRef::borrow(channel.interruption.get())
                                       : call_method(peer->object(), "explain_loss");
    if (error) raise_exception(std::move(error));
    return false;
  }

  void release(Peer* peer, Lease& lease) override {
    delete[] lease.frame;
    if (std::unique_ptr<Use> use{static_cast<Use*>(lease.state)}) {
      innermost_use = use->outer;
      PyRef error = PyErr_Occurred() ? take_exception() : PyRef();
      if (!use->channel->is_broken) {
        call_method(peer->object(), "return_channel", use->borrowed.get());
      } else if (use->channel->interruption) {
        PyRef id = PyRef::take(PyLong_FromUnsignedLong(use->channel->call_id));
        if (id) call_method(peer->object(), "abandon_call", id.get());
      }
      PyErr_Clear();
      use.reset();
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
  PyObject* socket;
  int file;
  unsigned call_id;
  if (!PyArg_ParseTuple(args, "OiI", &socket, &file, &call_id)) return nullptr;
  int descriptor = PyObject_AsFileDescriptor(socket);
  if (descriptor < 0) return nullptr;
  void* memory = map_shared(file, sizeof(Mailbox));
  if (!memory) return PyErr_SetFromErrno(PyExc_OSError);
  return PyCapsule_New(
      new Channel(PyRef::borrow(socket), descriptor, static_cast<Mailbox*>(memory), call_id),
      kCapsuleName, [](PyObject* capsule) { delete as_channel(capsule); });
}

PyObject* serve_channel(PyObject*, PyObject* args) {
  Peer* peer;
  PyObject* capsule;
  if (!PyArg_ParseTuple(args, "O!O", peer_type, &peer, &capsule)) return nullptr;
  Use use{peer, as_channel(capsule), innermost_use, {}};
  if (!use.channel) return nullptr;
  innermost_use = &use;
  std::vector<uint8_t> frame(kChunkBytes);
  Writer message(frame.data(), frame.size());
  converse(peer, *use.channel, message);
  innermost_use = use.outer;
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
  if (!lead_own_group()) return fail(PyExc_OSError, "a worker cannot lead a group of processes");
  std::thread([lifeline, first = std::string(first), second = std::string(second)] {
    for (Doorbell parent(lifeline); parent.wait() != Doorbell::kClosed;) {
    }
    remove_folder(first);
    remove_folder(second);
    exit_with_children();
  }).detach();
  Py_RETURN_NONE;
}

}  // namespace packcall
