// Starts CPython inside a JVM.
#pragma once

#include <string>

namespace packcall {

// Initialises the interpreter as if `executable` had been run, unless one runs already, and
// leaves the GIL free. Returns the reason for a failure, or nothing.
std::string boot_python(const std::string& executable);

// Clears the current Python error and returns it with its traceback. Needs the GIL.
std::string take_error_text();

}  // namespace packcall
