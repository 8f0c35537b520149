#include "python/codec.h"

namespace packcall {

PyObject* type_plans;
PyObject* record_plans;
PyObject* error_plans;

PyRef cached_plan(PyObject* cache, PyObject* key, Peer* peer, const char* method) {
  if (PyRef known = dict_item(cache, key)) return known;
  if (PyErr_Occurred()) return {};
  PyRef plan = call_method(peer->object(), method, key);
  // Bounded, for programs that keep making classes.
  if (PyDict_GET_SIZE(cache) >= 2048) PyDict_Clear(cache);
  if (!plan || PyDict_SetItem(cache, key, plan.get()) < 0) return {};
  return plan;
}

namespace {

// Formats one step without disturbing the error that is climbing.
std::string format_step(const char* format, PyObject* subject) {
  PyRef error = take_exception();
  PyRef text = PyRef::take(PyUnicode_FromFormat(format, subject));
  const char* utf8 = text ? PyUnicode_AsUTF8(text.get()) : nullptr;
  raise_exception(std::move(error));
  return utf8 ? utf8 : "[?]";
}

}  // namespace

Failure Path::prepend(const std::string& step) {
  route_ = std::make_unique<std::string>(route_ ? step + *route_ : step);
  return {};
}

Failure Path::index(Py_ssize_t position) { return prepend("[" + std::to_string(position) + "]"); }

Failure Path::key(PyObject* key) { return prepend(format_step("[%.60R]", key)); }

Failure Path::field(PyObject* name) { return prepend(format_step(".%S", name)); }

Failure Path::report(Peer* peer, PyObject* root) {
  const char* route = route_ ? route_->c_str() : "";
  PyRef error = take_exception();
  PyRef located =
      PyRef::take(PyObject_CallMethod(peer->object(), "locate", "OOs", error.get(), root, route));
  raise_exception(located ? std::move(located) : std::move(error));
  return {};
}

Failure Path::report(Peer* peer, Py_ssize_t position) {
  PyRef root = PyRef::take(PyLong_FromSsize_t(position));
  return root ? report(peer, root.get()) : Failure{};
}

}  // namespace packcall
