#include "embed/java_entry.h"

#include <algorithm>

#include "embed/turnstile.h"
#include "platform/lock.h"

namespace packcall {
namespace {

// Threaded OpenBLAS was seen to need 4 MB.
constexpr size_t kRoomyStack = 6 << 20;

Turnstile turnstile;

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

[[gnu::noinline]] PyGILState_STATE enter_slowly(PyObject* peer, ThreadRecord& thread) {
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

JavaEntry::JavaEntry(PyObject* peer, ThreadRecord& thread, void* jni)
    : thread_(thread), outer_jni_(std::exchange(thread.jni, jni)) {
  Turnstile::Ticket ticket =
      kHasGil && thread.depth == 0 ? turnstile.approach(thread) : Turnstile::kUnhindered;
  // JPype keeps the GIL while it runs some Java code, such as toString, and that may call in.
  restored_ = thread.own_state && running_state() != thread.own_state;
  if (restored_) {
    PyEval_RestoreThread(thread.own_state);
  } else {
    gil_ = enter_slowly(peer, thread);
  }
  if (kHasGil) turn_ = turnstile.enter(thread, ticket);
}

JavaEntry::~JavaEntry() {
  if (kHasGil) turnstile.leave(thread_, turn_);
  thread_.jni = outer_jni_;
  if (restored_) {
    PyEval_SaveThread();
  } else {
    PyGILState_Release(gil_);
  }
}

}  // namespace packcall
