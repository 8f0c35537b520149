// Redirects the calls that one loaded library makes to another's function.
#pragma once

namespace packcall {

// `inside` is any address in the calling library. False if no call was redirected, as on any
// system but 64-bit glibc.
[[nodiscard]] bool rebind(void* inside, const char* name, void* replacement);

}  // namespace packcall
