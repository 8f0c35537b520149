// Here the JVM takes faults as structured exceptions, which no signal handler can come before.
// What is left to keep is Ctrl-C and its like, in the C runtime's table.
#include "platform/signals.h"

#include <csignal>
#include <cstring>
#include <string>

namespace packcall {
namespace {

struct SavedHandler {
  int signal;
  void (*action)(int);
};

}  // namespace

PyObject* save_handlers(PyObject*, PyObject* signals) {
  std::string saved;
  for (Py_ssize_t i = 0, count = PyTuple_Size(signals); i < count; ++i) {
    int number = static_cast<int>(PyLong_AsLong(PyTuple_GET_ITEM(signals, i)));
    if (PyErr_Occurred()) return nullptr;
    SavedHandler handler{number, std::signal(number, SIG_GET)};
    saved.append(reinterpret_cast<char*>(&handler), sizeof handler);
  }
  return PyErr_Occurred() ? nullptr : PyBytes_FromStringAndSize(saved.data(), saved.size());
}

PyObject* restore_handlers(PyObject*, PyObject* saved) {
  char* bytes;
  Py_ssize_t size;
  if (PyBytes_AsStringAndSize(saved, &bytes, &size) < 0) return nullptr;
  for (size_t offset = 0; offset + sizeof(SavedHandler) <= size_t(size);) {
    SavedHandler handler;
    std::memcpy(&handler, bytes + offset, sizeof handler);
    std::signal(handler.signal, handler.action);
    offset += sizeof handler;
  }
  Py_RETURN_NONE;
}

PyObject* jvm_handles(PyObject*, PyObject*) { Py_RETURN_TRUE; }

PyObject* forward_to_jvm(PyObject*, PyObject*) { Py_RETURN_FALSE; }

PyObject* load_without_handlers(PyObject*, PyObject*) { Py_RETURN_FALSE; }

}  // namespace packcall
