// Shared libraries and their symbols. The launcher uses this too, so it needs no Python.
#pragma once

#include <dlfcn.h>

#include <string>

namespace packcall {

// Loads it for good. If `is_global`, later libraries find its symbols. Null on failure.
inline void* open_library(const std::string& path, bool is_global) {
  return dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
}

// Why open_library has just failed.
inline const char* library_error() { return dlerror(); }

// Whether `path` is a C++ runtime, and the process already has one.
inline bool is_second_cxx_runtime(const std::string& path) {
  return path.find("/libstdc++.so") != std::string::npos &&
         dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
}

// Null if there is none. Without a library, it searches the global ones.
template <typename Function>
Function* find_function(const char* name, void* library = RTLD_DEFAULT) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace packcall
