#include "threads.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace packcall {

bool forked = false;
std::atomic<bool> exiting{false};
std::atomic<bool> jvm_exiting{false};

struct ThreadRecord {
  uintptr_t stack_end;  // the lowest address
  size_t stack_size;
  unsigned long id;
  int depth;
  bool owns_state;
  bool checked;
};

namespace {

constexpr int kMaxDepth = 200;
// Enough for the JVM's guard pages and shadow zone, and for reporting the error.
constexpr size_t kStackReserve = 128 << 10;
// Threaded OpenBLAS was seen to need 4 MB.
constexpr size_t kRoomyStack = 6 << 20;

thread_local ThreadRecord this_thread;
pthread_key_t state_key;

void measure_stack(ThreadRecord& thread) {
#ifdef __APPLE__
  thread.stack_size = pthread_get_stacksize_np(pthread_self());
  thread.stack_end =
      reinterpret_cast<uintptr_t>(pthread_get_stackaddr_np(pthread_self())) - thread.stack_size;
#else
  pthread_attr_t attributes;
  void* end = nullptr;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &end, &thread.stack_size);
    pthread_attr_destroy(&attributes);
  }
  thread.stack_end = reinterpret_cast<uintptr_t>(end);
#endif
}

ThreadRecord& current_thread() {
  ThreadRecord& thread = this_thread;
  if (thread.id == 0) {
    thread.id = PyThread_get_thread_ident();
    measure_stack(thread);
  }
  return thread;
}

// CPython's recursion limits assume a stack of several megabytes. On a smaller one, recursion
// through C (json, map, repr) would overflow it before RecursionError is raised.
void fit_recursion_limit([[maybe_unused]] size_t stack_size) {
#if PY_VERSION_HEX < 0x030E0000
  constexpr size_t kBytesPerLevel = 800;
  size_t usable = stack_size - std::min(stack_size, kStackReserve / 2);
  int levels = static_cast<int>(std::clamp<size_t>(usable / kBytesPerLevel, 100, 1 << 20));
  PyThreadState* state = PyThreadState_Get();
#if PY_VERSION_HEX >= 0x030C0000
  state->c_recursion_remaining = std::min(state->c_recursion_remaining, levels);
#elif PY_VERSION_HEX >= 0x030B0000
  state->recursion_remaining = std::min(state->recursion_remaining, levels);
#else
  state->recursion_depth += std::max(0, Py_GetRecursionLimit() - levels);
#endif
#endif
}

// Runs as a Java thread ends. Finalizers of its threading.local values may need C++
// thread-locals, which this thread has lost by now, so another thread clears the state.
void free_thread_state(void* state) {
  if (exiting.load() || jvm_exiting.load() || forked) return;
  auto clear = [](void* argument) -> void* {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyThreadState_Clear(static_cast<PyThreadState*>(argument));
    PyGILState_Release(gil);
    return nullptr;
  };
  pthread_t helper;
  if (pthread_create(&helper, nullptr, clear, state) != 0) return;
  pthread_join(helper, nullptr);
  if (exiting.load()) return;
  PyEval_RestoreThread(static_cast<PyThreadState*>(state));
  PyThreadState_DeleteCurrent();
}

// A turnstile in front of the GIL; odd while a call is inside. Threads that wait on the GIL
// itself make every release a system call, which cuts short calls to a fifth of their rate. So
// while one thread is making call after call, the others nap here. It is only advice: nobody
// waits behind a slow or blocked call, and races between its plain loads and stores are harmless.
std::atomic<uint32_t> turnstile{0};

__attribute__((noinline)) uint32_t wait_for_turn(uint32_t seen) {
  using Clock = std::chrono::steady_clock;
  constexpr int kMaxNaps = 16;
  for (int naps = 0; naps < kMaxNaps && (seen & 1); ++naps) {
    for (auto until = Clock::now() + std::chrono::microseconds(3); Clock::now() < until;) {
      relax_cpu();
    }
    uint32_t now = turnstile.load(std::memory_order_relaxed);
    if (now - seen < 2) return now;  // the same call, or none since
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    seen = turnstile.load(std::memory_order_relaxed);
  }
  return seen;
}

__attribute__((noinline)) PyGILState_STATE enter_first_time(PyObject* peer) {
  ThreadRecord& thread = current_thread();
  if (!PyGILState_GetThisThreadState()) {
    PyGILState_Ensure();  // never released, so that the state outlives each call
    fit_recursion_limit(thread.stack_size);
    pthread_setspecific(state_key, PyEval_SaveThread());
    thread.owns_state = true;
  }
  PyGILState_STATE gil = PyGILState_Ensure();
  if (!std::exchange(thread.checked, true) && thread.stack_size < kRoomyStack) {
    if (!call_method(peer, "on_small_stack")) PyErr_WriteUnraisable(peer);
  }
  return gil;
}

}  // namespace

void init_threads() {
  pthread_key_create(&state_key, free_thread_state);
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

JavaEntry::JavaEntry(PyObject* peer) {
  ThreadRecord& thread = this_thread;
  uint32_t seen = turnstile.load(std::memory_order_relaxed);
  if ((seen & 1) && thread.depth == 0) seen = wait_for_turn(seen);
  turn_ = (seen + 1) | 1;
  turnstile.store(turn_, std::memory_order_relaxed);
  gil_ = thread.owns_state ? PyGILState_Ensure() : enter_first_time(peer);
}

JavaEntry::~JavaEntry() {
  PyGILState_Release(gil_);
  uint32_t now = turnstile.load(std::memory_order_relaxed);
  if (now == turn_) turnstile.store(now + 1, std::memory_order_relaxed);
}

Nesting::Nesting() : thread_(&current_thread()) { ++thread_->depth; }

Nesting::~Nesting() { --thread_->depth; }

unsigned long Nesting::thread_id() const { return thread_->id; }

bool Nesting::allowed() const {
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (thread_->depth <= kMaxDepth && here - thread_->stack_end >= kStackReserve) return true;
  return fail(PyExc_RecursionError,
              "calls between Java and Python are nested %d deep on a %zu KB stack; the limits are "
              "%d calls and %zu KB left free. End the recursion, or raise -Xss",
              thread_->depth, thread_->stack_size >> 10, kMaxDepth, kStackReserve >> 10);
}

}  // namespace packcall
