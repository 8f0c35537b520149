// A message to Python values.
#include "python/codec.h"
#include "python/tensors.h"

namespace packcall {
namespace {

Failure collision(PyObject* key) {
  return fail(PyExc_ValueError,
              "two keys are different in Java but equal in Python (%.60R), so one would be lost; "
              "give the keys one type",
              key);
}

// A run of calls tends to carry one class, and the same bytes object finds its plan at once.
PyRef schema_text(const uint8_t* bytes, size_t length) {
  auto* text = reinterpret_cast<const char*>(bytes);
  if (!kHasGil) return PyRef::take(PyBytes_FromStringAndSize(text, length));
  static PyObject* last = nullptr;
  if (!last || size_t(PyBytes_GET_SIZE(last)) != length ||
      std::memcmp(PyBytes_AS_STRING(last), bytes, length) != 0) {
    Py_XSETREF(last, PyBytes_FromStringAndSize(text, length));
  }
  return PyRef::borrow(last);
}

// An instance with no field set yet.
PyRef new_instance(PyObject* type) {
  static PyObject* no_arguments = PyTuple_New(0);
  auto* kind = reinterpret_cast<PyTypeObject*>(type);
#if PY_VERSION_HEX < 0x030C0000
  // Collecting half-way through a list would scan records that cannot be garbage. Later versions
  // put that off by themselves.
  bool collects = kind->tp_new == PyBaseObject_Type.tp_new && PyGC_Disable();
#endif
  PyRef instance = PyRef::take(kind->tp_new(kind, no_arguments, nullptr));
#if PY_VERSION_HEX < 0x030C0000
  if (collects) PyGC_Enable();
#endif
  return instance;
}

}  // namespace

bool Decoder::open_trailer() {
  if (header.trailer < sizeof(Header) || header.trailer > size_) return malformed("bad trailer");
  in_ = Reader(data_, header.trailer);
  in_.take(sizeof(Header));
  Reader trailer(data_ + header.trailer, size_ - header.trailer);
  HandleTable& exports = peer_->state->exports;
  for (auto count = trailer.get<uint32_t>(); count > 0; --count) {
    auto kind = static_cast<HandleKind>(trailer.get<uint8_t>());
    auto id = trailer.get<uint64_t>();
    Reader detail = trailer;
    if (kind == kTensor) {
      skip_tensor_descriptor(trailer);
    } else if (kind != kHome) {
      trailer.take(trailer.get<uint32_t>());
    }
    if (!trailer.ok()) return truncated();
    PyRef object = kind == kHome ? exports.come_home(id) : new_java_ref(peer_, id);
    if (!object && kind != kHome) return false;
    imports_.push_back({kind, std::move(object), detail});
  }
  bool adds_up = true;  // the releases after a bad one still count
  for (auto count = trailer.get<uint32_t>(); count > 0; --count) {
    auto id = trailer.get<uint64_t>();
    auto times_sent_home = trailer.get<uint32_t>();
    if (!trailer.ok()) break;
    adds_up &= exports.release(id, times_sent_home);
  }
  if (!trailer.ok()) return truncated();
  return adds_up || malformed("a handle's count went below zero");
}

PyRef Decoder::non_number(int depth, bool as_key) {
  if (uint32_t count; in_.get_tagged(kLatin1, count)) return latin1(count);
  if (uint32_t index; in_.get_tagged(kHandle, index)) return handle(index);
  auto tag = in_.get<uint8_t>();
  if (!in_.ok() || tag == kInt || tag == kFloat || tag == kLatin1) return truncated();
  if (tag <= kTrue) {
    return PyRef::borrow(tag == kNone ? Py_None : tag == kTrue ? Py_True : Py_False);
  }
  return tag == kUtf16 ? utf16() : compound(tag, depth + 1, as_key);
}

PyRef Decoder::latin1(uint32_t count) {
  const uint8_t* bytes = in_.take(count);
  if (!bytes) return truncated();
  return PyRef::take(PyUnicode_FromKindAndData(PyUnicode_1BYTE_KIND, bytes, count));
}

PyRef Decoder::compound(uint8_t tag, int depth, bool as_key) {
  // Bytes may lie one level below the deepest container.
  if (depth > kMaxNesting + 1) return malformed("nested too deep");
  if (tag == kExtension) return extension(depth);
  auto count = in_.get<uint32_t>();
  if (!in_.ok()) return truncated();
  if (tag == kRecord) return record(count, depth, as_key);
  // Every element takes a byte at least, so a false count cannot cause a huge allocation.
  if (count > in_.remaining()) return truncated();
  switch (tag) {
    case kBytes:
      return PyRef::take(
          PyBytes_FromStringAndSize(reinterpret_cast<const char*>(in_.take(count)), count));
    case kList:
      return list(count, depth, as_key);
    case kSet:
      return set(count, depth, as_key);
    case kMap:
      return map(count, depth);
  }
  return malformed("unknown tag");
}

PyRef Decoder::extension(int depth) {
  PyRef name = value(depth, false);
  PyRef payload = name ? value(depth, false) : PyRef();
  if (!payload) return {};
  PyRef decoded = call_method(peer_->object(), "decode_extension", name.get(), payload.get());
  bool is_enum_name = decoded && PyUnicode_CheckExact(decoded.get()) &&
                      PyUnicode_CheckExact(name.get()) &&
                      PyUnicode_CompareWithASCIIString(name.get(), "java.lang.Enum") == 0;
  if (!is_enum_name) return decoded;
  // A note needs a string of its own, and Python shares those of one letter.
  Py_ssize_t length = PyUnicode_GET_LENGTH(decoded.get());
  PyRef own = PyRef::take(PyUnicode_New(length, PyUnicode_MAX_CHAR_VALUE(decoded.get())));
  if (!own || PyUnicode_CopyCharacters(own.get(), 0, decoded.get(), 0, length) < 0) return {};
  PyRef type_key = PyRef::take(PySequence_GetItem(payload.get(), 0));
  if (!type_key) return {};
  origins.note(own.get(), type_key.get());
  return own;
}

PyRef Decoder::utf16() {
  size_t length = in_.get<uint32_t>();
  in_.align(2);
  const uint8_t* units = in_.take(length * 2);
  if (!in_.ok()) return truncated();
  uint16_t seen = 0;
  for (size_t i = 0; i < length; ++i) seen |= reinterpret_cast<const uint16_t*>(units)[i];
  if (seen < 0x100 && length > 1) {
    PyRef text = PyRef::take(PyUnicode_New(length, seen));
    if (!text) return {};
    std::copy_n(reinterpret_cast<const uint16_t*>(units), length, PyUnicode_1BYTE_DATA(text.get()));
    return text;
  }
  int order = PY_LITTLE_ENDIAN ? -1 : 1;  // stated, so that a leading U+FEFF is kept
  return PyRef::take(PyUnicode_DecodeUTF16(reinterpret_cast<const char*>(units), length * 2,
                                           "surrogatepass", &order));
}

template <typename ReadItem>
PyRef Decoder::list_of(uint32_t count, ReadItem read_item) {
  PyRef items = PyRef::take(PyList_New(count));
  if (!items) return {};
  for (uint32_t i = 0; i < count; ++i) {
    PyRef item = read_item();
    if (!item) return path.index(i);
    PyList_SET_ITEM(items.get(), i, item.release());
    if (!pacer_.step(peer_)) return {};
  }
  return items;
}

PyRef Decoder::list(uint32_t count, int depth, bool as_key) {
  PyRef items = list_of(count, [&] { return value(depth, as_key); });
  return items && as_key ? PyRef::take(PyList_AsTuple(items.get())) : std::move(items);
}

PyRef Decoder::set(uint32_t count, int depth, bool as_key) {
  PyRef items = PyRef::take(as_key ? PyFrozenSet_New(nullptr) : PySet_New(nullptr));
  if (!items) return {};
  for (uint32_t i = 0; i < count; ++i) {
    PyRef item = value(depth, true);
    if (!item || PySet_Add(items.get(), item.get()) < 0) return path.index(i);
    if (PySet_GET_SIZE(items.get()) == i) return collision(item.get());
    if (!pacer_.step(peer_)) return {};
  }
  return items;
}

PyRef Decoder::map(uint32_t count, int depth) {
  PyRef dict = PyRef::take(PyDict_New());
  if (!dict) return {};
  for (uint32_t i = 0; i < count; ++i) {
    PyRef key = value(depth, true);
    if (!key) return {};
    PyRef item = value(depth, false);
    if (!item || PyDict_SetItem(dict.get(), key.get(), item.get()) < 0) return path.key(key.get());
    if (PyDict_GET_SIZE(dict.get()) == i) return collision(key.get());
    if (!pacer_.step(peer_)) return {};
  }
  return dict;
}

Decoder::Schema* Decoder::schema(uint32_t index) {
  if (index == schemas_.size()) {
    auto length = in_.get<uint32_t>();
    const uint8_t* bytes = in_.take(length);
    if (in_.ok()) {
      PyRef text = schema_text(bytes, length);
      if (!text) return nullptr;
      schemas_.push_back({std::move(text), {}, nullptr});
    }
  }
  if (index < schemas_.size() && in_.ok()) return &schemas_[index];
  malformed("unknown schema");
  return nullptr;
}

PyRef Decoder::record(uint32_t schema_index, int depth, bool as_key) {
  Schema* known = schema(schema_index);
  if (!known) return {};
  if (known->plan_source != record_plans) {
    known->plan = cached_plan(record_plans, known->text.get(), peer_, "plan_record");
    if (!known->plan) return {};
    known->plan_source = record_plans;
  }
  PyObject* text = known->text.get();  // outlives `known`, which moves if there are more schemas
  PyRef made = record_fields(PyRef::borrow(known->plan.get()).get(), depth, as_key);
  bool is_shared = made && PyTuple_CheckExact(made.get()) && PyTuple_GET_SIZE(made.get()) == 0;
  if (made && !is_shared) origins.note(made.get(), text);
  return made;
}

// `plan` is (field names, a dict with those keys, a constructor that takes the fields in order or
// None, whether that is a class whose __init__ does nothing but assign them).
PyRef Decoder::record_fields(PyObject* plan, int depth, bool as_key) {
  PyObject *names = PyTuple_GET_ITEM(plan, 0), *build = PyTuple_GET_ITEM(plan, 2);
  size_t count = PyTuple_GET_SIZE(names);
  bool assigned = PyTuple_GET_ITEM(plan, 3) == Py_True;
  // A dict cannot be a key, so there the fields make a tuple.
  bool as_dict = build == Py_None && !as_key;
  PyRef fields;
  if (assigned) {
    fields = new_instance(build);
  } else {
    fields = PyRef::take(as_dict ? PyDict_Copy(PyTuple_GET_ITEM(plan, 1)) : PyTuple_New(count));
  }
  if (!fields) return {};
  for (size_t i = 0; i < count; ++i) {
    PyObject* name = PyTuple_GET_ITEM(names, i);
    PyRef field = value(depth, as_key);
    if (!field) return path.field(name);
    if (!assigned && !as_dict) {
      PyTuple_SET_ITEM(fields.get(), i, field.release());
    } else if ((assigned ? PyObject_GenericSetAttr : PyDict_SetItem)(fields.get(), name,
                                                                     field.get()) < 0) {
      return {};
    }
  }
  if (in_.get<uint8_t>() != kNone || !in_.ok()) return malformed("bad end of record");
  if (assigned || build == Py_None) return fields;
  return PyRef::take(PyObject_Call(build, fields.get(), nullptr));
}

PyRef Decoder::hinted_record(PyObject* plans, int depth, bool& as_hinted) {
  uint32_t index;
  if (!in_.get_tagged(kRecord, index)) {
    as_hinted = false;
    return value(depth, false);
  }
  Schema* known = schema(index);
  if (!known) return {};
  if (known->plan_source != plans) {
    PyRef cached = dict_item(plans, known->text.get());
    known->plan =
        cached ? std::move(cached) : PyRef::take(PyObject_GetItem(plans, known->text.get()));
    if (!known->plan) return {};
    known->plan_source = plans;
  }
  if (known->plan.get() == Py_None) {
    as_hinted = false;
    return record(index, depth + 1, false);
  }
  return record_fields(PyRef::borrow(known->plan.get()).get(), depth + 1, false);
}

PyRef Decoder::hinted_value(PyObject* expected, bool& as_hinted) {
  PyObject* plans = PyTuple_GET_ITEM(expected, 0);
  if (PyTuple_GET_ITEM(expected, 1) == Py_None) {
    PyRef array = value();
    as_hinted = as_hinted && array && is_array_of(array.get(), PyTuple_GET_ITEM(expected, 0));
    return array;
  }
  if (PyTuple_GET_ITEM(expected, 1) == Py_False) return hinted_record(plans, 0, as_hinted);
  uint32_t count;
  if (!in_.get_tagged(kList, count)) {
    as_hinted = false;
    return value();
  }
  if (count > in_.remaining()) return truncated();
  return list_of(count, [&] { return hinted_record(plans, 1, as_hinted); });
}

PyRef Decoder::handle(uint32_t index) {
  if (index >= imports_.size() || !imports_[index].object) return malformed("stale handle");
  Import& import = imports_[index];
  PyRef object = std::move(import.object);
  if (import.kind == kHome || import.kind == kToken) return object;
  if (import.kind == kTensor) return read_tensor(peer_, std::move(object), import.detail);
  auto length = import.detail.get<uint32_t>();
  PyRef name = PyRef::take(PyUnicode_DecodeUTF8(
      reinterpret_cast<const char*>(import.detail.take(length)), length, "replace"));
  PyRef kind = PyRef::take(PyLong_FromLong(import.kind));
  if (!name || !kind) return {};
  return call_method(peer_->object(), "import_handle", kind.get(), object.get(), name.get());
}

}  // namespace packcall
