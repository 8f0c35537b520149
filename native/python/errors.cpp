#include "python/errors.h"

#include "platform/threads.h"

#if PY_VERSION_HEX < 0x030B0000
#include <frameobject.h>
#endif

namespace packcall {
namespace {

constexpr size_t kMaxCauses = 32;

PyObject *globals_name, *line_name, *hide_name, *observer_name, *serves_name;

PyRef attribute(PyObject* object, PyObject* name) {
  return PyRef::take(PyObject_GetAttr(object, name));
}

// Outermost first, without those of modules that set _HIDE_FRAMES.
bool write_frames(Encoder& out, PyObject* exception) {
  size_t list = out.begin_list();
  uint32_t count = 0;
  for (PyRef entry = PyRef::take(PyException_GetTraceback(exception));
       entry && PyTraceBack_Check(entry.get());) {
    auto* traceback = reinterpret_cast<PyTracebackObject*>(entry.get());
    PyRef globals = attribute(reinterpret_cast<PyObject*>(traceback->tb_frame), globals_name);
    if (!globals) return false;
    if (dict_item(globals.get(), hide_name).get() != Py_True) {
      PyRef code = PyRef::take(reinterpret_cast<PyObject*>(PyFrame_GetCode(traceback->tb_frame)));
      PyRef line = attribute(entry.get(), line_name);
      auto* source = reinterpret_cast<PyCodeObject*>(code.get());
      if (!line || !out.value(source->co_filename) || !out.value(source->co_name) ||
          !out.value(line.get())) {
        return false;
      }
      count += 3;
    }
    entry = PyRef::borrow(reinterpret_cast<PyObject*>(traceback->tb_next));
  }
  out.end_list(list, count);
  return true;
}

// Sets `is_java` for one of Java's own exceptions, which goes home and knows its own causes.
bool write_link(Peer* peer, Encoder& out, PyObject* exception, bool& is_java) {
  // As errors.plan_error gives it: (the type's name, None or a test for being Java's).
  PyRef plan =
      cached_plan(error_plans, reinterpret_cast<PyObject*>(Py_TYPE(exception)), peer, "plan_error");
  if (!plan) return false;
  if (PyObject* test = PyTuple_GET_ITEM(plan.get(), 1); test != Py_None) {
    PyRef answer = PyRef::take(PyObject_CallOneArg(test, exception));
    if (!answer) return false;
    is_java = answer.get() == Py_True;
  }
  PyRef message = is_java ? PyRef::take(PyUnicode_New(0, 0)) : message_of(exception);
  out.end_list(out.begin_list(), 4);
  return message && (is_java ? out.value(exception) : out.opaque(exception)) &&
         out.value(PyTuple_GET_ITEM(plan.get(), 0)) && out.value(message.get()) &&
         write_frames(out, exception);
}

PyRef cause_of(PyObject* exception) {
  PyRef cause = PyRef::take(PyException_GetCause(exception));
  if (cause || reinterpret_cast<PyBaseExceptionObject*>(exception)->suppress_context) return cause;
  return PyRef::take(PyException_GetContext(exception));
}

bool write_chain(Peer* peer, Encoder& out, PyObject* exception) {
  SmallVector<PyRef, 4> written;
  size_t list = out.begin_list();
  for (PyRef link = PyRef::borrow(exception); link && PyExceptionInstance_Check(link.get());) {
    auto is_link = [&](const PyRef& earlier) { return earlier.get() == link.get(); };
    if (written.size() == kMaxCauses || std::any_of(written.begin(), written.end(), is_link)) break;
    bool is_java = false;
    if (!write_link(peer, out, link.get(), is_java)) return false;
    PyRef cause = is_java ? PyRef() : cause_of(link.get());
    written.push_back(std::exchange(link, std::move(cause)));
  }
  out.end_list(list, static_cast<uint32_t>(written.size()));
  return out.fits();
}

// Returns whether there is one.
bool tell_observer(Peer* peer, PyObject* exception) {
  PyRef observer = attribute(peer->object(), observer_name);
  bool exists = observer && observer.get() != Py_None;
  if (exists) PyRef::take(PyObject_CallOneArg(observer.get(), exception));
  PyErr_Clear();
  return exists;
}

bool is_paused(PyFrameObject* frame) {
#if PY_VERSION_HEX < 0x030B0000
  return frame->f_gen;
#else
  PyRef owner = PyRef::take(PyFrame_GetGenerator(frame));
  return owner && owner.get() != Py_None;  // Python 3.14 gives None for null
#endif
}

// Whether Python code is waiting for this call, and may yet want to debug its exception.
bool has_python_caller(Peer* peer) {
  return current_thread().depth > 0 ||
         (PyEval_GetFrame() && attribute(peer->object(), serves_name).get() != Py_True);
}

// Java keeps an exception until its collector runs, and nobody can release one. So the frames
// that have ended let go of their arguments and other locals.
void drop_locals(PyObject* exception) {
  PyRef link = PyRef::borrow(exception);
  for (size_t count = 0; count < kMaxCauses && link && PyExceptionInstance_Check(link.get());
       ++count) {
    for (PyRef entry = PyRef::take(PyException_GetTraceback(link.get()));
         entry && PyTraceBack_Check(entry.get());) {
      auto* traceback = reinterpret_cast<PyTracebackObject*>(entry.get());
      auto* frame = reinterpret_cast<PyObject*>(traceback->tb_frame);
      if (!is_paused(traceback->tb_frame) && !call_method(frame, "clear")) PyErr_Clear();
      entry = PyRef::borrow(reinterpret_cast<PyObject*>(traceback->tb_next));
    }
    link = cause_of(link.get());
  }
}

}  // namespace

void init_errors() {
  globals_name = PyUnicode_InternFromString("f_globals");
  line_name = PyUnicode_InternFromString("tb_lineno");
  hide_name = PyUnicode_InternFromString("_HIDE_FRAMES");
  observer_name = PyUnicode_InternFromString("on_raise");
  serves_name = PyUnicode_InternFromString("only_serves");
}

PyRef message_of(PyObject* exception) {
  if (PyRef text = PyRef::take(PyObject_Str(exception))) return text;
  PyErr_Clear();
  return PyRef::take(PyUnicode_FromString("<the exception's __str__ failed>"));
}

void write_exception(Peer* peer, Encoder& out) {
  PyRef exception = take_exception();
  out.restart();
  if (!tell_observer(peer, exception.get()) && !has_python_caller(peer))
    drop_locals(exception.get());
  if (write_chain(peer, out, exception.get())) return;
  // At the recursion limit or out of memory no Python code can run: the name must do.
  PyErr_Clear();
  out.restart();
  PyRef chain =
      PyRef::take(Py_BuildValue("[[Oss[]]]", Py_None, Py_TYPE(exception.get())->tp_name, ""));
  if (!chain || !out.value(chain.get())) PyErr_Clear();
}

}  // namespace packcall
