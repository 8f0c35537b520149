#include "platform/libraries.h"

#include <dlfcn.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#endif

namespace packcall {

void* open_library(const std::string& path, bool is_global) {
  return dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
}

std::string library_error() { return dlerror(); }

bool is_second_cxx_runtime(const std::string& path) {
  return path.find("/libstdc++.so") != std::string::npos &&
         dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
#ifdef __APPLE__
  for (uint32_t i = 0; const char* path = _dyld_get_image_name(i); ++i) paths.emplace_back(path);
#else
  auto add = [](dl_phdr_info* library, size_t, void* to) {
    static_cast<std::vector<std::string>*>(to)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
#endif
  return paths;
}

void* find_symbol(const char* name, void* library) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}

}  // namespace packcall
