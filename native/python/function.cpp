#include "python/function.h"

#include <structmember.h>

#include "python/calls.h"

namespace packcall {

PyTypeObject* callable_type;

namespace {

Callable* as_callable(PyObject* self) { return reinterpret_cast<Callable*>(self); }

PyObject* callable_call(PyObject* self, PyObject* const* args, size_t flagged_count,
                        PyObject* keywords) {
  // Held, because another thread may release the function during the call.
  PyRef target = target_of(self);
  if (!target) return call_method(self, "_refuse").release();
  if (JavaRef* ref = as_java_ref(target.get())) {
    return upcall(ref->peer, ref->id, args, PyVectorcall_NARGS(flagged_count), keywords);
  }
  return PyObject_Vectorcall(target.get(), args, flagged_count, keywords);
}

PyObject* callable_new(PyTypeObject* type, PyObject*, PyObject*) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self) as_callable(self)->vectorcall = callable_call;
  return self;
}

int callable_traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_callable(self)->target);
  return 0;
}

int callable_clear(PyObject* self) {
  Py_CLEAR(as_callable(self)->target);
  return 0;
}

void callable_dealloc(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  callable_clear(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* get_target(PyObject* self, void*) {
  PyRef target = target_of(self);
  return target ? target.release() : Py_NewRef(Py_None);
}

int set_target(PyObject* self, PyObject* target, void*) {
  PyObject* given = target == Py_None ? nullptr : Py_XNewRef(target);
  Py_XDECREF(with_locked(self, [&] { return std::exchange(as_callable(self)->target, given); }));
  return 0;
}

PyGetSetDef callable_fields[] = {{"_target", get_target, set_target, nullptr, nullptr}, {}};

PyMemberDef callable_members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, vectorcall), READONLY, nullptr},
    {},
};

PyType_Slot callable_slots[] = {
    {Py_tp_new, as_slot(callable_new)},
    {Py_tp_call, as_slot(PyVectorcall_Call)},
    {Py_tp_traverse, as_slot(callable_traverse)},
    {Py_tp_clear, as_slot(callable_clear)},
    {Py_tp_dealloc, as_slot(callable_dealloc)},
    {Py_tp_getset, callable_fields},
    {Py_tp_members, callable_members},
    {},
};

PyType_Spec callable_spec = {
    "packcall._native.Callable", sizeof(Callable), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    callable_slots};

}  // namespace

bool add_callable_type(PyObject* module) {
  callable_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&callable_spec));
  return callable_type && PyModule_AddType(module, callable_type) == 0;
}

PyObject* enable_vectorcall(PyObject*, PyObject* subclass) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass);
  if (!PyType_Check(subclass) || !PyType_IsSubtype(type, callable_type)) {
    return fail(PyExc_TypeError, "expected a subclass of Callable");
  }
  type->tp_vectorcall_offset = callable_type->tp_vectorcall_offset;
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  Py_RETURN_NONE;
}

}  // namespace packcall
