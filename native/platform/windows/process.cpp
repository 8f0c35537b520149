#include "platform/process.h"

#include <io.h>

#include <cerrno>
#include <cstdlib>

#include "platform/windows/api.h"

namespace packcall {
namespace {

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

}  // namespace

// The pipe has room for far more rings than can be unheard.
void Doorbell::ring() {
  DWORD count;
  WriteFile(handle_of(connection_), "!", 1, &count, nullptr);
}

Doorbell::Heard Doorbell::wait() {
  char rings[64];
  DWORD count;
  return ReadFile(handle_of(connection_), rings, sizeof rings, &count, nullptr) ? kRing : kClosed;
}

void* map_shared(int file, size_t size) {
  HANDLE mapping = CreateFileMappingW(handle_of(file), nullptr, PAGE_READWRITE, 0, 0, nullptr);
  void* memory = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size) : nullptr;
  if (mapping) CloseHandle(mapping);
  if (!memory) errno = ENOMEM;
  return memory;
}

void unmap(void* memory, size_t) { UnmapViewOfFile(memory); }

// Only a forked child asks.
bool map_private_over(void*, size_t) {
  errno = ENOSYS;
  return false;
}

void remove_folder(const std::string& path) {
  std::wstring folder = widen(path) + L'\\';
  WIN32_FIND_DATAW entry;
  if (HANDLE list = FindFirstFileW((folder + L'*').c_str(), &entry); list != INVALID_HANDLE_VALUE) {
    do {  // DeleteFile refuses a file that is mapped
      DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
      HANDLE file = CreateFileW((folder + entry.cFileName).c_str(), DELETE, sharing, nullptr,
                                OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE, nullptr);
      if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    } while (FindNextFileW(list, &entry));
    FindClose(list);
  }
  RemoveDirectoryW(folder.c_str());
}

void unset_variable(const char* name) { _putenv_s(name, ""); }

// This heap does so by itself.
bool trim_heap() { return true; }

// The job's only handle closes as this process ends, in whatever way, and that kills the rest.
bool lead_own_group() {
  SetConsoleCtrlHandler(nullptr, TRUE);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  HANDLE job = CreateJobObjectW(nullptr, nullptr);
  return job &&
         SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
         AssignProcessToJobObject(job, GetCurrentProcess());
}

// ExitProcess would run each library's clean-up, which may wait for a thread that it has killed.
void exit_at_once(int status) {
  TerminateProcess(GetCurrentProcess(), status);
  _exit(status);
}

void exit_with_children() { exit_at_once(1); }

}  // namespace packcall
