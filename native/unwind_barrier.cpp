// Once Python is finalizing, it ends any other thread that wants the GIL, by pthread_exit. A Java
// thread must not vanish under the JVM, and unwinding through JPype's destructors aborts the
// process. So such threads are put to sleep instead, as CPython itself does from 3.14.
#include "threads.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#if defined(__GLIBC__) && defined(__LP64__)
#include <link.h>
#define PACKCALL_CAN_REBIND
#endif

namespace packcall {
namespace {

[[noreturn]] void sleep_for_ever(void*) {
  for (;;) pause();
}

#ifdef PACKCALL_CAN_REBIND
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

// Redirects one library's calls to `name`, as listed in one of its relocation tables.
void rebind(const link_map* library, Elf64_Sxword table, Elf64_Sxword size, const char* name,
            void* replacement) {
  const auto* symbols = dynamic_table<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  const auto* entries = dynamic_table<Elf64_Rela>(library, table);
  auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  for (size_t i = 0, count = dynamic_entry(library, size) / sizeof *entries; i < count; ++i) {
    if (std::strcmp(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, name) != 0) continue;
    uintptr_t slot = library->l_addr + entries[i].r_offset;
    void* page = reinterpret_cast<void*>(slot - slot % page_bytes);
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0) {
      *reinterpret_cast<void**>(slot) = replacement;
    }
  }
}
#endif

}  // namespace

void keep_threads_from_ending() {
#ifdef PACKCALL_CAN_REBIND
  Dl_info found;
  link_map* python = nullptr;
  if (dladdr1(as_slot(PyEval_RestoreThread), &found, reinterpret_cast<void**>(&python),
              RTLD_DL_LINKMAP)) {
    rebind(python, DT_JMPREL, DT_PLTRELSZ, "pthread_exit", as_slot(sleep_for_ever));
    rebind(python, DT_RELA, DT_RELASZ, "pthread_exit", as_slot(sleep_for_ever));
  }
#endif
}

// The fallback, which covers our own frames on any system. The rest of the library is compiled
// without exceptions, so that no destructor touches Python on the way here.
void run_behind_barrier(void (*body)(void*), void* argument) {
  try {
    body(argument);
  } catch (...) {
    sleep_for_ever(nullptr);
  }
}

}  // namespace packcall
