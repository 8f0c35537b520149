// Converts between Python values and messages. Everything here needs the GIL.
#pragma once

#include "python/origins.h"
#include "python/peer.h"
#include "python/running_call.h"
#include "wire/small_vector.h"

#include <string>
#include <unordered_map>

namespace packcall {

inline Failure malformed(const char* what) {
  return fail(PyExc_ValueError, "malformed message: %s", what);
}

inline Failure truncated() { return malformed("it ends too soon"); }

constexpr size_t kNumberBytes = 9;

// False, with nothing written, for anything but a float or an int of 64 bits.
inline bool write_number(PyObject* value, Writer& out) {
  if (PyLong_CheckExact(value)) {
    int overflow;
    int64_t whole = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow) return false;
    out.put_tagged(kInt, whole);
    return true;
  }
  if (!PyFloat_CheckExact(value)) return false;
  out.put_tagged(kFloat, PyFloat_AS_DOUBLE(value));
  return true;
}

// False, with nothing read, unless a number comes next. Out of memory, `number` stays empty.
[[gnu::always_inline]] inline bool read_number(Reader& in, PyRef& number) {
  if (int64_t whole; in.get_tagged(kInt, whole)) {
    number = PyRef::take(PyLong_FromLongLong(whole));
  } else if (double real; in.get_tagged(kFloat, real)) {
    number = PyRef::take(PyFloat_FromDouble(real));
  } else {
    return false;
  }
  return true;
}

// The route to a value that failed, such as "items[3].price". Built only as the error climbs.
class Path {
 public:
  Failure index(Py_ssize_t position);
  Failure key(PyObject* key);
  Failure field(PyObject* name);
  // Puts the route in the current error's message. `root` is a position, a keyword or None.
  Failure report(Peer* peer, PyObject* root);
  Failure report(Peer* peer, Py_ssize_t position);
  void clear() { route_.reset(); }

 private:
  Failure prepend(const std::string& step);
  std::unique_ptr<std::string> route_;
};

// Writes one message. Handles are collected on the way and exported only by seal(), so a
// conversion that fails has nothing to undo.
class Encoder {
 public:
  // `typed`: Java wants fields alone, so records need no handle.
  Encoder(Peer* peer, Writer& out, bool typed) : peer_(peer), out_(out), typed_(typed) {
    out_.rewind(sizeof(Header));
  }

  void restart() { rewind({sizeof(Header), 0, 0, 0, 0}); }
  bool value(PyObject* value) { return write_number(value, out_) || non_number(value); }
  // Writes a handle to `value`, whatever its type.
  bool opaque(PyObject* value);
  // For a list that is written item by item; end_list() takes the result.
  size_t begin_list();
  void end_list(size_t start, uint32_t count);
  // False, with an error set, if the message outgrew its limit.
  bool fits() { return (out_.ok() && attachments_.empty()) || trailer_fits(); }
  // Completes the message. No Python code runs until the last byte is written.
  void seal(Kind kind, uint8_t flags, uint16_t keywords = 0, uint32_t positional = 0,
            uint64_t target = 0) {
    new (out_.data()) Header{kind, flags, keywords, positional, target, 0, 0};
    if (!attachments_.empty() || peer_->state->has_releases()) write_trailer();
  }
  // After a call, copies what Java wrote into staged tensors to their originals.
  bool write_back() { return write_backs_.empty() || run_write_backs(); }
  bool expects_write_back = false;
  // A result that Java wants as a sequence, and the flags that say which; see asked.py.
  PyObject* asked = nullptr;
  uint8_t wants = 0;
  // A result that ends with this message, as nothing else refers to it.
  PyObject* given_away = nullptr;
  Path path;

 private:
  struct Attachment {
    HandleKind kind;
    PyRef object;
    PyRef detail;  // bytes: a name, or a tensor's descriptor
  };
  struct Ancestor {
    PyObject* container;
    Ancestor* parent;
    int depth;
  };

  struct Mark {
    size_t size, skipped, attachments, schemas, write_backs;
  };
  struct Measured {
    PyRef value;
    size_t bytes;
  };

  // A value whose parts are shared can expand without bound. So past this size, a part that comes
  // again is only counted; if the whole then fits, it is written a second time, in full.
  static constexpr size_t kMeasureFromBytes = 16 << 20;

  bool non_number(PyObject* value) {
    return out_.size() > kMeasureFromBytes && measures_ ? measured(value) : by_type(value);
  }
  bool measured(PyObject* value);
  bool by_type(PyObject* value);
  bool outermost(PyObject* value);
  Mark mark() const;
  void rewind(const Mark& mark);
  bool string(PyObject* text);
  bool nested(PyObject* value);
  bool sequence(Tag tag, PyObject* items);
  bool mapping(PyObject* dict);
  bool planned(PyObject* value);
  bool by_plan(PyObject* value, PyObject* plan);
  bool record(PyObject* value, PyObject* schema, PyObject* names);
  bool record_fields(PyObject* value, PyObject* schema, PyObject* names);
  bool is_given_away(PyObject* array) const;
  bool tensor(PyObject* value);
  bool function(PyObject* value);
  bool attach(HandleKind kind, PyObject* object, PyRef detail = {});
  bool trailer_fits();
  void write_trailer();
  bool run_write_backs();

