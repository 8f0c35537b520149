#include "python/origins.h"

#include <utility>

namespace packcall {
namespace {

thread_local Origins* last_reply = nullptr;  // set while a convert_reply wants it

}  // namespace

void Origins::note(PyObject* value, PyObject* origin) {
  Locked locked(mutex_);
  if (notes_.empty()) {
    previous_ = nullptr;
    next_ = std::exchange(first_, this);
    if (next_) next_->previous_ = this;
  }
  notes_.push_back({PyRef::borrow(value), PyRef::borrow(origin)});
}

void Origins::clear() {
  {  // First, as a value's finalizer may look something up.
    Locked locked(mutex_);
    (previous_ ? previous_->next_ : first_) = next_;
    if (next_) next_->previous_ = previous_;
  }
  index_.reset();
  notes_.truncate(0);
}

void Origins::offer_as_reply() {
  if (notes_.empty() || !last_reply) return;
  Origins* kept = std::exchange(last_reply, nullptr);  // a finalizer may call Java
  if (!kept->notes_.empty()) kept->clear();
  for (const Note& each : notes_) kept->note(each.value.get(), each.origin.get());
  last_reply = kept;
}

PyRef Origins::find(PyObject* value) {
  Locked locked(mutex_);
  for (Origins* each = first_; each; each = each->next_) {
    if (!each->index_) each->index_ = std::make_unique<decltype(index_)::element_type>();
    auto& index = *each->index_;
    for (size_t i = index.size(); i < each->notes_.size(); ++i) {
      index.emplace(each->notes_[i].value.get(), each->notes_[i].origin.get());
    }
    if (auto found = index.find(value); found != index.end()) return PyRef::borrow(found->second);
  }
  return {};
}

PyObject* origin_of(PyObject*, PyObject* value) {
  PyRef origin = Origins::find(value);
  return origin ? origin.release() : Py_NewRef(Py_None);
}

PyObject* convert_reply(PyObject*, PyObject* args) {
  PyObject *produce, *convert;
  if (!PyArg_ParseTuple(args, "OO", &produce, &convert)) return nullptr;
  Origins kept;
  Origins* outer = std::exchange(last_reply, &kept);
  PyRef value = PyRef::take(PyObject_CallNoArgs(produce));
  last_reply = outer;
  return value ? PyObject_CallOneArg(convert, value.get()) : nullptr;
}

}  // namespace packcall
