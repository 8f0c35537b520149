// The bytes of a message. docs/architecture.md has the layout; Wire.java is its twin.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace packcall {

constexpr int kProtocol = 4;
constexpr size_t kFrameBytes = 8192;
constexpr size_t kMaxMessageBytes = 0x7fff0000;
constexpr int kMaxNesting = 200;
constexpr int kMaxRank = 32;

enum Kind : uint8_t { kCall = 1, kReturn, kRaise, kRelease };
enum Flag : uint8_t { kTyped = 1, kStale = 2, kContext = 4, kWants = 8 | 16 };

enum Tag : uint8_t {
  kNone,
  kFalse,
  kTrue,
  kInt,
  kFloat,
  kLatin1,
  kUtf16,
  kBytes,
  kList,
  kSet,
  kMap,
  kRecord,
  kHandle,
  kExtension,
};

enum HandleKind : uint8_t {
  kHome,
  kObject,
  kFunction,
  kModule,
  kTensor,
  kCallableObject,
  kIterator,
  kFuture,
  kError,
  kToken,
};

#pragma pack(push, 1)
struct [[gnu::may_alias]] Header {
  uint8_t kind;
  uint8_t flags;
  uint16_t keywords;
  uint32_t positional;
  uint64_t target;
  uint32_t call_id;
  uint32_t trailer;
};
#pragma pack(pop)
static_assert(sizeof(Header) == 24);

// Reads within bounds. After a read past the end, ok() is false and every read gives zero.
class Reader {
 public:
  Reader(const uint8_t* data, size_t size) : data_(data), size_(size) {}

  const uint8_t* take(size_t count) {
    if (count > remaining()) {
      position_ = size_;
      ok_ = false;
      return nullptr;
    }
    position_ += count;
    return data_ + position_ - count;
  }

  template <typename T>
  T get() {
    T value{};
    if (const uint8_t* at = take(sizeof(T))) std::memcpy(&value, at, sizeof(T));
    return value;
  }

  // A packed struct where it lies, or null. Its fields are to be read one by one: a wide load
  // cannot be served from the sender's narrow stores, and stalls.
  template <typename T>
  const volatile T* in_place() {
    return reinterpret_cast<const T*>(take(sizeof(T)));
  }

  bool get_header(Header& header) {
    const volatile Header* at = in_place<Header>();
    if (!at) return false;
    header = {at->kind,   at->flags,   at->keywords, at->positional,
              at->target, at->call_id, at->trailer};
    return true;
  }

  // Reads nothing, and gives false, unless that tag and a whole value come next.
  template <typename T>
  bool get_tagged(Tag tag, T& value) {
    if (remaining() <= sizeof(T) || data_[position_] != tag) return false;
    std::memcpy(&value, data_ + position_ + 1, sizeof(T));
    position_ += 1 + sizeof(T);
    return true;
  }

  void align(size_t boundary) { take(-position_ & (boundary - 1)); }
  size_t remaining() const { return size_ - position_; }
  bool ok() const { return ok_; }

 private:
  const uint8_t* data_;
  size_t size_;
  size_t position_ = 0;
  bool ok_ = true;
};

// Writes into a borrowed frame, and moves to the heap when that is full. Once a write has
// failed, ok() is false until the next rewind.
class Writer {
 public:
  Writer(uint8_t* frame, size_t capacity)
      : frame_(frame), frame_capacity_(capacity), data_(frame), capacity_(capacity) {}
  Writer(const Writer&) = delete;
  ~Writer() {
    if (spilled_) std::free(data_);
  }

  uint8_t* reserve(size_t count) {
    if (count > capacity_ - size_ && !grow(count)) return nullptr;
    size_ += count;
    return data_ + size_ - count;
  }

  template <typename T>
  void put(const T& value) {
    if (uint8_t* at = reserve(sizeof(T))) std::memcpy(at, &value, sizeof(T));
  }

  template <typename T>
  void put_tagged(uint8_t tag, T value) {
    if (uint8_t* at = reserve(1 + sizeof(T))) {
      *at = tag;
      std::memcpy(at + 1, &value, sizeof(T));
    }
  }

  void put_bytes(const void* bytes, size_t count) {
    if (uint8_t* at = reserve(count); at && count) std::memcpy(at, bytes, count);
  }

  void align(size_t boundary) {
    while (ok_ && size_ % boundary) put<uint8_t>(0);
  }

  void rewind(size_t size) {
    size_ = size;
    ok_ = true;
  }

  // Empties the writer, and gives a large heap block back.
  void shrink() {
    if (spilled_ && capacity_ > (4 << 20)) {
      std::free(release_spill());
      data_ = frame_;
      capacity_ = frame_capacity_;
    }
    rewind(0);
  }

  // Gives up the heap block, which the receiver frees.
  uint8_t* release_spill() {
    spilled_ = false;
    return data_;
  }

  // Takes a finished message in place of this one. An `owned` block is freed with the writer.
  void adopt(uint8_t* message, size_t size, bool owned) {
    data_ = message;
    capacity_ = size_ = size;
    spilled_ = owned;
  }

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  bool spilled() const { return spilled_; }
  bool ok() const { return ok_; }

 private:
  [[gnu::noinline]] bool grow(size_t count) {
    if (count > kMaxMessageBytes - size_) return ok_ = false;
    size_t capacity = std::min(kMaxMessageBytes, std::max(size_ + count, capacity_ * 2));
    auto* larger = static_cast<uint8_t*>(std::realloc(spilled_ ? data_ : nullptr, capacity));
    if (!larger) return ok_ = false;
    if (!spilled_) std::memcpy(larger, data_, size_);
    data_ = larger;
    capacity_ = capacity;
    return spilled_ = true;
  }

  uint8_t* frame_;
  size_t frame_capacity_;
  uint8_t* data_;
  size_t capacity_;
  size_t size_ = 0;
  bool spilled_ = false;
  bool ok_ = true;
};

}  // namespace packcall
