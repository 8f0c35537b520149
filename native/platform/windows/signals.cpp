// Here the JVM takes faults as structured exceptions, which no signal handler can come before.
// What is left to keep is Ctrl-C and its like, in the C runtime's table.
#include "platform/signals.h"

#include <csignal>
#include <cstring>

namespace packcall {

std::string handler_of(int signal) {
  auto action = std::signal(signal, SIG_GET);
  return {reinterpret_cast<char*>(&action), sizeof action};
}

void set_handler(int signal, const char* bytes) {
  void (*action)(int);
  std::memcpy(&action, bytes, sizeof action);
  std::signal(signal, action);
}

PyObject* jvm_handles(PyObject*, PyObject*) { Py_RETURN_TRUE; }

PyObject* forward_to_jvm(PyObject*, PyObject*) { Py_RETURN_FALSE; }

PyObject* load_without_handlers(PyObject*, PyObject*) { Py_RETURN_FALSE; }

}  // namespace packcall
