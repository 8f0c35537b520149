// Python values to a message.
#include "python/codec.h"
#include "python/function.h"
#include "python/tensors.h"

namespace packcall {
namespace {

// How values of a type cross; as in plans.py.
enum Route { kAsObject, kAsFunction, kAsModule, kSubstitute, kAsExtension, kAsRecord, kAsTensor };

PyRef name_bytes(PyObject* value, const char* attribute) {
  if (PyRef name = PyRef::take(attribute ? PyObject_GetAttrString(value, attribute) : nullptr)) {
    if (PyRef utf8 = PyRef::take(PyUnicode_AsUTF8String(name.get()))) return utf8;
  }
  PyErr_Clear();
  return PyRef::take(PyBytes_FromString(Py_TYPE(value)->tp_name));
}

void put_bytes_object(Writer& out, PyObject* bytes) {
  out.put(static_cast<uint32_t>(PyBytes_GET_SIZE(bytes)));
  out.put_bytes(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes));
}

Failure changed_size() {
  return fail(PyExc_RuntimeError, "the container changed size while it was being converted");
}

Failure too_large() {
  return fail(PyExc_ValueError,
              "the values of one call are limited to 2 GiB, and to free memory, and a part that is "
              "shared counts each time; pass bulk data as a numpy array, which is not copied");
}

}  // namespace

Encoder::Mark Encoder::mark() const {
  return {out_.size(), skipped_, attachments_.size(), schemas_.size(), write_backs_.size()};
}

void Encoder::rewind(const Mark& mark) {
  out_.rewind(mark.size);
  skipped_ = mark.skipped;
  attachments_.truncate(mark.attachments);
  schemas_.truncate(mark.schemas);
  write_backs_.truncate(mark.write_backs);
}

bool Encoder::outermost(PyObject* value) {
  Mark start = mark();
  measures_ = true;
  bool done = nested(value);
  measures_ = false;
  measured_.reset();
  if (!done || skipped_ == 0) return done;
  rewind(start);
  return nested(value);
}

bool Encoder::measured(PyObject* value) {
  if (Py_REFCNT(value) == 1) return by_type(value);
  if (!measured_) measured_ = std::make_unique<std::unordered_map<PyObject*, Measured>>();
  size_t before = out_.size() + skipped_;
  if (auto known = measured_->find(value); known != measured_->end()) {
    skipped_ += known->second.bytes;
    return out_.size() + skipped_ <= kMaxMessageBytes || too_large();
  }
  PyRef held = PyRef::borrow(value);
  if (!by_type(value)) return false;
  size_t bytes = out_.size() + skipped_ - before;
  bool is_worth_noting = bytes >= 1024 || (bytes >= 64 && Py_REFCNT(value) >= 1024);
  if (is_worth_noting) measured_->emplace(value, Measured{std::move(held), bytes});
  return true;
}

bool Encoder::by_type(PyObject* value) {
  PyTypeObject* type = Py_TYPE(value);
  if (type == &PyUnicode_Type) {
    return string(value);
  } else if (is_plain_array(value) && peer_->state->shares_addresses && is_shareable(value)) {
    return attach(kTensor, value);
  } else if (is_plain_array(value) && is_given_away(value)) {
    PyRef descriptor, copy = copy_for_peer(peer_, value, descriptor);
    return copy && attach(kTensor, copy.get(), std::move(descriptor));
  } else if (value == Py_None) {
    out_.put(kNone);
  } else if (type == &PyBool_Type) {
    out_.put(value == Py_True ? kTrue : kFalse);
  } else if (type == &PyBytes_Type) {
    out_.put(kBytes);
    put_bytes_object(out_, value);
  } else {
    return ancestors_ ? nested(value) : outermost(value);
  }
  return true;
}

// Makes room for the trailer, since seal() cannot fail.
bool Encoder::trailer_fits() {
  size_t size = out_.size();
  size_t trailer = attachments_.empty() ? 0 : 8;
  for (const Attachment& attachment : attachments_) {
    trailer += 13 + (attachment.detail ? PyBytes_GET_SIZE(attachment.detail.get())
                                       : sizeof(TensorHead) + 8 * kMaxRank);
  }
  if (!out_.ok() || !out_.reserve(trailer)) return too_large();
  out_.rewind(size);
  return true;
}

