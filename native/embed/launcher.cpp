// The library that Java loads. It has no state and no link to libpython: it opens the chosen
// interpreter's libraries and lets the extension bind the native methods. So each class loader
// can load a copy of it, and all of them share one interpreter.
#include "embed/jni_support.h"
#include "platform/libraries.h"

// Opens `libraries` in order; the last is the extension. Returns the reason for a failure, or null.
PACKCALL_EXPORT jbyteArray JNICALL
Java_org_packcall_internal_embed_Native_open(JNIEnv* env, jclass natives, jobjectArray libraries) {
  using namespace packcall;
  void* library = nullptr;
  jsize count = env->GetArrayLength(libraries);
  for (jsize i = 0; i < count; ++i) {
    auto bytes = static_cast<jbyteArray>(env->GetObjectArrayElement(libraries, i));
    std::string path = to_string(env, bytes);
    // If the JVM has brought its own C++ runtime, a second one could only clash with it.
    if (is_second_cxx_runtime(path)) continue;
    // Extension modules expect to find Python's symbols globally.
    library = open_library(path, /*is_global=*/i + 1 < count);
    if (!library) return to_bytes(env, library_error());
  }
  auto bind = find_function<bool(JNIEnv*, jclass)>("packcall_bind_natives", library);
  if (bind && bind(env, natives)) return nullptr;
  return to_bytes(env, "the jar and the Python package do not match; install one version of both");
}
