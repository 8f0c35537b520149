#include "embed/jpype_attach.h"

#include "embed/jdk_internals.h"
#include "platform/libraries.h"
#include "platform/threads.h"

namespace packcall {

JavaVM* java_vm = nullptr;

namespace {

void detach_thread(void*) {
  if (!exiting.load() && !forked) java_vm->DetachCurrentThread();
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
  }
  if (attached) at_thread_exit(detach_thread);
  return static_cast<JNIEnv*>(env);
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

namespace {

PyObject* translate = nullptr;

template <int kType>
struct Translating {
  static inline ternaryfunc own_call = nullptr;

  static PyObject* call(PyObject* self, PyObject* args, PyObject* keywords) {
    if (PyObject* result = own_call(self, args, keywords)) return result;
    PyRef error = take_exception();
    PyRef translated = PyRef::take(PyObject_CallOneArg(translate, error.get()));
    if (!translated && !PyErr_ExceptionMatches(PyExc_Exception)) return nullptr;
    PyErr_Clear();
    raise_exception(std::move(translated ? translated : error));
    return nullptr;
  }

  static void install(PyTypeObject* type) {
    if (!own_call) own_call = std::exchange(type->tp_call, call);
  }
};

}  // namespace

PyObject* translate_errors(PyObject*, PyObject* args) {
  PyTypeObject *methods, *classes;
  PyObject* action;
  if (!PyArg_ParseTuple(args, "O!O!O", &PyType_Type, &methods, &PyType_Type, &classes, &action)) {
    return nullptr;
  }
  Py_XSETREF(translate, Py_NewRef(action));
  Translating<0>::install(methods);
  Translating<1>::install(classes);
  Py_RETURN_NONE;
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
