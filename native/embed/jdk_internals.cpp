#include "embed/jdk_internals.h"

#include <jvmti.h>

#include <iterator>

namespace packcall {
namespace {

jboolean JNICALL append_to_class_path(JNIEnv* env, jclass, jstring path) {
  return append_to_system_loader(env, path);
}

// The last resort: once JVMTI is in use, virtual threads yield more slowly.
jboolean JNICALL append_to_boot_path(JNIEnv* env, jclass, jbyteArray path) {
  JavaVM* vm;
  jvmtiEnv* tools;
  if (env->GetJavaVM(&vm) != JNI_OK) return false;
  if (vm->GetEnv(reinterpret_cast<void**>(&tools), JVMTI_VERSION_1_2) != JNI_OK) return false;
  return tools->AddToBootstrapClassLoaderSearch(to_string(env, path).c_str()) == JVMTI_ERROR_NONE;
}

jobject JNICALL hook_table(JNIEnv* env, jclass, jclass application_hooks) {
  jfieldID hooks = env->GetStaticFieldID(application_hooks, "hooks", "Ljava/util/IdentityHashMap;");
  return failed(env) ? nullptr : env->GetStaticObjectField(application_hooks, hooks);
}

jobject field_of(JNIEnv* env, jobject owner, jclass type, const char* name, const char* signature) {
  jfieldID field = env->GetFieldID(type, name, signature);
  return failed(env) ? nullptr : env->GetObjectField(owner, field);
}

jobject JNICALL task_of(JNIEnv* env, jclass, jobject thread) {
  constexpr char kRunnable[] = "Ljava/lang/Runnable;";
  jclass threads = env->FindClass("java/lang/Thread");
  jobject holder = field_of(env, thread, threads, "holder", "Ljava/lang/Thread$FieldHolder;");
  return holder  // since JDK 19
             ? field_of(env, holder, env->GetObjectClass(holder), "task", kRunnable)
             : field_of(env, thread, threads, "target", kRunnable);
}

jboolean JNICALL add_late_hook(JNIEnv* env, jclass, jclass shutdown, jint slot, jobject hook) {
  jmethodID add = env->GetStaticMethodID(shutdown, "add", "(IZLjava/lang/Runnable;)V");
  if (failed(env)) return false;
  env->CallStaticVoidMethod(shutdown, add, slot, JNI_FALSE, hook);
  return !failed(env);
}

jboolean JNICALL run_shutdown_hooks(JNIEnv* env, jclass, jclass shutdown) {
  jmethodID run = env->GetStaticMethodID(shutdown, "shutdown", "()V");
  if (failed(env)) return false;
  env->CallStaticVoidMethod(shutdown, run);
  return !failed(env);
}

}  // namespace

bool append_to_system_loader(JNIEnv* env, jstring path) {
  jclass loaders = env->FindClass("java/lang/ClassLoader");
  jmethodID get =
      env->GetStaticMethodID(loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
  jobject loader = env->CallStaticObjectMethod(loaders, get);
  if (failed(env)) return false;
  jmethodID append = env->GetMethodID(
      env->GetObjectClass(loader), "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V");
  if (failed(env)) return false;
  env->CallVoidMethod(loader, append, path);
  return !failed(env);
}

bool bind_jdk_internals(JNIEnv* env, jclass natives) {
  JNINativeMethod methods[] = {
      native_method("appendToClassPath", "(Ljava/lang/String;)Z", append_to_class_path),
      native_method("appendToBootPath", "([B)Z", append_to_boot_path),
      native_method("hookTable", "(Ljava/lang/Class;)Ljava/lang/Object;", hook_table),
      native_method("taskOf", "(Ljava/lang/Thread;)Ljava/lang/Object;", task_of),
      native_method("addLateHook", "(Ljava/lang/Class;ILjava/lang/Runnable;)Z", add_late_hook),
      native_method("runShutdownHooks", "(Ljava/lang/Class;)Z", run_shutdown_hooks),
  };
  return env->RegisterNatives(natives, methods, std::size(methods)) == JNI_OK;
}

}  // namespace packcall
