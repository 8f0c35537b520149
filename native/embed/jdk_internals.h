// The private members of the JDK that packcall uses, which only JNI can reach; JdkInternals.java
// names their classes. Each function reports a missing part, and none assumes it.
#pragma once

#include "embed/jni_support.h"

namespace packcall {

bool append_to_system_loader(JNIEnv* env, jstring path);

bool bind_jdk_internals(JNIEnv* env, jclass natives);

}  // namespace packcall
