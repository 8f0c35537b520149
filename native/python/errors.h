// How a Python exception is described to Java. Needs the GIL.
#pragma once

#include "python/codec.h"

namespace packcall {

void init_errors();

// Clears the current error, and writes it in place of whatever `out` holds: a list with
// [exception, type, message, frames] for it and for each cause. A frame is three items: file,
// function and line. Errors.java reads it.
void write_exception(Peer* peer, Encoder& out);

// str(exception), or a stand-in if that fails.
PyRef message_of(PyObject* exception);

}  // namespace packcall
