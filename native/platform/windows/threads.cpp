#include "platform/threads.h"

#include <process.h>

#include <algorithm>

#include "platform/windows/api.h"

namespace packcall {
namespace {

DWORD record_key;

[[gnu::noinline]] ThreadRecord* new_record() {
  ULONG_PTR low, high;
  GetCurrentThreadStackLimits(&low, &high);
  auto* thread = new ThreadRecord{};
  thread->stack_end = low;
  thread->stack_size = high - low;
  FlsSetValue(record_key, thread);
  return thread;
}

DWORD WINAPI delete_state(void* argument) {
  auto* state = static_cast<PyThreadState*>(argument);
  if (exiting.load() || jvm_exiting.load()) return 0;
  PyGILState_Ensure();
  PyThreadState_Clear(state);
  PyThreadState_Clear(PyThreadState_Get());
  PyThreadState_Delete(state);  // which makes PyGILState_Release forget this thread
  PyThreadState_DeleteCurrent();
  return 0;
}

// Runs as a Java thread ends, under locks of the system's: it must not wait for the GIL, for
// another thread, nor for the loader, as _beginthreadex would.
void WINAPI free_record(void* record) {
  PyThreadState* state = static_cast<ThreadRecord*>(record)->own_state;
  delete static_cast<ThreadRecord*>(record);
  if (!state || exiting.load() || jvm_exiting.load()) return;
  if (HANDLE helper = CreateThread(nullptr, 0, delete_state, state, 0, nullptr))
    CloseHandle(helper);
}

}  // namespace

void init_threads() { record_key = FlsAlloc(free_record); }

bool start_thread(void* (*body)(void*), size_t stack_bytes) {
  auto run = [](void* function) -> unsigned {
    reinterpret_cast<void* (*)(void*)>(function)(nullptr);
    return 0;
  };
  uintptr_t thread = _beginthreadex(nullptr, static_cast<unsigned>(stack_bytes), run, as_slot(body),
                                    STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  return thread && CloseHandle(reinterpret_cast<HANDLE>(thread));
}

void sleep_for_ever() {
  for (;;) Sleep(INFINITE);
}

// As Python clears the thread's state. The system's own hooks run under locks that a starting
// thread needs, and the action may wait for one.
void at_thread_exit(void (*action)(void*)) {
  auto run = [](PyObject* capsule) {
    if (PyCapsule_GetContext(capsule) != NtCurrentTeb()) return;  // cleared by a finalizing Python
    auto* wanted = reinterpret_cast<void (*)(void*)>(PyCapsule_GetPointer(capsule, nullptr));
    WithoutGil unlocked;
    wanted(nullptr);
  };
  PyObject* state = PyThreadState_GetDict();
  if (!state || PyDict_GetItemString(state, "packcall.exit")) return;
  PyRef capsule = PyRef::take(PyCapsule_New(as_slot(action), nullptr, run));
  if (capsule && PyDict_SetItemString(state, "packcall.exit", capsule.get()) == 0) {
    PyCapsule_SetContext(capsule.get(), NtCurrentTeb());
  }
  PyErr_Clear();
}

ThreadRecord& current_thread() {
  auto* thread = static_cast<ThreadRecord*>(FlsGetValue(record_key));
  return thread ? *thread : *new_record();
}

// A Java thread that ended would lose its stack, which the JVM's collector still walks. So Python's
// import of the function that ends it is redirected.
bool keep_threads_from_ending() {
  if (PY_VERSION_HEX >= 0x030E0000) return true;
  HMODULE python;
  auto* inside = reinterpret_cast<const wchar_t*>(Py_None);
  if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, inside, &python)) return false;
  auto* base = reinterpret_cast<char*>(python);
  auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  IMAGE_DATA_DIRECTORY imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
  void* ends =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ucrtbase"), "_endthreadex"));
  auto** first = reinterpret_cast<void**>(base + imports.VirtualAddress);
  void** last = first + imports.Size / sizeof(void*);
  void** slot = std::find(first, last, ends);
  DWORD before;
  if (!ends || slot == last || !VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &before))
    return false;
  *slot = as_slot(sleep_for_ever);
  return true;
}

void run_behind_barrier(void (*body)(void*), void* argument) { body(argument); }

}  // namespace packcall
