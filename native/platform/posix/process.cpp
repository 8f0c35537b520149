#include "platform/process.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#elif defined(__APPLE__)
#include <malloc/malloc.h>
#endif

namespace packcall {

void Doorbell::ring() { send(connection_, "!", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

Doorbell::Heard Doorbell::wait() {
  char rings[64];
  ssize_t count = read(connection_, rings, sizeof rings);
  return count > 0 ? kRing : count < 0 && (errno == EINTR || errno == EAGAIN) ? kSilence : kClosed;
}

void* map_shared(int file, size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

void unmap(void* memory, size_t size) { munmap(memory, size); }

bool map_private_over(void* memory, size_t size) {
  int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return mmap(memory, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}

void remove_folder(const std::string& path) {
  if (DIR* folder = opendir(path.c_str())) {
    while (dirent* entry = readdir(folder)) unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
  }
  rmdir(path.c_str());
}

void unset_variable(const char* name) { unsetenv(name); }

bool trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
  return true;
#elif defined(__APPLE__)
  malloc_zone_pressure_relief(nullptr, 0);
  return true;
#else
  return false;
#endif
}

bool lead_own_group() { return getpgrp() == getpid() || setsid() != -1; }

void exit_at_once(int status) { _exit(status); }

void exit_with_children() {
  if (getpgrp() == getpid()) kill(0, SIGKILL);
  _exit(1);
}

}  // namespace packcall
