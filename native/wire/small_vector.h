// A vector whose first few items need no allocation. Most messages have one handle, or none.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace packcall {

template <typename T, size_t kInline>
class SmallVector {
 public:
  SmallVector() {}  // "= default" would let the inline storage be zeroed
  SmallVector(const SmallVector&) = delete;
  ~SmallVector() {
    if (items_) destroy();
  }

  void push_back(T item) {
    if (!items_) {
      items_ = inline_items();
      capacity_ = kInline;
    } else if (size_ == capacity_) {
      grow();
    }
    new (items_ + size_++) T(std::move(item));
  }

  void truncate(size_t size) {
    while (size_ > size) items_[--size_].~T();
  }

  T& operator[](size_t index) { return items_[index]; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  T* inline_items() { return reinterpret_cast<T*>(storage_); }

  [[gnu::noinline]] void grow() {
    auto* larger = static_cast<T*>(operator new(2 * capacity_ * sizeof(T)));
    std::uninitialized_move(begin(), end(), larger);
    destroy();
    items_ = larger;
    capacity_ *= 2;
  }

  [[gnu::noinline]] void destroy() {
    std::destroy(begin(), end());
    if (items_ != inline_items()) operator delete(items_);
  }

  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_;
  alignas(T) unsigned char storage_[kInline * sizeof(T)];
};

}  // namespace packcall
