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

// Raises what stands for an Error that Java had no stack or heap left to send.
Failure exhausted(bool is_stack);

// The context variable behind packcall.context().
extern PyObject* call_context;
// Counts the changes of threading's trace function; see tracers.py.
extern std::atomic<unsigned> tracer_version;

}  // namespace packcall