bool Encoder::string(PyObject* text) {
#if PY_VERSION_HEX < 0x030C0000
  if (PyUnicode_READY(text) < 0) return false;
#endif
  size_t length = PyUnicode_GET_LENGTH(text);
  if (PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND) {
    out_.put_tagged(kLatin1, static_cast<uint32_t>(length));
    out_.put_bytes(PyUnicode_DATA(text), length);
    return true;
  }
  bool narrow = PyUnicode_KIND(text) == PyUnicode_2BYTE_KIND;
  const Py_UCS4* points = narrow ? nullptr : PyUnicode_4BYTE_DATA(text);
  size_t pairs =
      narrow ? 0 : std::count_if(points, points + length, [](Py_UCS4 c) { return c > 0xffff; });
  out_.put_tagged(kUtf16, static_cast<uint32_t>(length + pairs));
  out_.align(2);
  if (narrow) {
    out_.put_bytes(PyUnicode_DATA(text), length * 2);
    return true;
  }
  for (size_t i = 0; i < length && out_.ok(); ++i) {
    if (points[i] > 0xffff) {
      out_.put<uint16_t>(Py_UNICODE_HIGH_SURROGATE(points[i]));
      out_.put<uint16_t>(Py_UNICODE_LOW_SURROGATE(points[i]));
    } else {
      out_.put<uint16_t>(points[i]);
    }
  }
  return true;
}

bool Encoder::nested(PyObject* value) {
  if (!out_.ok()) return fits();
  for (Ancestor* ancestor = ancestors_; ancestor; ancestor = ancestor->parent) {
    if (ancestor->container == value) {
      too_deep_ = true;
      return fail(PyExc_ValueError, "this %s contains itself, so it cannot be copied to Java",
                  Py_TYPE(value)->tp_name);
    }
  }
  Ancestor self{value, ancestors_, ancestors_ ? ancestors_->depth + 1 : 1};
  if (self.depth > kMaxNesting) {
    too_deep_ = true;
    return fail(PyExc_ValueError, "values may nest %d deep at most; flatten this one", kMaxNesting);
  }
  PyRef held = PyRef::borrow(value);  // a converter could drop it from its container
  ancestors_ = &self;
  bool done;
  if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
    done = sequence(kList, value);
  } else if (PyDict_CheckExact(value)) {
    done = mapping(value);
  } else if (PyAnySet_CheckExact(value)) {
    PyRef items = PyRef::take(PySequence_Tuple(value));
    done = items && sequence(kSet, items.get());
  } else {
    done = planned(value);
  }
  ancestors_ = self.parent;
  return done;
}

size_t Encoder::begin_list() {
  out_.put_tagged(kList, uint32_t{0});
  return out_.size();
}

void Encoder::end_list(size_t start, uint32_t count) {
  if (out_.ok()) std::memcpy(out_.data() + start - sizeof count, &count, sizeof count);
}

bool Encoder::sequence(Tag tag, PyObject* items) {
  Py_ssize_t count = PySequence_Fast_GET_SIZE(items);
  out_.put_tagged(tag, static_cast<uint32_t>(count));
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!pacer_.step(peer_)) return false;
    if (PySequence_Fast_GET_SIZE(items) != count) return changed_size();
    // With no GIL, another thread could free an item that is only borrowed.
    PyRef held = PyRef::take(kHasGil ? nullptr : PySequence_GetItem(items, i));
    if (!kHasGil && !held) return changed_size();
    if (!value(kHasGil ? PySequence_Fast_GET_ITEM(items, i) : held.get())) return path.index(i);
  }
  return true;
}

