// packcall._native. Its Python signatures are in _native.pyi.
#include "embed/jpype_attach.h"
#include "platform/libraries.h"
#include "platform/process.h"
#include "platform/signals.h"
#include "platform/threads.h"
#include "python/calls.h"
#include "python/codec.h"
#include "python/errors.h"
#include "python/function.h"
#include "python/running_call.h"
#include "python/tensors.h"
#include "worker/channel.h"

namespace packcall {
namespace {

// For an ability that this system lacks, and that packcall can do without.
PyObject* warn_unless(bool is_done, const char* consequence) {
  if (!is_done && PyErr_WarnEx(PyExc_RuntimeWarning, consequence, 1) < 0) return nullptr;
  Py_RETURN_NONE;
}

PyObject* refuse_java_calls(PyObject*, PyObject*) {
  exiting.store(true);
  PyThreadState* state = PyEval_SaveThread();
  if (retiring_states.try_lock_for(std::chrono::seconds(1))) retiring_states.unlock();
  PyEval_RestoreThread(state);
  return warn_unless(keep_threads_from_ending(),
                     "on this system a Java thread that calls Python through JPype while Python "
                     "exits can abort the process; stop such threads first");
}

PyObject* is_forked(PyObject*, PyObject*) { return PyBool_FromLong(forked); }

// A child that was forked before any JVM started may start its own.
PyObject* forget_fork(PyObject*, PyObject*) {
  forked = false;
  Py_RETURN_NONE;
}

PyObject* return_free_memory(PyObject*, PyObject*) {
  // With no GIL, what another thread has made is freed when that one next runs, or by this.
  if (!kHasGil) PyGC_Collect();
  return warn_unless(trim_heap(), "this C library cannot be asked to give back its free memory");
}

PyObject* list_libraries(PyObject*, PyObject*) {
  PyRef paths = PyRef::take(PyList_New(0));
  for (const std::string& each : loaded_libraries()) {
    PyRef path = PyRef::take(paths ? PyUnicode_DecodeFSDefault(each.c_str()) : nullptr);
    if (!path || PyList_Append(paths.get(), path.get()) < 0) return nullptr;
  }
  return paths.release();
}

PyObject* exception_message(PyObject*, PyObject* error) { return message_of(error).release(); }

PyObject* note_new_tracer(PyObject*, PyObject*) {
  ++tracer_version;
  Py_RETURN_NONE;
}

PyObject* set_call_id(PyObject*, PyObject* id) {
  current_thread().call_id = static_cast<uint32_t>(PyLong_AsUnsignedLongMask(id));
  return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
}

PyMethodDef functions[] = {
    {"add_to_class_path", add_to_class_path, METH_O, nullptr},
    {"caller", RunningCall::caller, METH_NOARGS, nullptr},
    {"can_describe_tensor", can_describe_tensor, METH_VARARGS, nullptr},
    {"cancelled_here", RunningCall::cancelled_here, METH_NOARGS, nullptr},
    {"convert_reply", convert_reply, METH_VARARGS, nullptr},
    {"describe_tensor", describe_tensor, METH_VARARGS, nullptr},
    {"enable_vectorcall", enable_vectorcall, METH_O, nullptr},
    {"forget_fork", forget_fork, METH_NOARGS, nullptr},
    {"forward_to_jvm", forward_to_jvm, METH_O, nullptr},
    {"is_forked", is_forked, METH_NOARGS, nullptr},
    {"jvm_handles", jvm_handles, METH_O, nullptr},
    {"load_without_handlers", load_without_handlers, METH_O, nullptr},
    {"loaded_libraries", list_libraries, METH_NOARGS, nullptr},
    {"make_private", make_private, METH_VARARGS, nullptr},
    {"map_file", map_file, METH_VARARGS, nullptr},
    {"message_of", exception_message, METH_O, nullptr},
    {"note_new_tracer", note_new_tracer, METH_NOARGS, nullptr},
    {"open_channel", open_channel, METH_VARARGS, nullptr},
    {"origin_of", origin_of, METH_O, nullptr},
    {"refuse_java_calls", refuse_java_calls, METH_NOARGS, nullptr},
    {"restore_handlers", restore_handlers, METH_O, nullptr},
    {"save_handlers", save_handlers, METH_O, nullptr},
    {"serve_channel", serve_channel, METH_VARARGS, nullptr},
    {"set_call_id", set_call_id, METH_O, nullptr},
    {"translate_errors", translate_errors, METH_VARARGS, nullptr},
    {"trim_heap", return_free_memory, METH_NOARGS, nullptr},
    {"use_channels", use_channels, METH_VARARGS, nullptr},
    {"watch_parent", watch_parent, METH_VARARGS, nullptr},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "packcall._native",
                          nullptr,
                          -1,
                          functions,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace
}  // namespace packcall

PyMODINIT_FUNC PyInit__native() {
  using namespace packcall;
  PyRef module = PyRef::take(PyModule_Create(&definition));
  type_plans = PyDict_New();
  record_plans = PyDict_New();
  error_plans = PyDict_New();
  call_context = PyContextVar_New("packcall.context", nullptr);
  if (!module || !add_peer_types(module.get()) || !add_callable_type(module.get()) ||
      PyModule_AddObjectRef(module.get(), "type_plans", type_plans) < 0 ||
      PyModule_AddObjectRef(module.get(), "record_plans", record_plans) < 0 ||
      PyModule_AddObjectRef(module.get(), "call_context", call_context) < 0 ||
      PyModule_AddIntConstant(module.get(), "PROTOCOL", kProtocol) < 0) {
    return nullptr;
  }
  init_threads();
  init_errors();
#ifdef Py_GIL_DISABLED
  PyUnstable_Module_SetGIL(module.get(), Py_MOD_GIL_NOT_USED);
#endif
  return module.release();
}
