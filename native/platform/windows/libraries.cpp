#include "platform/libraries.h"

#include "platform/windows/api.h"

#include <psapi.h>

namespace packcall {
namespace {

std::vector<HMODULE> modules() {
  std::vector<HMODULE> found;
  DWORD bytes = 256 * sizeof(HMODULE);
  while (bytes > found.size() * sizeof(HMODULE)) {
    found.resize(bytes / sizeof(HMODULE));
    if (!K32EnumProcessModules(GetCurrentProcess(), found.data(), bytes, &bytes)) return {};
  }
  found.resize(bytes / sizeof(HMODULE));
  return found;
}

}  // namespace

void* open_library(const std::string& path, bool is_global) {
  std::wstring wide = widen(path);
  // Extensions expect to find what lies beside python.exe, and here the program is java.exe.
  if (is_global) AddDllDirectory(wide.substr(0, wide.rfind(L'\\')).c_str());
  DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  return LoadLibraryExW(wide.c_str(), nullptr, places);
}

std::string library_error() {
  wchar_t text[512];
  DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
  return narrow(text, FormatMessageW(flags, nullptr, GetLastError(), 0, text, 512, nullptr));
}

bool is_second_cxx_runtime(const std::string&) { return false; }

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  std::wstring path(32767, L'\0');
  for (HMODULE each : modules()) {
    paths.push_back(narrow(path.data(), GetModuleFileNameW(each, path.data(), 32767)));
  }
  return paths;
}

void* find_symbol(const char* name, void* library) {
  for (HMODULE each : library ? std::vector{static_cast<HMODULE>(library)} : modules()) {
    if (FARPROC found = GetProcAddress(each, name)) return reinterpret_cast<void*>(found);
  }
  return nullptr;
}

}  // namespace packcall
