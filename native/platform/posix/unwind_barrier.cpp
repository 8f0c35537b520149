// Once Python is finalizing, it ends any other thread that wants the GIL, by pthread_exit. A Java
// thread must not vanish under the JVM, and unwinding through JPype's destructors aborts the
// process. So such threads are put to sleep instead, as CPython itself does from 3.14.
#include "platform/threads.h"

#include "platform/posix/rebind.h"

namespace packcall {

bool keep_threads_from_ending() {
#if defined(__GLIBC__) && PY_VERSION_HEX < 0x030E0000
  return rebind(as_slot(PyEval_RestoreThread), "pthread_exit", as_slot(sleep_for_ever));
#else
  return true;  // elsewhere nothing is unwound, and free_record keeps the thread
#endif
}

// The fallback, which covers our own frames on any system. The rest of the library is compiled
// without exceptions, so that no destructor touches Python on the way here.
void run_behind_barrier(void (*body)(void*), void* argument) {
  try {
    body(argument);
  } catch (...) {
    sleep_for_ever();
  }
}

}  // namespace packcall
