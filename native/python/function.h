// packcall._native.Callable, the base of packcall.Function: makes `f(...)` a direct call.
#pragma once

#include "platform/lock.h"

namespace packcall {

struct Callable {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject* target;  // a JavaRef or a Python callable; null once released
};

extern PyTypeObject* callable_type;

inline PyRef target_of(PyObject* callable) {
  auto read = [&] { return PyRef::borrow(reinterpret_cast<Callable*>(callable)->target); };
  return with_locked(callable, read);
}

bool add_callable_type(PyObject* module);
// Before Python 3.12 a subclass does not inherit the vectorcall flag.
PyObject* enable_vectorcall(PyObject* module, PyObject* subclass);

}  // namespace packcall
