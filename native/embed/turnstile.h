// Keeps Java threads from crowding the GIL.
#pragma once

#include <atomic>
#include <cstdint>

namespace packcall {

// Threads that wait on the GIL itself make every release a system call, which cuts short calls to
// a fifth of their rate, or to a fiftieth once many wait. So they nap here instead, while one
// thread is making call after call or another already waits. This is advice, not a lock: nobody
// naps for more than about 3 ms, nor at all behind a lone call that is slow or blocked.
class Turnstile {
 public:
  enum Ticket { kUnhindered, kWaiting, kInsisting };

  // Call it just before taking the GIL.
  Ticket approach() {
    return (turn_.load(kRelaxed) & 1) || insisting_.load(kRelaxed) ? wait() : kUnhindered;
  }

  // Needs the GIL, as does leave(), which takes the result.
  uint32_t enter(Ticket ticket) {
    uint32_t turn = (turn_.load(kRelaxed) + 1) | 1;
    turn_.store(turn, kRelaxed);
    if (ticket != kUnhindered) --waiting_;
    if (ticket == kInsisting) insisting_.store(false, kRelaxed);
    return turn;
  }

  void leave(uint32_t turn) {
    if (turn_.load(kRelaxed) == turn) turn_.store(turn + 1, kRelaxed);
  }

 private:
  static constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

  Ticket wait();
  bool calls_are_flowing() const;

  std::atomic<uint32_t> turn_{0};       // odd while the latest call is inside
  std::atomic<int> waiting_{0};         // threads that have left wait(), and lack the GIL
  std::atomic<bool> insisting_{false};  // one of them has napped enough: make way for it
};

}  // namespace packcall
