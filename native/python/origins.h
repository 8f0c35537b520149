// Remembers which Java type a dict or a string was, so that a hint can tell a union's cases apart
// while every other receiver gets the plain value.
#pragma once

#include "platform/lock.h"
#include "wire/small_vector.h"

#include <memory>
#include <unordered_map>

namespace packcall {

// The notes on one message. They keep their values alive, so an address stands for one value, and
// any thread may look it up.
class Origins {
 public:
  Origins() {}
  Origins(const Origins&) = delete;
  ~Origins() {
    if (!notes_.empty()) clear();
  }

  // Borrows both. `origin` is a record's schema, or an enum's type key.
  void note(PyObject* value, PyObject* origin);
  // For a reply, whose message ends before its value is converted; see convert_reply.
  void offer_as_reply();
  // Empty if no live message has a note on `value`.
  static PyRef find(PyObject* value);

 private:
  struct Note {
    PyRef value;
    PyRef origin;
  };

  void clear();

  static inline Mutex mutex_;  // for the list, and the notes and index of each one in it
  static inline Origins* first_ = nullptr;  // of those that have notes
  Origins *next_, *previous_;
  SmallVector<Note, 2> notes_;
  // Filled on demand, as most messages are never asked.
  std::unique_ptr<std::unordered_map<PyObject*, PyObject*>> index_;
};

// Python; see _native.pyi.
PyObject* origin_of(PyObject* module, PyObject* value);
// Gives convert(produce()), with the notes on this thread's last reply from Java still there.
PyObject* convert_reply(PyObject* module, PyObject* args);

}  // namespace packcall
