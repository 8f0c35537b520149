// Small helpers for JNI.
#pragma once

#define _JNI_IMPLEMENTATION_  // jpype_attach.cpp defines some of what it declares
#include <jni.h>

#include <string>

#define PACKCALL_EXPORT extern "C" JNIEXPORT

namespace packcall {

// Paths cross as bytes in the file system's encoding, which JNI's strings are not.
inline std::string to_string(JNIEnv* env, jbyteArray bytes) {
  std::string text(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                          reinterpret_cast<jbyte*>(text.data()));
  return text;
}

inline jbyteArray to_bytes(JNIEnv* env, const std::string& text) {
  jbyteArray bytes = env->NewByteArray(static_cast<jsize>(text.size()));
  if (bytes) {
    env->SetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                            reinterpret_cast<const jbyte*>(text.data()));
  }
  return bytes;
}

// Clears a pending Java exception, and tells whether there was one.
inline bool failed(JNIEnv* env) {
  if (!env->ExceptionCheck()) return false;
  env->ExceptionClear();
  return true;
}

template <typename Function>
JNINativeMethod native_method(const char* name, const char* signature, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(signature), reinterpret_cast<void*>(function)};
}

}  // namespace packcall