bool Encoder::mapping(PyObject* dict) {
  Py_ssize_t count = PyDict_GET_SIZE(dict), position = 0;
  out_.put_tagged(kMap, static_cast<uint32_t>(count));
  auto next = [&] {
    PyObject *key = nullptr, *item = nullptr;
    PyDict_Next(dict, &position, &key, &item);
    return std::pair{PyRef::borrow(key), PyRef::borrow(item)};
  };
  for (;; --count) {
    auto [key, item] = with_locked(dict, next);
    if (!key) return count == 0 || changed_size();
    if (!value(key.get()) || !value(item.get())) return path.key(key.get());
    if (!pacer_.step(peer_)) return false;
  }
}

bool Encoder::planned(PyObject* subject) {
  if (JavaRef* ref = as_java_ref(subject); ref && ref->peer == peer_) return attach(kHome, subject);
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(subject));
  if (type == last_type_.get()) return by_plan(subject, PyRef::borrow(last_plan_.get()).get());
  if (PyObject_TypeCheck(subject, callable_type)) return function(subject);
  PyRef plan = cached_plan(type_plans, type, peer_, "plan_type");
  if (!plan) return false;
  last_type_ = PyRef::borrow(type);
  last_plan_ = PyRef::borrow(plan.get());
  return by_plan(subject, plan.get());
}

bool Encoder::by_plan(PyObject* subject, PyObject* plan) {
  long route = PyLong_AsLong(PyTuple_GET_ITEM(plan, 0));
  PyObject* convert = PyTuple_GET_ITEM(plan, 1);
  switch (route) {
    case kAsFunction:
      return attach(kFunction, subject, name_bytes(subject, "__qualname__"));
    case kAsModule:
      return attach(kModule, subject, name_bytes(subject, "__name__"));
    case kAsRecord:
      return record(subject, PyTuple_GET_ITEM(plan, 2), PyTuple_GET_ITEM(plan, 3));
    case kAsTensor:
      return tensor(subject);
  }
  if (convert == Py_None) return opaque(subject);
  PyRef converted = PyRef::take(PyObject_CallFunctionObjArgs(convert, subject, peer_, nullptr));
  if (!converted) return false;
  if (converted.get() == Py_NotImplemented) return opaque(subject);
  if (route == kAsObject) return opaque(converted.get());
  if (route == kAsExtension) {
    PyObject *java_type, *payload;
    if (!PyArg_ParseTuple(converted.get(), "UO", &java_type, &payload)) return false;
    out_.put(kExtension);
    return value(java_type) && value(payload);
  }
  return value(converted.get());
}

bool Encoder::record(PyObject* subject, PyObject* schema, PyObject* names) {
  if (typed_ || in_record_) return record_fields(subject, schema, names);
  Mark start = mark();
  in_record_ = true;
  bool done = record_fields(subject, schema, names);
  in_record_ = false;
  if (done || !too_deep_) return done;
  // An object graph with back pointers is still usable from Java, by reference.
  PyErr_Clear();
  path.clear();
  too_deep_ = false;
  rewind(start);
  return opaque(subject);
}

bool Encoder::record_fields(PyObject* subject, PyObject* schema, PyObject* names) {
  size_t index = 0;
  while (index < schemas_.size() && schemas_[index].get() != schema) ++index;
  out_.put_tagged(kRecord, static_cast<uint32_t>(index));
  if (index == schemas_.size()) {
    schemas_.push_back(PyRef::borrow(schema));
    put_bytes_object(out_, schema);
  }
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); ++i) {
    PyObject* name = PyTuple_GET_ITEM(names, i);
    PyRef field = PyRef::take(PyObject_GetAttr(subject, name));
    if (!field || !value(field.get())) return path.field(name);
  }
  return typed_ ? value(Py_None) : opaque(subject);
}

// The copy of such an array has no original to be kept in step with, which saves most of the work.
bool Encoder::is_given_away(PyObject* array) const {
  if (!ancestors_) return array == given_away && is_small_and_unshared(array, 1);
  if (ancestors_->container != given_away) return false;
  // mapping() holds each item too, and so does sequence() with no GIL.
  if (PyDict_CheckExact(given_away)) return is_small_and_unshared(array, 2);
  return (PyTuple_CheckExact(given_away) || PyList_CheckExact(given_away)) &&
         is_small_and_unshared(array, kHasGil ? 1 : 2);
}

