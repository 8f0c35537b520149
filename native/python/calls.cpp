#include "python/calls.h"

#include "python/codec.h"
#include "python/errors.h"

namespace packcall {
namespace {

// Gives a call the context that came with it, for as long as this lives.
class CallContext {
 public:
  CallContext() = default;
  CallContext(const CallContext&) = delete;
  ~CallContext() {
    if (!token_) return;
    PyRef error = PyErr_Occurred() ? take_exception() : PyRef();
    if (PyContextVar_Reset(call_context, token_.get()) < 0) PyErr_Clear();
    if (error) raise_exception(std::move(error));
  }

  bool enter(PyRef entries) {
    if (entries) token_ = PyRef::take(PyContextVar_Set(call_context, entries.get()));
    return bool(token_);
  }

 private:
  PyRef token_;
};

// What a call to `target` invokes: the function itself, or a wrapper that applies its type hints,
// or (wrapper, function, expectations) if the decoder can often do the wrapper's work.
// Hints such as `str` take work only in a call that brings Java objects, which has its own wrapper.
PyRef resolve(Peer* peer, uint64_t target, bool has_objects, uint8_t& flags) {
  if (target == 0) {
    const char* name = has_objects ? "call_named_with_objects" : "call_named";
    return PyRef::take(PyObject_GetAttrString(peer->object(), name));
  }
  HandleTable& exports = peer->state->exports;
  if (PyRef adapted = exports.adapted(target, has_objects)) return adapted;
  PyRef function = exports.find(target);
  if (!function) {
    flags |= kStale;
    return fail(PyExc_RuntimeError, "the function has been released");
  }
  PyRef adapted =
      call_method(peer->object(), has_objects ? "adapt_for_objects" : "plan_call", function.get());
  if (adapted) exports.keep_adapted(target, has_objects, adapted.get());
  return adapted;
}

PyRef read_keywords(Peer* peer, Decoder& in, Arguments& args) {
  PyRef names = PyRef::take(PyTuple_New(in.header.keywords));
  for (size_t i = 0; names && i < in.header.keywords; ++i) {
    PyRef name = in.value();
    if (!name) return {};
    if (!PyUnicode_CheckExact(name.get())) return malformed("bad keyword");
    PyRef value = in.value();
    if (!value) return in.path.report(peer, name.get());
    args.push(std::move(value));
    PyTuple_SET_ITEM(names.get(), i, name.release());
  }
  return names;
}

[[gnu::always_inline]] inline PyRef invoke(Peer* peer, PyObject* callee, Arguments& args,
                                           size_t positional, PyObject* keywords) {
  PyRef result = args.call(callee, positional, keywords);
  if (result && PyCoro_CheckExact(result.get())) {
    return call_method(peer->object(), "run_coroutine", result.get());
  }
  return result;
}

// `flags` gets those of the call, and kStale if its function has gone.
[[gnu::noinline]] PyRef run(Peer* peer, ThreadRecord& thread, const uint8_t* message, size_t size,
                            uint8_t& flags) {
  Decoder in(peer, message, size);
  if (!in.open()) return {};
  const Header& header = in.header;
  flags = header.flags & (kTyped | kWants);
  if (header.kind == kRelease) return PyRef::borrow(Py_None);
  size_t count = size_t{header.positional} + header.keywords;
  if (header.kind != kCall || count > in.remaining()) return malformed("bad header");
  Nesting nesting(thread);
  if (!nesting.allowed()) return {};
  CallContext context;
  if ((header.flags & kContext) && !context.enter(in.value())) return {};
  PyRef function = resolve(peer, header.target, in.has_java_objects(), flags);
  if (!function) return {};

  PyObject* expectations =
      PyTuple_CheckExact(function.get()) ? PyTuple_GET_ITEM(function.get(), 2) : nullptr;
  size_t expected_count = expectations ? PyTuple_GET_SIZE(expectations) : 0;
  bool as_hinted = header.keywords == 0;

  Arguments args(count);
  for (size_t i = 0; i < header.positional; ++i) {
    PyObject* expected = i < expected_count ? PyTuple_GET_ITEM(expectations, i) : Py_None;
    PyRef value = expected == Py_None ? in.value() : in.hinted_value(expected, as_hinted);
    // The name of a built-in is no argument to its caller.
    if (!value) return in.path.report(peer, i + (header.target != 0));
    args.push(std::move(value));
  }
  PyRef keywords;
  if (header.keywords && !(keywords = read_keywords(peer, in, args))) return {};

  PyObject* callee = expectations ? PyTuple_GET_ITEM(function.get(), as_hinted) : function.get();
  return invoke(peer, callee, args, header.positional, keywords.get());
}

// What run() does, for a call that needs no Decoder: a few numbers, for a function that has been
// called before and takes them as they are. False, with nothing done, for any other message.
bool run_with_numbers(Peer* peer, ThreadRecord& thread, const uint8_t* message, size_t size,
                      uint8_t& flags, PyRef& result) {
  Reader in(message, size);
  const volatile Header* header = in.in_place<Header>();
  size_t count = header ? header->positional : SIZE_MAX;
  if (count >= Arguments::kInline || in.remaining() != count * kNumberBytes ||
      header->kind != kCall || header->keywords || header->trailer) {
    return false;
  }
  PyRef function = peer->state->exports.adapted(header->target, false);
  if (!function || PyTuple_CheckExact(function.get())) return false;
  Arguments args(count);
  for (size_t i = 0; i < count; ++i) {
    PyRef number;
    if (!read_number(in, number)) return false;
    if (!number) return true;
    args.push(std::move(number));
  }
  flags = header->flags & (kTyped | kWants);
  Nesting nesting(thread);
  if (nesting.allowed()) {
    result = invoke(peer, function.get(), args, count, nullptr);
  }
  return true;
}

[[gnu::noinline]] void write_reply(Peer* peer, RunningCall& running, PyRef result, uint8_t flags,
                                   Writer& reply) {
  Encoder out(peer, reply, flags & kTyped);
  if ((out.wants = flags & kWants)) out.asked = result.get();
  if (result && Py_REFCNT(result.get()) == 1) out.given_away = result.get();
  if (result && !(out.value(result.get()) && out.fits())) {
    out.path.report(peer, Py_None);
    result.reset();
  }
  running.end();
  out.asked = out.given_away = nullptr;
  if (!result) {
    write_exception(peer, out);
    return out.seal(kRaise, flags & kStale);
  }
  result.reset();  // so that what it held of Java's is released by this very reply
  out.seal(kReturn, 0);
}

bool write_arguments(Peer* peer, Encoder& out, PyObject* const* args, size_t positional,
                     PyObject* keywords) {
  for (size_t i = 0; i < positional; ++i) {
    if (!out.value(args[i])) return out.path.report(peer, i + 1);
  }
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* name = PyTuple_GET_ITEM(keywords, i);
    if (!out.value(name) || !out.value(args[positional + i])) return out.path.report(peer, name);
  }
  return out.fits();
}

[[gnu::noinline]] PyRef decode_reply(Peer* peer, const Writer& message, Encoder& request) {
  Decoder in(peer, message.data(), message.size());
  if (!in.open() || !request.write_back()) return {};
  // Ctrl-C interrupts the Java call; the KeyboardInterrupt replaces what that call then threw.
  if (in.header.kind == kRaise && PyErr_CheckSignals() < 0) return {};
  PyRef value = in.value();
  if (!value) return in.path.report(peer, Py_None);
  in.origins.offer_as_reply();
  if (in.header.kind == kReturn) return value;
  if (PyBool_Check(value.get())) return exhausted(value.get() == Py_True);
  if (!PyExceptionInstance_Check(value.get())) return malformed("bad exception");
  raise_exception(std::move(value));
  return {};
}

PyRef read_reply(Peer* peer, const Writer& message, Encoder& request) {
  Reader in(message.data(), message.size());
  const volatile Header* header = in.in_place<Header>();
  PyRef number;
  if (!header || header->kind != kReturn || header->trailer || !read_number(in, number)) {
    return decode_reply(peer, message, request);
  }
  return number && request.write_back() ? std::move(number) : PyRef();
}

[[gnu::noinline]] void follow_tracer(Peer* peer, ThreadRecord& thread) {
  thread.tracer_version = tracer_version;
  if (!call_method(peer->object(), "follow_tracer")) PyErr_WriteUnraisable(peer->object());
}

}  // namespace

