// What JPype needs in order to join a JVM that it did not start.
#pragma once

#include "platform/py.h"

#include "embed/jni_support.h"

namespace packcall {

// The JVM of this process, once it is known.
extern JavaVM* java_vm;

// This thread's JNI interface, attaching the thread as a daemon if need be; null if the JVM has
// shut down. `attached` tells whether this call did the attaching.
JNIEnv* current_env(bool& attached);

// Python: add_to_class_path(path) -> bool, for a JVM that is already running.
PyObject* add_to_class_path(PyObject* module, PyObject* path);

// Python: translate_errors(method_type, class_type, translate). Whatever a call of an instance of
// either type raises is replaced by what `translate` returns for it. JPype has no such hook.
PyObject* translate_errors(PyObject* module, PyObject* args);

}  // namespace packcall
