#include "embed/boot.h"

#include "platform/process.h"
#include "platform/threads.h"

#include <clocale>
#include <condition_variable>
#include <mutex>

namespace packcall {
namespace {

// PYTHONPATH goes last, so that it cannot shadow the chosen environment.
constexpr char kPrelude[] =
    "import os, sys, threading\n"
    "sys.path[:] = [entry for entry in sys.path if not entry.endswith('packcall-nothing')]\n"
    "sys.path += filter(None, os.environ.get('PYTHONPATH', '').split(os.pathsep))\n"
    "import packcall._hosts.embedded.java_host\n"
    "packcall._hosts.embedded.java_host.prepare()\n";

struct Boot {
  std::mutex mutex;
  std::condition_variable finished;
  enum { kIdle, kRunning, kDone } stage = kIdle;
  std::string executable, error;
};

// Never destroyed: the process may exit while threads wait on it.
Boot& boot = *new Boot;

// The JVM has set every category from the environment; plain Python sets only LC_CTYPE, and C
// extensions rely on that to parse "0.5". Java read its own locale long ago.
void reset_c_locale() {
  for (int category : {LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY}) std::setlocale(category, "C");
}

PyStatus initialise(const char* executable) {
  PyPreConfig early;
  PyPreConfig_InitPythonConfig(&early);
  early.configure_locale = 0;
  early.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&early);
  if (PyStatus_Exception(status)) return status;

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.faulthandler = 0;
  config.configure_c_stdio = 0;
  config.parse_argv = 0;
  status = PyConfig_SetBytesString(&config, &config.program_name, executable);
  if (!PyStatus_Exception(status)) {
    status = PyConfig_SetBytesString(&config, &config.executable, executable);
  }
  if (!PyStatus_Exception(status)) {
    // A stand-in that the prelude removes. To Python 3.10 an empty one is the working folder.
    status = PyConfig_SetString(&config, &config.pythonpath_env, L"/packcall-nothing");
  }
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  return status;
}

std::string start() {
  unset_variable("PYTHONHOME");  // the executable decides, here and in Python's child processes
  reset_c_locale();
  PyStatus status = initialise(boot.executable.c_str());
  if (PyStatus_Exception(status)) return status.err_msg ? status.err_msg : "Python did not start";
  std::string error;
  {
    PyRef globals = PyRef::take(Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins()));
    if (!globals || !PyRef::take(PyRun_String(kPrelude, Py_file_input, globals.get(), nullptr))) {
      error = take_error_text();
    }
  }
  PyEval_SaveThread();
  return error;
}

// Python's main thread must outlive every Java thread, so it is one of our own.
void* main_thread(void*) {
  std::string error = start();
  {
    std::lock_guard lock(boot.mutex);
    boot.error = error;
    boot.stage = Boot::kDone;
  }
  boot.finished.notify_all();
  sleep_for_ever();
}

}  // namespace

std::string boot_python(const std::string& executable) {
  std::unique_lock lock(boot.mutex);
  if (boot.stage == Boot::kIdle) {
    if (Py_IsInitialized()) return {};
    boot.executable = executable;
    if (!start_thread(main_thread, 8 << 20)) return "no thread could be started for Python";
    boot.stage = Boot::kRunning;
  }
  boot.finished.wait(lock, [] { return boot.stage == Boot::kDone; });
  return boot.error;
}

std::string take_error_text() {
  PyRef error = take_exception();
  PyRef module = PyRef::take(PyImport_ImportModule("traceback"));
  PyRef lines = module ? call_method(module.get(), "format_exception", error.get()) : PyRef();
  PyRef nothing = PyRef::take(PyUnicode_New(0, 0));
  PyRef text = PyRef::take(lines ? PyUnicode_Join(nothing.get(), lines.get()) : nullptr);
  const char* utf8 = text ? PyUnicode_AsUTF8(text.get()) : nullptr;
  PyErr_Clear();
  return utf8 ? utf8 : Py_TYPE(error.get())->tp_name;
}

}  // namespace packcall