  Peer* peer_;
  Writer& out_;
  bool typed_;
  bool in_record_ = false;
  bool too_deep_ = false;
  bool measures_ = false;
  size_t skipped_ = 0;
  std::unique_ptr<std::unordered_map<PyObject*, Measured>> measured_;
  Pacer pacer_;
  Ancestor* ancestors_ = nullptr;
  SmallVector<Attachment, 4> attachments_;
  SmallVector<PyRef, 2> schemas_;
  SmallVector<PyRef, 1> write_backs_;
  PyRef last_type_, last_plan_;  // the items of a list tend to be of one class
};

// Reads one message. open() takes over all of its handles first, so that a conversion that
// fails leaks none of them.
class Decoder {
 public:
  Decoder(Peer* peer, const uint8_t* data, size_t size)
      : peer_(peer), data_(data), size_(size), in_(data, size) {}

  bool open() {
    if (!in_.get_header(header)) return truncated();
    return header.trailer == 0 || open_trailer();
  }
  PyRef value() { return value(0, false); }
  // Reads an argument that is hinted as an array, a dataclass or a list of them; `expected` is an
  // entry of direct_arguments.expectations. Clears `as_hinted` if the value still needs
  // converting.
  PyRef hinted_value(PyObject* expected, bool& as_hinted);
  bool has_java_objects() const {
    return std::any_of(imports_.begin(), imports_.end(),
                       [](const Import& it) { return it.kind == kObject; });
  }
  size_t remaining() const { return in_.remaining(); }
  Header header;
  Origins origins;
  Path path;

 private:
  struct Import {
    HandleKind kind;
    PyRef object;
    Reader detail;
  };

  struct Schema {
    PyRef text;
    PyRef plan;
    PyObject* plan_source;  // the table that `plan` came from
  };

  bool open_trailer();
  PyRef hinted_record(PyObject* plans, int depth, bool& as_hinted);
  Schema* schema(uint32_t index);
  PyRef record_fields(PyObject* plan, int depth, bool as_key);
  PyRef value(int depth, bool as_key) {
    if (PyRef number; read_number(in_, number)) return number;
    return non_number(depth, as_key);
  }
  PyRef non_number(int depth, bool as_key);
  PyRef latin1(uint32_t count);
  PyRef compound(uint8_t tag, int depth, bool as_key);
  PyRef extension(int depth);
  PyRef utf16();
  template <typename ReadItem>
  PyRef list_of(uint32_t count, ReadItem read_item);
  PyRef list(uint32_t count, int depth, bool as_key);
  PyRef set(uint32_t count, int depth, bool as_key);
  PyRef map(uint32_t count, int depth);
  PyRef record(uint32_t schema_index, int depth, bool as_key);
  PyRef handle(uint32_t index);

  Peer* peer_;
  const uint8_t* data_;
  size_t size_;
  Reader in_;
  Pacer pacer_;
  SmallVector<Import, 4> imports_;
  SmallVector<Schema, 2> schemas_;
};

// Arguments for a vectorcall, owned.
class Arguments {
 public:
  static constexpr size_t kInline = 10;

  explicit Arguments(size_t capacity)
      : items_(capacity < kInline ? inline_ : new PyObject*[capacity + 1]) {}
  Arguments(const Arguments&) = delete;
  ~Arguments() {
    for (size_t i = 1; i <= size_; ++i) Py_DECREF(items_[i]);
    if (items_ != inline_) delete[] items_;
  }

  void push(PyRef item) { items_[++size_] = item.release(); }
  PyRef call(PyObject* callable, size_t positional, PyObject* keywords) {
    return PyRef::take(PyObject_Vectorcall(callable, items_ + 1,
                                           positional | PY_VECTORCALL_ARGUMENTS_OFFSET, keywords));
  }

 private:
  PyObject* inline_[kInline];
  PyObject** items_;  // the first is scratch space for the callee
  size_t size_ = 0;
};

// What Python has decided so far: type -> how it crosses, schema -> how to build its record, and
// exception type -> how to describe it.
extern PyObject* type_plans;
extern PyObject* record_plans;
extern PyObject* error_plans;

// Looks `key` up in `cache`, asking the peer's `method` on a miss.
PyRef cached_plan(PyObject* cache, PyObject* key, Peer* peer, const char* method);

}  // namespace packcall
