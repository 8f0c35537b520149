#include "platform/posix/rebind.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

#if defined(__GLIBC__) && defined(__LP64__)
#include <link.h>

namespace packcall {
namespace {

Elf64_Xword dynamic_entry(const link_map* library, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <typename T>
const T* dynamic_table(const link_map* library, Elf64_Sxword tag) {
  Elf64_Addr address = dynamic_entry(library, tag);
  // Whether the loader has relocated these depends on the architecture.
  if (address && address < library->l_addr) address += library->l_addr;
  return reinterpret_cast<const T*>(address);
}

bool rebind_in_table(const link_map* library, Elf64_Sxword table, Elf64_Sxword size,
                     const char* name, void* replacement) {
  const auto* symbols = dynamic_table<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  const auto* entries = dynamic_table<Elf64_Rela>(library, table);
  auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  bool rebound = false;
  for (size_t i = 0, count = dynamic_entry(library, size) / sizeof *entries; i < count; ++i) {
    if (std::strcmp(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, name) != 0) continue;
    uintptr_t slot = library->l_addr + entries[i].r_offset;
    void* page = reinterpret_cast<void*>(slot - slot % page_bytes);
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0) {
      *reinterpret_cast<void**>(slot) = replacement;
      rebound = true;
    }
  }
  return rebound;
}

}  // namespace

bool rebind(void* inside, const char* name, void* replacement) {
  Dl_info found;
  link_map* library = nullptr;
  if (!dladdr1(inside, &found, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP)) return false;
  bool in_calls = rebind_in_table(library, DT_JMPREL, DT_PLTRELSZ, name, replacement);
  return rebind_in_table(library, DT_RELA, DT_RELASZ, name, replacement) || in_calls;
}

}  // namespace packcall
#else
bool packcall::rebind(void*, const char*, void*) { return false; }
#endif
