#include "python/handles.h"

namespace packcall {

uint64_t HandleTable::add(PyObject* object, bool one_id_per_object) {
  Locked locked(mutex_);
  uint32_t index;
  auto known = one_id_per_object ? by_object_.find(object) : by_object_.end();
  if (known != by_object_.end()) {
    index = known->second;
  } else {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<uint32_t>(slots_.size()));
      slots_.emplace_back();
    }
    index = vacant_.back();
    vacant_.pop_back();
    if (one_id_per_object) by_object_.emplace(object, index);
    slots_[index].indexed = one_id_per_object;
    slots_[index].object = PyRef::borrow(object);
  }
  ++slots_[index].holders;
  return uint64_t{slots_[index].generation} << 32 | index;
}

void HandleTable::keep_adapted(uint64_t id, bool for_objects, PyObject* adapted) {
  Locked locked(mutex_);
  Slot* slot = slot_of(id);
  if (slot && !slot->adapted[for_objects]) slot->adapted[for_objects] = PyRef::borrow(adapted);
}

PyRef HandleTable::come_home(uint64_t id) {
  Slot vacated;
  Locked locked(mutex_);
  Slot* slot = slot_of(id);
  if (!slot) return {};
  PyRef object = PyRef::borrow(slot->object.get());
  --slot->travelling;
  vacate_if_unused(id, *slot, vacated);
  return object;
}

bool HandleTable::release(uint64_t id, uint32_t times_sent_home) {
  Slot vacated;
  Locked locked(mutex_);
  Slot* slot = slot_of(id);
  if (!slot || slot->holders == 0) return false;
  --slot->holders;
  slot->travelling += times_sent_home;
  bool adds_up = slot->holders > 0 || static_cast<int32_t>(slot->travelling) >= 0;
  if (!adds_up) slot->travelling = 0;
  vacate_if_unused(id, *slot, vacated);
  return adds_up;
}

void HandleTable::clear() {
  std::vector<Slot> dropped;
  Locked locked(mutex_);
  dropped.swap(slots_);
  vacant_.clear();
  by_object_.clear();
}

void HandleTable::vacate_if_unused(uint64_t id, Slot& slot, Slot& vacated) {
  if (slot.holders || slot.travelling) return;
  if (slot.indexed) by_object_.erase(slot.object.get());
  vacated = std::move(slot);
  if (++slot.generation == 0) slot.generation = 1;
  vacant_.push_back(static_cast<uint32_t>(id));
}

}  // namespace packcall
