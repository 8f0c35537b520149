#include "embed/jpype_attach.h"

#include <jvmti.h>

#include "platform/libraries.h"
#include "platform/threads.h"

namespace packcall {

JavaVM* java_vm = nullptr;

namespace {

void detach_thread(void*) {
  if (!exiting.load() && !forked) java_vm->DetachCurrentThread();
}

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

jboolean JNICALL append_to_class_path(JNIEnv* env, jclass, jstring path) {
  return append_to_system_loader(env, path);
}

// The last resort: once JVMTI is in use, virtual threads yield more slowly.
jboolean JNICALL append_to_boot_path(JNIEnv* env, jclass, jstring path) {
  jvmtiEnv* tools;
  if (java_vm->GetEnv(reinterpret_cast<void**>(&tools), JVMTI_VERSION_1_2) != JNI_OK) return false;
  const char* text = env->GetStringUTFChars(path, nullptr);
  if (!text) return false;
  bool added = tools->AddToBootstrapClassLoaderSearch(text) == JVMTI_ERROR_NONE;
  env->ReleaseStringUTFChars(path, text);
  return added;
}

std::string ascii(JNIEnv* env, jstring text) {
  std::string bytes(env->GetStringUTFLength(text), '\0');
  env->GetStringUTFRegion(text, 0, env->GetStringLength(text), bytes.data());
  return bytes;
}

jobject JNICALL read_field(JNIEnv* env, jclass, jclass type, jobject owner, jstring field_name,
                           jstring field_signature) {
  std::string name = ascii(env, field_name), signature = ascii(env, field_signature);
  jfieldID field = owner ? env->GetFieldID(type, name.c_str(), signature.c_str())
                         : env->GetStaticFieldID(type, name.c_str(), signature.c_str());
  if (failed(env)) return nullptr;
  return owner ? env->GetObjectField(owner, field) : env->GetStaticObjectField(type, field);
}

jobject JNICALL backtrace(JNIEnv* env, jclass, jthrowable thrown) {
  static jfieldID field = [&] {
    jfieldID found =
        env->GetFieldID(env->FindClass("java/lang/Throwable"), "backtrace", "Ljava/lang/Object;");
    return failed(env) ? nullptr : found;
  }();
  return field ? env->GetObjectField(thrown, field) : nullptr;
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

// In the Python host, JPype has opened libjvm globally.
bool find_running_vm() {
  auto list = find_function<jint(JavaVM**, jsize, jsize*)>("JNI_GetCreatedJavaVMs");
  jsize count = 0;
  return list && list(&java_vm, 1, &count) == JNI_OK && count == 1;
}

}  // namespace

JNIEnv* current_env(bool& attached) {
  void* env = nullptr;
  attached = java_vm->GetEnv(&env, JNI_VERSION_10) != JNI_OK;
  if (attached) {
    WithoutGil unlocked;  // attaching can wait for a safepoint
    if (java_vm->AttachCurrentThreadAsDaemon(&env, nullptr) != JNI_OK) return nullptr;
    at_thread_exit(detach_thread);
  }
  return static_cast<JNIEnv*>(env);
}

bool bind_private_jdk_natives(JNIEnv* env, jclass natives) {
  JNINativeMethod methods[] = {
      native_method("appendToClassPath", "(Ljava/lang/String;)Z", append_to_class_path),
      native_method("appendToBootPath", "(Ljava/lang/String;)Z", append_to_boot_path),
      native_method("readField",
                    "(Ljava/lang/Class;Ljava/lang/Object;Ljava/lang/String;Ljava/lang/String;)"
                    "Ljava/lang/Object;",
                    read_field),
      native_method("backtrace", "(Ljava/lang/Throwable;)Ljava/lang/Object;", backtrace),
      native_method("addLateHook", "(Ljava/lang/Class;ILjava/lang/Runnable;)Z", add_late_hook),
      native_method("runShutdownHooks", "(Ljava/lang/Class;)Z", run_shutdown_hooks),
  };
  return env->RegisterNatives(natives, methods, std::size(methods)) == JNI_OK;
}

PyObject* add_to_class_path(PyObject*, PyObject* path) {
  PyRef utf16 = PyRef::take(PyUnicode_AsUTF16String(path));
  if (!utf16) return nullptr;
  bool attached;
  JNIEnv* env = java_vm || find_running_vm() ? current_env(attached) : nullptr;
  if (!env || env->PushLocalFrame(8) != JNI_OK) Py_RETURN_FALSE;
  auto* units = reinterpret_cast<const jchar*>(PyBytes_AS_STRING(utf16.get()));
  jsize length = static_cast<jsize>(PyBytes_GET_SIZE(utf16.get()) / 2);
  jstring text = env->NewString(units + 1, length - 1);  // without the byte-order mark
  bool added = !failed(env) && append_to_system_loader(env, text);
  env->PopLocalFrame(nullptr);
  return PyBool_FromLong(added);
}

}  // namespace packcall

// Given this library as its "JVM", jpype.startJVM gets the running one through the public API.
PACKCALL_EXPORT jint JNICALL JNI_CreateJavaVM(JavaVM** vm, void** env, void*) {
  *vm = packcall::java_vm;
  return *vm ? (*vm)->GetEnv(env, JNI_VERSION_10) : JNI_ERR;
}

PACKCALL_EXPORT jint JNICALL JNI_GetCreatedJavaVMs(JavaVM** vms, jsize capacity, jsize* count) {
  *count = packcall::java_vm ? 1 : 0;
  if (capacity > 0) *vms = packcall::java_vm;
  return JNI_OK;
}

PACKCALL_EXPORT jint JNICALL JNI_GetDefaultJavaVMInitArgs(void*) { return JNI_OK; }
