// Shared libraries and their symbols. The launcher uses this too, so it needs no Python.
// Paths are in Python's file system encoding, which on Windows is UTF-8.
#pragma once

#include <string>
#include <vector>

namespace packcall {

// Loads it for good. If `is_global`, later libraries find its symbols, and on Windows the files
// beside it. Null on failure.
void* open_library(const std::string& path, bool is_global);

// Why open_library has just failed.
std::string library_error();

// Whether `path` is a C++ runtime, and the process already has one.
bool is_second_cxx_runtime(const std::string& path);

std::vector<std::string> loaded_libraries();

// Null if there is none. Without a library, it searches the global ones.
void* find_symbol(const char* name, void* library);

template <typename Function>
Function* find_function(const char* name, void* library = nullptr) {
  return reinterpret_cast<Function*>(find_symbol(name, library));
}

}  // namespace packcall
