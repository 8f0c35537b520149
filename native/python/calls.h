// The two directions of a call, the same for every transport. Everything here needs the GIL.
#pragma once

#include "platform/threads.h"
#include "python/peer.h"

namespace packcall {

// Answers one message from Java. Any failure becomes the reply, so no error is left set.
// `reply` may write over `message`.
void dispatch(Peer* peer, ThreadRecord& thread, const uint8_t* message, size_t size, Writer& reply);

// Calls Java's function `target`, or with 0 the built-in that the first argument names.
// Borrows the arguments, which are laid out as for a vectorcall.
PyObject* upcall(Peer* peer, uint64_t target, PyObject* const* args, size_t positional,
                 PyObject* keywords);

// Raises `exception_type` in the thread that runs the call, if it still does. Returns that
// thread's id, or 0.
unsigned long cancel_call(Peer* peer, uint32_t call_id, PyObject* exception_type);

}  // namespace packcall
