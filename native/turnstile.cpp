#include "turnstile.h"

#include <chrono>
#include <thread>

#include "threads.h"

namespace packcall {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds kGlance{3}, kFirstNap{50}, kLastNap{1600};

template <typename Condition>
bool within_a_glance(Condition holds) {
  for (auto until = Clock::now() + kGlance; !holds();) {
    if (Clock::now() >= until) return false;
    // Seldom, since each look takes the cache line from the thread that is at work.
    for (int i = 0; i < 8; ++i) relax_cpu();
  }
  return true;
}

}  // namespace

bool Turnstile::calls_are_flowing() const {
  uint32_t seen = turn_.load(kRelaxed);
  return within_a_glance([&] { return turn_.load(kRelaxed) - seen >= 2; });
}

Turnstile::Ticket Turnstile::wait() {
  for (auto nap = kFirstNap; nap <= kLastNap; nap *= 2) {
    if (waiting_.load(kRelaxed) == 0 && !calls_are_flowing()) {
      ++waiting_;
      return kWaiting;
    }
    std::this_thread::sleep_for(nap);
  }
  ++waiting_;
  insisting_.store(true, kRelaxed);
  // Lets the last call leave, so that this thread finds the GIL free and need not sleep on it.
  within_a_glance([] { return false; });
  return kInsisting;
}

}  // namespace packcall
