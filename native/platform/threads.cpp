#include "platform/threads.h"

#include <pthread.h>

#include <algorithm>

#include "platform/turnstile.h"

namespace packcall {

bool forked = false;
std::atomic<bool> exiting{false};
std::atomic<bool> jvm_exiting{false};

namespace {

constexpr int kMaxDepth = 200;
// Enough for the JVM's guard pages and shadow zone, and for reporting the error.
constexpr size_t kStackReserve = 128 << 10;
// Threaded OpenBLAS was seen to need 4 MB.
constexpr size_t kRoomyStack = 6 << 20;

// Not thread_local, which in a loaded library takes glibc's slow path once others have been loaded.
pthread_key_t record_key;
Turnstile turnstile;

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

__attribute__((noinline)) ThreadRecord* new_record() {
  auto* thread = new ThreadRecord{};
  thread->id = PyThread_get_thread_ident();
  measure_stack(*thread);
  pthread_setspecific(record_key, thread);
  return thread;
}

// Null if this thread does not hold the GIL, or, before Python 3.12, the state of one that does.
PyThreadState* running_state() {
#if PY_VERSION_HEX >= 0x030D0000
  return PyThreadState_GetUnchecked();
#else
  return _PyThreadState_UncheckedGet();
#endif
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
void free_record(void* record) {
  PyThreadState* state = static_cast<ThreadRecord*>(record)->own_state;
  delete static_cast<ThreadRecord*>(record);
  if (!state || exiting.load() || jvm_exiting.load() || forked) return;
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
  PyEval_RestoreThread(state);
  PyThreadState_DeleteCurrent();
}

__attribute__((noinline)) PyGILState_STATE enter_slowly(PyObject* peer, ThreadRecord& thread) {
  if (!PyGILState_GetThisThreadState()) {
    PyGILState_Ensure();  // never released, so that the state outlives each call
    fit_recursion_limit(thread.stack_size);
    thread.own_state = PyEval_SaveThread();
  }
  PyGILState_STATE gil = PyGILState_Ensure();
  if (!std::exchange(thread.checked, true) && thread.stack_size < kRoomyStack) {
    if (!call_method(peer, "on_small_stack")) PyErr_WriteUnraisable(peer);
  }
  return gil;
}

}  // namespace

void init_threads() {
  pthread_key_create(&record_key, free_record);
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

ThreadRecord& current_thread() {
  auto* thread = static_cast<ThreadRecord*>(pthread_getspecific(record_key));
  return thread ? *thread : *new_record();
}

JavaEntry::JavaEntry(PyObject* peer, ThreadRecord& thread, void* jni)
    : thread_(thread), outer_jni_(std::exchange(thread.jni, jni)) {
  Turnstile::Ticket ticket = thread.depth == 0 ? turnstile.approach() : Turnstile::kUnhindered;
  // JPype keeps the GIL while it runs some Java code, such as toString, and that may call in.
  restored_ = thread.own_state && running_state() != thread.own_state;
  if (restored_) {
    PyEval_RestoreThread(thread.own_state);
  } else {
    gil_ = enter_slowly(peer, thread);
  }
  turn_ = turnstile.enter(ticket);
}

JavaEntry::~JavaEntry() {
  turnstile.leave(turn_);
  thread_.jni = outer_jni_;
  if (restored_) {
    PyEval_SaveThread();
  } else {
    PyGILState_Release(gil_);
  }
}

bool Nesting::allowed() const {
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (thread_.depth <= kMaxDepth && here - thread_.stack_end >= kStackReserve) return true;
  return fail(PyExc_RecursionError,
              "calls between Java and Python are nested %d deep on a %zu KB stack; the limits are "
              "%d calls and %zu KB left free. End the recursion, or raise -Xss",
              thread_.depth, thread_.stack_size >> 10, kMaxDepth, kStackReserve >> 10);
}

}  // namespace packcall
