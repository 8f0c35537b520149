#include "platform/threads.h"

#include <pthread.h>
#include <unistd.h>

namespace packcall {

namespace {

// Not thread_local, which in a loaded library takes glibc's slow path once others have been loaded.
pthread_key_t record_key;

void measure_stack(ThreadRecord& thread) {
#ifdef __APPLE__
  thread.stack_size = pthread_get_stacksize_np(pthread_self());
  thread.stack_end =
      reinterpret_cast<uintptr_t>(pthread_get_stackaddr_np(pthread_self())) - thread.stack_size;
#else
  pthread_attr_t attributes;
  void* end = nullptr;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &end, &thread.stack_size);
    pthread_attr_destroy(&attributes);
  }
  thread.stack_end = reinterpret_cast<uintptr_t>(end);
#endif
}

[[gnu::noinline]] ThreadRecord* new_record() {
  auto* thread = new ThreadRecord{};
  measure_stack(*thread);
  pthread_setspecific(record_key, thread);
  return thread;
}

// Runs as a Java thread ends. Finalizers of its threading.local values may need C++
// thread-locals, which this thread has lost by now, so another thread clears the state.
void free_record(void* record) {
  // Python has ended it inside a call, and the JVM still needs its stack.
  if (exiting.load() && static_cast<ThreadRecord*>(record)->jni) sleep_for_ever();
  PyThreadState* state = static_cast<ThreadRecord*>(record)->own_state;
  delete static_cast<ThreadRecord*>(record);
  if (!state || jvm_exiting.load() || forked) return;
  std::shared_lock retiring(retiring_states);
  if (exiting.load()) return;
  auto clear = [](void* argument) -> void* {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyThreadState_Clear(static_cast<PyThreadState*>(argument));
    PyGILState_Release(gil);
    return nullptr;
  };
  pthread_t helper;
  if (pthread_create(&helper, nullptr, clear, state) != 0) return;
  pthread_join(helper, nullptr);
  if (!Py_IsInitialized()) return;  // the exit gave up waiting
  PyEval_RestoreThread(state);
  PyThreadState_DeleteCurrent();
}

}  // namespace

void init_threads() {
  pthread_key_create(&record_key, free_record);
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    ++fork_depth;
  });
}

bool start_thread(void* (*body)(void*), size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread;
  int failure = pthread_create(&thread, &attributes, body, nullptr);
  pthread_attr_destroy(&attributes);
  return !failure;
}

void sleep_for_ever() {
  for (;;) pause();
}

void at_thread_exit(void (*action)(void*)) {
  static pthread_key_t key = [&] {
    pthread_key_t created;
    pthread_key_create(&created, action);
    return created;
  }();
  pthread_setspecific(key, &key);  // the action runs only for a value that is not null
}

ThreadRecord& current_thread() {
  auto* thread = static_cast<ThreadRecord*>(pthread_getspecific(record_key));
  return thread ? *thread : *new_record();
}

}  // namespace packcall
