// How a Java thread enters Python.
#pragma once

#include "platform/threads.h"

namespace packcall {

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
  uint32_t turn_ = 0;
  bool restored_;
  PyGILState_STATE gil_;
};

}  // namespace packcall
