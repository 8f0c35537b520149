#include "platform/signals.h"

#include <dlfcn.h>

#include <csignal>
#include <cstddef>
#include <cstring>
#include <thread>

#include "platform/libraries.h"

#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

namespace packcall {
namespace {

using JvmHandler = int(int, siginfo_t*, void*, int);

JvmHandler* jvm_handler() {
#ifdef __APPLE__
  constexpr char kName[] = "JVM_handle_bsd_signal";
#else
  constexpr char kName[] = "JVM_handle_linux_signal";
#endif
  static auto handler = find_function<JvmHandler>(kName);
  return handler;
}

// Makes sigaction(SIGSEGV) fail on the calling thread alone, for the rest of its life.
bool forbid_segv_handlers() {
#ifdef __linux__
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigaction, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + (PY_BIG_ENDIAN ? 4 : 0)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SIGSEGV, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  sock_fprog program{sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
#else
  return false;
#endif
}

}  // namespace

std::string handler_of(int signal) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0) return {};
  return {reinterpret_cast<char*>(&action), sizeof action};
}

void set_handler(int signal, const char* bytes) {
  struct sigaction action;
  std::memcpy(&action, bytes, sizeof action);
  sigaction(signal, &action, nullptr);
}

PyObject* jvm_handles(PyObject*, PyObject* signal) {
  struct sigaction action{};
  if (sigaction(static_cast<int>(PyLong_AsLong(signal)), nullptr, &action) != 0) {
    return PyErr_SetFromErrno(PyExc_OSError);
  }
  Dl_info owner, jvm;
  return PyBool_FromLong(dladdr(as_slot(action.sa_sigaction), &owner) &&
                         dladdr(as_slot(jvm_handler()), &jvm) && owner.dli_fbase == jvm.dli_fbase);
}

PyObject* forward_to_jvm(PyObject*, PyObject* signal) {
  if (!jvm_handler()) Py_RETURN_FALSE;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int number, siginfo_t* info, void* context) {
    jvm_handler()(number, info, context, 1);
  };
  return PyBool_FromLong(sigaction(static_cast<int>(PyLong_AsLong(signal)), &action, nullptr) == 0);
}

PyObject* load_without_handlers(PyObject*, PyObject* path) {
  const char* file = PyBytes_AsString(path);
  if (!file) return nullptr;
  bool guarded = false;
  {
    WithoutGil unlocked;
    std::thread([&] {
      guarded = forbid_segv_handlers();
      // A failure is reported by the ordinary load that follows.
      if (guarded) dlopen(file, RTLD_NOW | RTLD_GLOBAL);
    }).join();
  }
  return PyBool_FromLong(guarded);
}

}  // namespace packcall
