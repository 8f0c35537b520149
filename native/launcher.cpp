// The library that Java loads. It has no state and no link to libpython: it opens the chosen
// interpreter's libraries and lets the extension bind the native methods. So each class loader
// can load a copy of it, and all of them share one interpreter.
#include <dlfcn.h>

#include "jni_support.h"

// Opens `libraries` in order; the last is the extension. Returns the reason for a failure, or null.
PACKCALL_EXPORT jbyteArray JNICALL Java_org_packcall_Native_open(JNIEnv* env, jclass natives,
                                                                 jobjectArray libraries) {
  using namespace packcall;
  void* library = nullptr;
  jsize count = env->GetArrayLength(libraries);
  for (jsize i = 0; i < count; ++i) {
    auto path = static_cast<jbyteArray>(env->GetObjectArrayElement(libraries, i));
    // Extension modules expect to find Python's symbols globally.
    int scope = i + 1 < count ? RTLD_GLOBAL : RTLD_LOCAL;
    library = dlopen(to_string(env, path).c_str(), RTLD_NOW | RTLD_NODELETE | scope);
    if (!library) return to_bytes(env, dlerror());
  }
  auto bind = reinterpret_cast<bool (*)(JNIEnv*, jclass)>(dlsym(library, "packcall_bind_natives"));
  if (bind && bind(env, natives)) return nullptr;
  return to_bytes(env, "the jar and the Python package do not match; install one version of both");
}
