// The two floors: the least that a call across JNI can cost, with no check and no conversion
// beyond two longs. Only the benchmark's one measuring thread may call at a time.
#include <Python.h>
#include <dlfcn.h>
#include <jni.h>

static PyObject* work;
static PyObject* python_add;
static jclass adder;
static jmethodID java_add;
static JNIEnv* upcall_env;
static PyThreadState* thread_state;

JNIEXPORT void JNICALL Java_bench_FloorBridge_start(JNIEnv* env, jclass owner) {
  (void)owner;
  // Extension modules such as numpy's look for libpython's symbols in the global scope.
  Dl_info libpython;
  dladdr((void*)Py_InitializeEx, &libpython);
  dlopen(libpython.dli_fname, RTLD_NOW | RTLD_GLOBAL);
  Py_InitializeEx(0);
  work = PyImport_ImportModule("work");
  python_add = work ? PyObject_GetAttrString(work, "add") : NULL;
  if (!python_add) {
    PyErr_Print();
    (*env)->FatalError(env, "the floor could not import work.add");
  }
  adder = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "bench/Adder"));
  java_add = (*env)->GetStaticMethodID(env, adder, "add", "(JJ)J");
  PyEval_SaveThread();
}

JNIEXPORT void JNICALL Java_bench_FloorBridge_attach(JNIEnv* env, jclass owner) {
  (void)env, (void)owner;
  thread_state = PyThreadState_New(PyInterpreterState_Main());
}

JNIEXPORT void JNICALL Java_bench_FloorBridge_detach(JNIEnv* env, jclass owner) {
  (void)env, (void)owner;
  PyEval_RestoreThread(thread_state);
  PyThreadState_Clear(thread_state);
  PyThreadState_DeleteCurrent();
}

// Java -> Python: take the GIL, vectorcall, give the GIL back.
JNIEXPORT jlong JNICALL Java_bench_FloorBridge_callAdd(JNIEnv* env, jclass owner, jlong a,
                                                       jlong b) {
  (void)env, (void)owner;
  PyEval_RestoreThread(thread_state);
  PyObject* arguments[] = {PyLong_FromLongLong(a), PyLong_FromLongLong(b)};
  PyObject* result = PyObject_Vectorcall(python_add, arguments, 2, NULL);
  jlong sum = PyLong_AsLongLong(result);
  Py_DECREF(result);
  Py_DECREF(arguments[0]);
  Py_DECREF(arguments[1]);
  PyEval_SaveThread();
  return sum;
}

// Python -> Java, the mirror image: give the GIL up, call a static method, take the GIL again.
static PyObject* upcall_add(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  (void)self, (void)count;
  jvalue values[] = {{.j = PyLong_AsLongLong(arguments[0])},
                     {.j = PyLong_AsLongLong(arguments[1])}};
  PyThreadState* state = PyEval_SaveThread();
  jlong sum = (*upcall_env)->CallStaticLongMethodA(upcall_env, adder, java_add, values);
  PyEval_RestoreThread(state);
  return PyLong_FromLongLong(sum);
}

JNIEXPORT jdouble JNICALL Java_bench_FloorBridge_upcalls(JNIEnv* env, jclass owner,
                                                         jdouble seconds) {
  (void)owner;
  static PyMethodDef definition = {"add", (PyCFunction)(void (*)(void))upcall_add, METH_FASTCALL,
                                   NULL};
  upcall_env = env;
  PyEval_RestoreThread(thread_state);
  PyObject* function = PyCFunction_New(&definition, NULL);
  PyObject* result = PyObject_CallMethod(work, "time_upcalls", "Nd", function, seconds);
  if (!result) {
    PyErr_Print();
    (*env)->FatalError(env, "the floor's upcall failed");
  }
  jdouble nanoseconds = PyFloat_AsDouble(result);
  Py_DECREF(result);
  PyEval_SaveThread();
  return nanoseconds;
}
