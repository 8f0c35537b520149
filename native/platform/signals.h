// Keeps the JVM's signal handlers in place. It takes SIGSEGV in normal running, for null checks
// and safepoints, so a foreign handler is fatal even if it is there for a moment.
#pragma once

#include <string>

#include "platform/py.h"

namespace packcall {

// The system's own description of a handler, as bytes; empty if it gives none.
std::string handler_of(int signal);
void set_handler(int signal, const char* bytes);

// Python: save_handlers(signals) -> dict, and restore_handlers(that dict).
PyObject* save_handlers(PyObject* module, PyObject* signals);
PyObject* restore_handlers(PyObject* module, PyObject* saved);

// Python: jvm_handles(signal) -> bool.
PyObject* jvm_handles(PyObject* module, PyObject* signal);

// Python: forward_to_jvm(signal), for a handler that was lost before packcall was started.
PyObject* forward_to_jvm(PyObject* module, PyObject* signal);

// Python: load_without_handlers(path) -> bool. Opens a library whose constructor would install a
// SIGSEGV handler, in such a way that it cannot. False if the system offers no way.
PyObject* load_without_handlers(PyObject* module, PyObject* path);

}  // namespace packcall
