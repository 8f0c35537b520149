// Keeps Java threads from crowding the GIL.
#pragma once

#include "platform/threads.h"

#include <atomic>
#include <cstdint>

namespace packcall {

// Threads that wait on the GIL itself make every release a system call, which cuts short calls to
// a fifth of their rate, or to a fiftieth once many wait. So busy ones nap here instead, while
// another is making call after call or already waits. One that calls only now and then goes first.
// This is advice, not a lock: nobody naps for more than about 3 ms, nor at all behind a lone call
// that is slow or blocked.
class Turnstile {
 public:
  enum Ticket { kUnhindered, kFollowing, kWaiting, kInsisting };

  // Call it just before taking the GIL.
  Ticket approach(ThreadRecord& thread) {
    if (turn_.load(kRelaxed) != thread.turns.left_at || insisting_.load(kRelaxed)) {
      return contend(thread);
    }
    ++thread.turns.streak;
    return kUnhindered;
  }

  // Needs the GIL, as does leave(), which takes the result.
  uint32_t enter(ThreadRecord& thread, Ticket ticket) {
    uint32_t turn = (turn_.load(kRelaxed) + 1) | 1;
    turn_.store(turn, kRelaxed);
    if (ticket == kUnhindered) return turn;
    thread.turns.contended_at = std::chrono::steady_clock::now();
    if (ticket != kFollowing) --waiting_;
    if (ticket == kInsisting) insisting_.store(false, kRelaxed);
    return turn;
  }

  void leave(ThreadRecord& thread, uint32_t turn) {
    if (turn_.load(kRelaxed) == turn) turn_.store(turn + 1, kRelaxed);
    thread.turns.left_at = turn + 1;
  }

 private:
  static constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

  Ticket contend(ThreadRecord& thread);
  bool calls_are_flowing() const;

  std::atomic<uint32_t> turn_{0};       // odd while the latest call is inside
  std::atomic<int> waiting_{0};         // threads that have left contend(), and lack the GIL
  std::atomic<bool> insisting_{false};  // one of them is to go next: make way for it
};

}  // namespace packcall
