#include "platform/threads.h"

namespace packcall {

bool forked = false;
unsigned fork_depth = 0;
std::atomic<bool> exiting{false};
std::atomic<bool> jvm_exiting{false};
std::shared_timed_mutex retiring_states;

bool Nesting::allowed() const {
  constexpr int kMaxDepth = 200;
#ifdef _MSC_VER
  auto here = reinterpret_cast<uintptr_t>(_AddressOfReturnAddress());
#else
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
#endif
  if (thread_.depth <= kMaxDepth && here - thread_.stack_end >= kStackReserve) return true;
  return fail(PyExc_RecursionError,
              "calls between Java and Python are nested %d deep on a %zu KB stack; the limits are "
              "%d calls and %zu KB left free. End the recursion, or raise -Xss",
              thread_.depth, thread_.stack_size >> 10, kMaxDepth, kStackReserve >> 10);
}

}  // namespace packcall