bool Encoder::tensor(PyObject* subject) {
  if (!load_numpy()) return false;
  PyRef exported = call_method(peer_->object(), "export_tensor", subject,
                               expects_write_back ? Py_True : Py_False);
  if (!exported) return false;
  if (exported.get() == Py_None) return opaque(subject);
  PyObject *owner, *descriptor, *write_back;
  if (!PyArg_ParseTuple(exported.get(), "OSO", &owner, &descriptor, &write_back)) return false;
  if (write_back != Py_None) write_backs_.push_back(PyRef::borrow(write_back));
  return attach(kTensor, owner, PyRef::borrow(descriptor));
}

bool Encoder::function(PyObject* subject) {
  PyRef target = target_of(subject);
  if (JavaRef* ref = target ? as_java_ref(target.get()) : nullptr; ref && ref->peer == peer_) {
    return attach(kHome, target.get());
  }
  // Java's handle must outlive a release of this one.
  PyRef shared = call_method(subject, "_shared");
  if (!shared) return false;
  if (shared.get() == Py_None) return value(Py_None);
  return attach(kFunction, shared.get(), name_bytes(shared.get(), "_name"));
}

bool Encoder::opaque(PyObject* subject) {
  if (subject == asked) {
    asked = nullptr;
    PyRef flags = PyRef::take(PyLong_FromLong(wants));
    PyRef made = call_method(peer_->object(), "as_asked", subject, flags.get());
    if (!made) return false;
    if (PyList_GET_SIZE(made.get())) return value(PyList_GET_ITEM(made.get(), 0));
  }
  return attach(PyCallable_Check(subject) ? kCallableObject : kObject, subject,
                name_bytes(subject, nullptr));
}

bool Encoder::attach(HandleKind kind, PyObject* object, PyRef detail) {
  if (!detail && kind != kHome && kind != kTensor) return false;
  out_.put_tagged(kHandle, static_cast<uint32_t>(attachments_.size()));
  attachments_.push_back({kind, PyRef::borrow(object), std::move(detail)});
  return true;
}

void Encoder::write_trailer() {
  auto start = static_cast<uint32_t>(out_.size());
  bool has_room = out_.reserve(8);
  out_.rewind(start);
  if (!has_room) return;  // only releases, which wait for a smaller message
  std::memcpy(out_.data() + offsetof(Header, trailer), &start, sizeof start);
  PeerState& state = *peer_->state;
  out_.put(static_cast<uint32_t>(attachments_.size()));
  for (Attachment& attachment : attachments_) {
    PyObject* object = attachment.object.get();
    if (attachment.kind == kHome) {
      Locked locked(state.mutex);
      ++as_java_ref(object)->times_sent_home;
      out_.put_tagged(kHome, as_java_ref(object)->id);
      continue;
    }
    out_.put_tagged(attachment.kind, state.exports.add(object, attachment.kind != kTensor));
    if (PyObject* detail = attachment.detail.get(); !detail) {
      write_array_descriptor(object, out_);
    } else if (attachment.kind == kTensor) {
      out_.put_bytes(PyBytes_AS_STRING(detail), PyBytes_GET_SIZE(detail));
    } else {
      put_bytes_object(out_, detail);
    }
  }
  size_t before_releases = out_.size();
  Locked locked(state.mutex);
  out_.put(static_cast<uint32_t>(state.releases.size()));
  for (const Release& release : state.releases) {
    out_.put(release.id);
    out_.put(release.times_sent_home);
  }
  if (out_.ok()) {
    state.releases.clear();
    state.any_releases.store(false, std::memory_order_relaxed);
  } else {  // they wait for a smaller message
    out_.rewind(before_releases);
    out_.put<uint32_t>(0);
  }
}

bool Encoder::run_write_backs() {
  for (const PyRef& copy : write_backs_) {
    if (!PyRef::take(PyObject_CallNoArgs(copy.get()))) return false;
  }
  return true;
}

}  // namespace packcall
