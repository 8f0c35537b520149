// Lets threads that Python did not start run Python code safely.
#pragma once

#include "python/py.h"

#include <atomic>
#include <cstdint>

namespace packcall {

// True in the child of a fork.
extern bool forked;
// True once Python has begun to exit; Java threads must then stay out.
extern std::atomic<bool> exiting;
// True once the JVM has begun to exit. It may then freeze a thread that holds the GIL.
extern std::atomic<bool> jvm_exiting;

void init_threads();

// What is known of a thread that has taken part in a call.
struct ThreadRecord {
  uintptr_t stack_end;  // the lowest address
  size_t stack_size;
  unsigned long id;
  int depth;
  bool checked;
  PyThreadState* own_state;  // for a thread that Python did not start
  void* jni;                 // its JNIEnv, while Java has called in
};

ThreadRecord& current_thread();

// Holds the GIL on behalf of a Java thread, which keeps one thread state for its whole life.
class JavaEntry {
 public:
  // Borrows `peer`, which is told if this thread's stack is too small for threaded BLAS.
  JavaEntry(PyObject* peer, ThreadRecord& thread, void* jni);
  JavaEntry(const JavaEntry&) = delete;
  ~JavaEntry();

 private:
  ThreadRecord& thread_;
  void* outer_jni_;
  uint32_t turn_;
  bool restored_;
  PyGILState_STATE gil_;
};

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
void keep_threads_from_ending();

// Runs `body`. If CPython ends the thread meanwhile, it sleeps for ever instead.
void run_behind_barrier(void (*body)(void*), void* argument);

inline void relax_cpu() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace packcall