PyObject* call_context;
std::atomic<unsigned> tracer_version{0};

void dispatch(Peer* peer, ThreadRecord& thread, const uint8_t* message, size_t size,
              Writer& reply) {
  if (thread.tracer_version != tracer_version) follow_tracer(peer, thread);
  const volatile Header* header = Reader(message, size).in_place<Header>();
  RunningCall running(peer, header ? header->call_id : 0);
  uint8_t flags = 0;
  PyRef result;
  if (!run_with_numbers(peer, thread, message, size, flags, result)) {
    result = run(peer, thread, message, size, flags);
  }
  reply.rewind(sizeof(Header));
  if (result && !peer->state->has_releases() && write_number(result.get(), reply)) {
    new (reply.data()) Header{kReturn, 0, 0, 0, 0, 0, 0};
  } else {
    write_reply(peer, running, std::move(result), flags, reply);
  }
}

PyObject* upcall(Peer* peer, uint64_t target, PyObject* const* args, size_t positional,
                 PyObject* keywords) {
  if (peer->state->fork_depth != fork_depth) {
    return fail(PyExc_RuntimeError,
                "Java cannot be called from a forked process, which has none of the JVM's "
                "threads; use multiprocessing.get_context('spawn')");
  }
  Py_ssize_t keyword_count = keywords ? PyTuple_GET_SIZE(keywords) : 0;
  if (keyword_count > UINT16_MAX) return fail(PyExc_TypeError, "too many keyword arguments");
  Transport* transport = transport_of(peer);
  Transport::Lease lease;
  if (!transport || !transport->acquire(peer, lease)) return nullptr;
  PyRef result;
  {
    Writer message(lease.frame, kFrameBytes);
    Encoder out(peer, message, false);
    out.expects_write_back = true;
    if (write_arguments(peer, out, args, positional, keywords)) {
      out.seal(kCall, 0, keyword_count, positional, target);
      reinterpret_cast<Header*>(message.data())->call_id = current_thread().call_id;
      if (transport->exchange(peer, lease, message)) result = read_reply(peer, message, out);
    }
  }
  transport->release(peer, lease);
  return result.release();
}

Failure exhausted(bool is_stack) {
  if (is_stack) {
    return fail(PyExc_RecursionError,
                "java.lang.StackOverflowError: end the recursion in Java, or raise -Xss");
  }
  return fail(PyExc_MemoryError,
              "java.lang.OutOfMemoryError: the JVM has no memory left; free some, or raise -Xmx");
}

}  // namespace packcall
