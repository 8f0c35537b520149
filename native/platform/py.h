// Ownership of Python references. Everything here needs the GIL, which in a free-threaded Python
// means only that the thread is attached; see lock.h.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <utility>

namespace packcall {

// Owns one reference. As a result, an empty one means that a Python error is set.
class PyRef {
 public:
  PyRef() = default;
  PyRef(PyRef&& other) noexcept : object_(other.release()) {}
  PyRef& operator=(PyRef&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  [[gnu::always_inline]] ~PyRef() { Py_XDECREF(object_); }

  static PyRef take(PyObject* owned) { return PyRef(owned); }
  static PyRef borrow(PyObject* borrowed) { return PyRef(Py_XNewRef(borrowed)); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  void reset() { Py_XDECREF(release()); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit PyRef(PyObject* owned) : object_(owned) {}
  PyObject* object_ = nullptr;
};

// Calls a method of `self`. Borrows everything.
template <typename... Args>
PyRef call_method(PyObject* self, const char* name, Args*... args) {
  PyRef interned = PyRef::take(PyUnicode_InternFromString(name));
  if (!interned) return {};
  PyObject* stack[] = {self, args...};
  return PyRef::take(
      PyObject_VectorcallMethod(interned.get(), stack, 1 + sizeof...(args), nullptr));
}

// Clears the current error and returns its exception, with the traceback attached.
inline PyRef take_exception() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return PyRef::take(value);
}

// Makes `exception` the current error, keeping the traceback that it already has.
inline void raise_exception(PyRef exception) {
  PyObject* type = Py_NewRef(Py_TYPE(exception.get()));
  PyObject* traceback = PyException_GetTraceback(exception.get());
  PyErr_Restore(type, exception.release(), traceback);
}

// Sets an error, and converts to whichever failure value the caller returns.
struct Failure {
  operator bool() const { return false; }
  operator PyRef() const { return {}; }
  operator PyObject*() const { return nullptr; }
};

template <typename... Args>
Failure fail(PyObject* type, const char* format, Args... args) {
  PyErr_Format(type, format, args...);
  return {};
}

template <typename Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function));
}

template <typename Function>
void* as_slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

// Drops the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_;
};

}  // namespace packcall
