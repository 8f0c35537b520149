#include "platform/signals.h"

namespace packcall {

PyObject* save_handlers(PyObject*, PyObject* signals) {
  PyRef saved = PyRef::take(PyDict_New());
  for (Py_ssize_t i = 0, count = PyTuple_Size(signals); saved && i < count; ++i) {
    PyObject* signal = PyTuple_GET_ITEM(signals, i);
    std::string handler = handler_of(static_cast<int>(PyLong_AsLong(signal)));
    if (handler.empty()) continue;
    PyRef bytes = PyRef::take(PyBytes_FromStringAndSize(handler.data(), handler.size()));
    if (!bytes || PyDict_SetItem(saved.get(), signal, bytes.get()) < 0) return nullptr;
  }
  return PyErr_Occurred() ? nullptr : saved.release();
}

PyObject* restore_handlers(PyObject*, PyObject* saved) {
  PyObject *signal, *handler;
  for (Py_ssize_t position = 0; PyDict_Next(saved, &position, &signal, &handler);) {
    set_handler(static_cast<int>(PyLong_AsLong(signal)), PyBytes_AS_STRING(handler));
  }
  Py_RETURN_NONE;
}

}  // namespace packcall
