// The Python objects that one JVM holds.
#pragma once

#include "platform/lock.h"

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace packcall {

// An id is (generation << 32 | slot), so a stale one finds nothing. A slot lives until every
// holder has released it and every message in which a holder sent it back has arrived: a release
// can overtake such a message on another thread.
class HandleTable {
 public:
  // Adds a holder. With `one_id_per_object`, an object that is already here keeps its id.
  uint64_t add(PyObject* object, bool one_id_per_object);
  // Empty, with no error set, if stale.
  PyRef find(uint64_t id) {
    Locked locked(mutex_);
    Slot* slot = slot_of(id);
    return PyRef::borrow(slot ? slot->object.get() : nullptr);
  }
  // What a call really invokes, with or without Java objects. Empty until it has been kept.
  PyRef adapted(uint64_t id, bool for_objects) {
    Locked locked(mutex_);
    Slot* slot = slot_of(id);
    return PyRef::borrow(slot ? slot->adapted[for_objects].get() : nullptr);
  }
  void keep_adapted(uint64_t id, bool for_objects, PyObject* adapted);
  // Counts the arrival of a handle that was sent back. Empty, with no error set, if stale.
  PyRef come_home(uint64_t id);
  // False, with no error set, if that would take a count below zero: the handle has no holder, or
  // has come home more often than its holders sent it.
  [[nodiscard]] bool release(uint64_t id, uint32_t times_sent_home);
  void clear();

 private:
  struct Slot {
    PyRef object;
    PyRef adapted[2];
    uint32_t generation = 1;
    uint32_t holders = 0;
    // Announced by releases, less those that have arrived. It is modular like the sender's own
    // count, which a long-lived handle overflows; only the final difference has a sign.
    uint32_t travelling = 0;
    bool indexed = false;
  };

  Slot* slot_of(uint64_t id) {
    uint32_t index = static_cast<uint32_t>(id);
    bool live = index < slots_.size() && slots_[index].generation == id >> 32;
    return live && slots_[index].object ? &slots_[index] : nullptr;
  }
  // Moves its references to `vacated`, which must outlive the lock: a finalizer may use the table.
  void vacate_if_unused(uint64_t id, Slot& slot, Slot& vacated);

  Mutex mutex_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> vacant_;
  std::unordered_map<PyObject*, uint32_t> by_object_;
};

}  // namespace packcall
