#include "embed/turnstile.h"

#include <chrono>
#include <thread>

namespace packcall {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds kGlance{10}, kHandOver{3}, kFirstNap{50}, kLastNap{1600};
// A thread is busy if it calls more often than this, or has had so many calls to itself.
constexpr std::chrono::microseconds kPause{200};
constexpr uint32_t kStreak = 16;

template <typename Condition>
bool spin_until(Condition holds, std::chrono::microseconds patience) {
  for (auto until = Clock::now() + patience; !holds();) {
    if (Clock::now() >= until) return false;
    // Seldom, since each look takes the cache line from the thread that is at work.
    for (int i = 0; i < 8; ++i) relax_cpu();
  }
  return true;
}

}  // namespace

bool Turnstile::calls_are_flowing() const {
  uint32_t seen = turn_.load(kRelaxed);
  return spin_until([&] { return turn_.load(kRelaxed) - seen >= 2; }, kGlance);
}

Turnstile::Ticket Turnstile::contend(ThreadRecord& thread) {
  bool is_busy = std::exchange(thread.turns.streak, 0) >= kStreak ||
                 Clock::now() - thread.turns.contended_at < kPause;
  if (is_busy && !(turn_.load(kRelaxed) & 1) && !insisting_.load(kRelaxed)) return kFollowing;
  for (auto nap = kFirstNap; is_busy && nap <= kLastNap; nap *= 2) {
    if (waiting_.load(kRelaxed) == 0 && !calls_are_flowing()) {
      ++waiting_;
      return kWaiting;
    }
    std::this_thread::sleep_for(nap);
  }
  ++waiting_;
  insisting_.store(true, kRelaxed);
  // Lets the last call leave, so that this thread finds the GIL free and need not sleep on it.
  spin_until([] { return false; }, kHandOver);
  return kInsisting;
}

}  // namespace packcall
