#include "python/peer.h"

#include "python/calls.h"
#include "python/running_call.h"

namespace packcall {

PyTypeObject* peer_type;
PyTypeObject* java_ref_type;

namespace {

Peer* as_peer(PyObject* self) { return reinterpret_cast<Peer*>(self); }

void free_instance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* peer_new(PyTypeObject* type, PyObject*, PyObject*) {
  PyObject* self = type->tp_alloc(type, 0);
  if (!self) return nullptr;
  as_peer(self)->state = new PeerState;
  return self;
}

void peer_dealloc(PyObject* self) {
  delete as_peer(self)->state;
  free_instance(self);
}

PyObject* peer_call_java(PyObject* self, PyObject* const* args, Py_ssize_t count) {
  return upcall(as_peer(self), 0, args, count, nullptr);
}

PyObject* peer_dispatch(PyObject* self, PyObject* message) {
  char* data;
  Py_ssize_t size;
  if (PyBytes_AsStringAndSize(message, &data, &size) < 0) return nullptr;
  uint8_t frame[256];
  Writer reply(frame, sizeof frame);
  dispatch(as_peer(self), current_thread(), reinterpret_cast<uint8_t*>(data), size, reply);
  return PyBytes_FromStringAndSize(reinterpret_cast<char*>(reply.data()), reply.size());
}

PyObject* peer_cancel(PyObject* self, PyObject* args) {
  PyObject *ids, *exception_type, *plan;
  if (!PyArg_ParseTuple(args, "O!OO", &PyTuple_Type, &ids, &exception_type, &plan)) return nullptr;
  return RunningCall::cancel(as_peer(self), ids, exception_type, plan);
}

PyObject* peer_thread_of(PyObject* self, PyObject* call_id) {
  auto id = static_cast<uint32_t>(PyLong_AsUnsignedLongMask(call_id));
  if (PyErr_Occurred()) return nullptr;
  return PyLong_FromUnsignedLong(RunningCall::thread_of(as_peer(self), id));
}

PyObject* peer_run_as_call(PyObject* self, PyObject* args) {
  unsigned call_id;
  PyObject* function;
  if (!PyArg_ParseTuple(args, "IO", &call_id, &function)) return nullptr;
  RunningCall running(as_peer(self), call_id);
  return PyObject_CallNoArgs(function);
}

PyObject* peer_at_crossings(PyObject* self, PyObject* action) {
  PyRef swapped = PyRef::borrow(action == Py_None ? nullptr : action);
  Locked locked(as_peer(self)->state->mutex);
  std::swap(as_peer(self)->state->crossing_action, swapped);
  Py_RETURN_NONE;
}

PyObject* peer_drop_exports(PyObject* self, PyObject*) {
  as_peer(self)->state->exports.clear();
  Py_RETURN_NONE;
}

PyObject* peer_hold_java(PyObject* self, PyObject* wanted) {
  Transport* transport = transport_of(as_peer(self));
  if (!transport) return nullptr;
  transport->hold(wanted == Py_True);
  Py_RETURN_NONE;
}

PyObject* peer_drop_if_unloaded(PyObject* self, PyObject*) {
  PeerState& state = *as_peer(self)->state;
  if (!state.transport || !state.transport->is_unloaded()) Py_RETURN_FALSE;
  state.exports.clear();
  if (!state.abandoned.exchange(true)) Py_DECREF(self);  // Java's reference
  Py_RETURN_TRUE;
}

PyMethodDef peer_methods[] = {
    {"call_java", as_method(peer_call_java), METH_FASTCALL, "Call a built-in of the Java side."},
    {"dispatch", peer_dispatch, METH_O, "Answer one message, given and returned as bytes."},
    {"raise_in_calls", peer_cancel, METH_VARARGS,
     "Stop running calls; give their thread ids or 0."},
    {"thread_of", peer_thread_of, METH_O, "Give the id of a running call's thread, or 0."},
    {"run_as_call", peer_run_as_call, METH_VARARGS,
     "Run a function as a call that can be stopped."},
    {"at_crossings", peer_at_crossings, METH_O, "Set what runs as a channel's messages cross."},
    {"drop_exports", peer_drop_exports, METH_NOARGS, "Free what a JVM that has gone was holding."},
    {"hold_java", peer_hold_java, METH_O, "Set whether the Java library must stay loaded."},
    {"drop_if_unloaded", peer_drop_if_unloaded, METH_NOARGS, "Free what an unloaded one held."},
    {},
};

PyType_Slot peer_slots[] = {
    {Py_tp_new, as_slot(peer_new)},
    {Py_tp_dealloc, as_slot(peer_dealloc)},
    {Py_tp_methods, peer_methods},
    {},
};

PyType_Spec peer_spec = {"packcall._native.Peer", sizeof(Peer), 0,
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, peer_slots};

void java_ref_dealloc(PyObject* self) {
  JavaRef* ref = as_java_ref(self);
  Peer* peer = ref->peer;
  {
    Locked locked(peer->state->mutex);
    peer->state->releases.push_back({ref->id, ref->times_sent_home});
    peer->state->any_releases.store(true, std::memory_order_relaxed);
  }
  free_instance(self);
  Py_DECREF(peer->object());
}

PyGetSetDef java_ref_fields[] = {
    {"peer", [](PyObject* self, void*) { return Py_NewRef(as_java_ref(self)->peer->object()); },
     nullptr, nullptr, nullptr},
    {"id", [](PyObject* self, void*) { return PyLong_FromUnsignedLongLong(as_java_ref(self)->id); },
     nullptr, nullptr, nullptr},
    {},
};

PyType_Slot java_ref_slots[] = {
    {Py_tp_dealloc, as_slot(java_ref_dealloc)},
    {Py_tp_getset, java_ref_fields},
    {},
};

PyType_Spec java_ref_spec = {"packcall._native.JavaRef", sizeof(JavaRef), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             java_ref_slots};

}  // namespace

bool add_peer_types(PyObject* module) {
  peer_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&peer_spec));
  java_ref_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&java_ref_spec));
  return peer_type && java_ref_type && PyModule_AddType(module, peer_type) == 0 &&
         PyModule_AddType(module, java_ref_type) == 0;
}

PyRef new_java_ref(Peer* peer, uint64_t id) {
  JavaRef* ref = PyObject_New(JavaRef, java_ref_type);
  if (!ref) return {};
  Py_INCREF(peer->object());
  ref->peer = peer;
  ref->id = id;
  ref->times_sent_home = 0;
  return PyRef::take(&ref->ob_base);
}

}  // namespace packcall
