// What JPype needs in order to join a JVM that it did not start, and the few private parts of the
// JDK that only JNI can reach. Each function reports a missing part; none assumes it.
#pragma once

#include "platform/py.h"

#include "embed/jni_support.h"

namespace packcall {

// The JVM of this process, once it is known.
extern JavaVM* java_vm;

// This thread's JNI interface, attaching the thread as a daemon if need be; null if the JVM has
// shut down. `attached` tells whether this call did the attaching.
JNIEnv* current_env(bool& attached);

bool bind_private_jdk_natives(JNIEnv* env, jclass natives);

// Python: add_to_class_path(path) -> bool, for a JVM that is already running.
PyObject* add_to_class_path(PyObject* module, PyObject* path);

}  // namespace packcall
