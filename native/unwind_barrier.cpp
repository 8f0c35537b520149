// Once Python is finalizing, it ends any other thread that wants the GIL, by pthread_exit. A Java
// thread must not vanish under the JVM, so the unwinding stops here. The rest of the library is
// compiled without exceptions, so that no destructor touches Python on the way.
#include "threads.h"

#include <unistd.h>

namespace packcall {

void run_behind_barrier(void (*body)(void*), void* argument) {
  try {
    body(argument);
  } catch (...) {
    for (;;) pause();
  }
}

}  // namespace packcall
