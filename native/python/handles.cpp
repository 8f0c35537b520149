#include "python/handles.h"

namespace packcall {

uint64_t HandleTable::add(PyRef object, bool one_id_per_object) {
  uint32_t index;
  auto known = one_id_per_object ? by_object_.find(object.get()) : by_object_.end();
  if (known != by_object_.end()) {
    index = known->second;
  } else {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<uint32_t>(slots_.size()));
      slots_.emplace_back();
    }
    index = vacant_.back();
    vacant_.pop_back();
    if (one_id_per_object) by_object_.emplace(object.get(), index);
    slots_[index].indexed = one_id_per_object;
    slots_[index].object = std::move(object);
  }
  ++slots_[index].holders;
  return uint64_t{slots_[index].generation} << 32 | index;
}

PyRef HandleTable::come_home(uint64_t id) {
  Slot* slot = find(id);
  if (!slot) return {};
  PyRef object = PyRef::borrow(slot->object.get());
  --slot->travelling;
  vacate_if_unused(id, *slot);
  return object;
}

bool HandleTable::release(uint64_t id, uint32_t times_sent_home) {
  Slot* slot = find(id);
  if (!slot || slot->holders == 0) return false;
  --slot->holders;
  slot->travelling += times_sent_home;
  bool adds_up = slot->holders > 0 || static_cast<int32_t>(slot->travelling) >= 0;
  if (!adds_up) slot->travelling = 0;
  vacate_if_unused(id, *slot);
  return adds_up;
}

void HandleTable::vacate_if_unused(uint64_t id, Slot& slot) {
  if (slot.holders || slot.travelling) return;
  // These die last, as a finalizer may use the table.
  PyRef object = std::move(slot.object), adapted = std::move(slot.adapted);
  PyRef for_objects = std::move(slot.adapted_for_objects);
  if (slot.indexed) by_object_.erase(object.get());
  if (++slot.generation == 0) slot.generation = 1;
  vacant_.push_back(static_cast<uint32_t>(id));
}

}  // namespace packcall
