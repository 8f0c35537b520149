// Redirects the calls that one loaded library makes to another's function.
#pragma once

namespace packcall {

// `inside` is any address in the calling library. It does nothing except with 64-bit glibc.
void rebind(void* inside, const char* name, void* replacement);

}  // namespace packcall
