// Lets threads that Python did not start run Python code safely.
#pragma once

#include "platform/py.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <shared_mutex>
#include <thread>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace packcall {

// True in the child of a fork.
extern bool forked;
// How many forks lie between this process and the one that loaded the library.
extern unsigned fork_depth;
// True once Python has begun to exit; Java threads must then stay out.
extern std::atomic<bool> exiting;
// True once the JVM has begun to exit. It may then freeze a thread that holds the GIL.
extern std::atomic<bool> jvm_exiting;
// Held shared while an ended thread's Python state is cleared and deleted. Python's exit waits for
// it, since it would clear that state again, which crashes a build with no GIL.
extern std::shared_timed_mutex retiring_states;

// Enough for the JVM's guard pages and shadow zone, and for reporting the error.
constexpr size_t kStackReserve = 128 << 10;

void init_threads();

// Runs `body` on a new thread with a stack of that size. False if the system refuses.
bool start_thread(void* (*body)(void*), size_t stack_bytes);

[[noreturn]] void sleep_for_ever();

// Calls `action` as this thread ends. All callers must give the same one. Needs the GIL.
void at_thread_exit(void (*action)(void*));

// What is known of a thread that has taken part in a call.
struct ThreadRecord {
  uintptr_t stack_end;  // the lowest address
  size_t stack_size;
  int depth;
  bool checked;
  unsigned tracer_version;
  uint32_t call_id;          // of its calls to Java, by which they can be interrupted; or 0
  PyThreadState* own_state;  // for a thread that Python did not start
  struct {
    uint32_t left_at, streak;
    std::chrono::steady_clock::time_point contended_at;
  } turns;    // the Turnstile's
  void* jni;  // its JNIEnv, while Java has called in
};

ThreadRecord& current_thread();

// Counts one call from Java on this thread. Needs the GIL.
class Nesting {
 public:
  explicit Nesting(ThreadRecord& thread) : thread_(thread) { ++thread_.depth; }
  Nesting(const Nesting&) = delete;
  ~Nesting() { --thread_.depth; }

  // False, with RecursionError set, if the call would risk overflowing the stack.
  bool allowed() const;

 private:
  ThreadRecord& thread_;
};

// Makes a thread that CPython would end, as it finalizes, sleep for ever. Call it only at exit.
// False if this system offers no way.
[[nodiscard]] bool keep_threads_from_ending();

// Runs `body`. If CPython ends the thread meanwhile, it sleeps for ever instead.
void run_behind_barrier(void (*body)(void*), void* argument);

inline void relax_cpu() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(_M_X64)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#else
  std::this_thread::yield();
#endif
}

}  // namespace packcall
