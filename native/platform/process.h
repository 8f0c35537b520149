// This process, and what it shares with another. Nothing here needs the GIL.
#pragma once

#include <cstddef>
#include <string>

namespace packcall {

// One end of a socket or a pipe on which two processes wake each other.
class Doorbell {
 public:
  explicit Doorbell(int connection) : connection_(connection) {}

  // Never blocks.
  void ring();
  // Silence follows a signal, or the socket's time limit.
  enum Heard { kRing, kSilence, kClosed };
  Heard wait();

 private:
  int connection_;
};

// Null, with errno set, on failure.
void* map_shared(int file, size_t size);
void unmap(void* memory, size_t size);
// Puts zeroed pages of this process's own in place of a mapping. False, with errno set, on failure.
bool map_private_over(void* memory, size_t size);

// Removes it with the files in it, as far as that is possible.
void remove_folder(const std::string& path);

void unset_variable(const char* name);

// Gives the C heap's free memory back to the system. False if this C library offers no way.
[[nodiscard]] bool trim_heap();

// Puts this process beyond the terminal's Ctrl-C, at the head of a group that its children join.
[[nodiscard]] bool lead_own_group();

// Ends the process with no clean-up.
[[noreturn]] void exit_at_once(int status);
// Ends the process, and those that it started if it leads their group.
[[noreturn]] void exit_with_children();

}  // namespace packcall
