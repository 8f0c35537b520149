// What the GIL gives for free, for a Python that has none. With a GIL, all this compiles to
// nothing.
#pragma once

#include "platform/py.h"

#include <mutex>

#ifdef Py_GIL_DISABLED
#if PY_VERSION_HEX < 0x030E0000
#error "of the free-threaded Pythons, packcall needs 3.14 or later"
#endif
// Private, but exported for asyncio.
extern "C" {
PyAPI_FUNC(void) _PyEval_StopTheWorld(PyInterpreterState*);
PyAPI_FUNC(void) _PyEval_StartTheWorld(PyInterpreterState*);
}
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace packcall {

#ifdef Py_GIL_DISABLED
constexpr bool kHasGil = false;

// ThreadSanitizer cannot see into CPython's locks.
#ifdef __SANITIZE_THREAD__
inline void note_locked(void* lock) { __tsan_acquire(lock); }
inline void note_unlocking(void* lock) { __tsan_release(lock); }
#else
inline void note_locked(void*) {}
inline void note_unlocking(void*) {}
#endif

// A thread that waits for one does not hold up the collector. No Python code may run under it, so
// no last reference may be dropped there, and no second one is taken.
class Mutex {
 public:
  void lock() {
    PyMutex_Lock(&mutex_);
    note_locked(this);
  }
  void unlock() {
    note_unlocking(this);
    PyMutex_Unlock(&mutex_);
  }

 private:
  PyMutex mutex_{};
};

// While it lives, other threads stand where they could have lost the GIL. One of them may hold
// any lock, so none may be waited for.
class OthersStopped {
 public:
  OthersStopped() { _PyEval_StopTheWorld(PyInterpreterState_Get()); }
  OthersStopped(const OthersStopped&) = delete;
  ~OthersStopped() { _PyEval_StartTheWorld(PyInterpreterState_Get()); }
};

// Runs `action` while no other thread changes `object`.
template <typename Action>
auto with_locked(PyObject* object, Action action) {
  PyCriticalSection section;
  PyCriticalSection_Begin(&section, object);
  note_locked(object);
  auto result = action();
  note_unlocking(object);
  PyCriticalSection_End(&section);
  return result;
}
#else
constexpr bool kHasGil = true;

struct Mutex {
  void lock() {}
  void unlock() {}
};

// A finalizer could let other threads go on.
class OthersStopped {
 public:
  OthersStopped() : collects_(PyGC_Disable()) {}
  OthersStopped(const OthersStopped&) = delete;
  ~OthersStopped() {
    if (collects_) PyGC_Enable();
  }

 private:
  bool collects_;
};

template <typename Action>
auto with_locked(PyObject*, Action action) {
  return action();
}
#endif

using Locked = std::lock_guard<Mutex>;

// Empty if it is absent, and then an error is set only if the lookup failed.
inline PyRef dict_item(PyObject* dict, PyObject* key) {
#ifdef Py_GIL_DISABLED
  PyObject* item;
  PyDict_GetItemRef(dict, key, &item);
  return PyRef::take(item);
#else
  return PyRef::borrow(PyDict_GetItemWithError(dict, key));
#endif
}

}  // namespace packcall
