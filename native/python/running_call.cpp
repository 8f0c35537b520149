#include "python/running_call.h"

#include "platform/libraries.h"

#include <unordered_set>

#if PY_VERSION_HEX < 0x030B0000
#include <frameobject.h>
#else
#include <opcode.h>
#endif

namespace packcall {
namespace {

PyFrameObject* as_frame(const PyRef& frame) {
  return reinterpret_cast<PyFrameObject*>(frame.get());
}

// Python 3.14 looks for a pending exception just after `__enter__`, and `__exit__` would then never
// run. Nor does a thread always find one where it stood: it may run on to its next look.
class WithEntries {
 public:
  WithEntries() = default;
  explicit WithEntries([[maybe_unused]] PyFrameObject* frame) {
#if PY_VERSION_HEX >= 0x030E0000
    PyRef code = PyRef::take(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
    PyRef bytes = PyRef::take(PyCode_GetCode(reinterpret_cast<PyCodeObject*>(code.get())));
    if (!bytes) PyErr_Clear();
    for (int at = 0; bytes && at < PyBytes_GET_SIZE(bytes.get()); at += 2) {
      auto* step = reinterpret_cast<uint8_t*>(PyBytes_AS_STRING(bytes.get())) + at;
      if (step[0] == LOAD_SPECIAL && step[1] == 0) calls_.push_back(at + 2);
    }
#endif
  }

  bool any() const { return !calls_.empty(); }
  bool is_at_one([[maybe_unused]] PyFrameObject* frame) const {
#if PY_VERSION_HEX >= 0x030E0000
    return std::count(calls_.begin(), calls_.end(), PyFrame_GetLasti(frame));
#else
    return false;
#endif
  }

 private:
  std::vector<int> calls_;
};

// Whether what was planned for one stack holds for the other. With no GIL the thread has run on
// meanwhile, so it must do that it is in the same function, and in no module that is new.
bool is_alike(const std::vector<PyRef>& planned, const std::vector<PyRef>& now) {
  if (planned.empty() || now.empty()) return planned.empty() && now.empty();
#ifdef Py_GIL_DISABLED
  // The frames keep these alive.
  auto part = [](auto get, const PyRef& frame) -> void* {
    return PyRef::take(reinterpret_cast<PyObject*>(get(as_frame(frame)))).get();
  };
  std::unordered_set<void*> modules;
  for (const PyRef& frame : planned) modules.insert(part(PyFrame_GetGlobals, frame));
  auto is_known = [&](const PyRef& frame) {
    return modules.count(part(PyFrame_GetGlobals, frame));
  };
  return part(PyFrame_GetCode, planned[0]) == part(PyFrame_GetCode, now[0]) &&
         std::all_of(now.begin(), now.end(), is_known);
#else
  return planned[0].get() == now[0].get();
#endif
}

}  // namespace

RunningCall* RunningCall::find(Peer* peer, uint32_t id) {
  RunningCall* call = first_;
  while (call && (call->peer_ != peer || call->id_ != id)) call = call->next_;
  return call;
}

PyObject* RunningCall::caller(PyObject*, PyObject*) {
  Locked locked(mutex_);
  RunningCall* call = first_;
  while (call && call->state_ != PyThreadState_Get()) call = call->next_;
  return Py_NewRef(call ? call->peer_->object() : Py_None);
}

PyObject* RunningCall::cancelled_here(PyObject*, PyObject*) {
  std::unique_lock locked(mutex_);
  RunningCall* call = first_;
  while (call && (call->state_ != PyThreadState_Get() || !call->exception_type_)) {
    call = call->next_;
  }
  locked.unlock();  // only this thread can end it
  return call ? Py_BuildValue("OI", call->peer_->object(), call->id_) : Py_NewRef(Py_None);
}

unsigned long RunningCall::thread_of(Peer* peer, uint32_t id) {
  Locked locked(mutex_);
  RunningCall* call = find(peer, id);
  return call ? call->state_->thread_id : 0;
}

void RunningCall::add_frames(Frames& frames) const {
  PyFrameObject* frame = PyThreadState_GetFrame(state_);
  for (; frame && frame != caller_; frame = PyFrame_GetBack(frame)) {
    frames.push_back(PyRef::take(reinterpret_cast<PyObject*>(frame)));
  }
  Py_XDECREF(frame);
}

struct RunningCall::Wanted {
  uint32_t id;
  Frames planned, now;
  PyRef when;           // the plan for `planned`
  WithEntries entries;  // of the innermost of those
  PyRef no_longer_awaited;
  unsigned long thread = 0;
  bool is_settled = false;
  bool is_watched = false;
  bool needs_watching = false;
};

// All at once, since with no GIL each look stops every thread.
PyObject* RunningCall::cancel(Peer* peer, PyObject* ids, PyObject* exception_type, PyObject* plan) {
  std::vector<Wanted> all(PyTuple_GET_SIZE(ids));
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].id = static_cast<uint32_t>(PyLong_AsUnsignedLongMask(PyTuple_GET_ITEM(ids, i)));
  }
  if (PyErr_Occurred()) return nullptr;
  auto is_open = [](const Wanted& each) { return !each.is_settled; };
  for (int looks = kHasGil ? 3 : 8; looks > 0 && std::any_of(all.begin(), all.end(), is_open);
       --looks) {
    look(peer, all, exception_type);
    for (Wanted& each : all) {
      if (each.is_settled || looks == 1) continue;
      each.planned = std::exchange(each.now, {});
      PyRef stack = PyRef::take(PyTuple_New(each.planned.size()));
      for (size_t i = 0; stack && i < each.planned.size(); ++i) {
        PyTuple_SET_ITEM(stack.get(), i, Py_NewRef(each.planned[i].get()));
      }
      each.when = PyRef::take(stack ? PyObject_CallOneArg(plan, stack.get()) : nullptr);
      if (!each.when) return nullptr;
      if (!each.planned.empty()) each.entries = WithEntries(as_frame(each.planned[0]));
    }
  }
  PyRef threads = PyRef::take(PyTuple_New(all.size()));
  for (size_t i = 0; threads && i < all.size(); ++i) {
    PyObject* thread = PyLong_FromUnsignedLong(all[i].thread);
    if (!thread) return nullptr;
    PyTuple_SET_ITEM(threads.get(), i, thread);
  }
  return threads.release();
}

void RunningCall::look(Peer* peer, std::vector<Wanted>& all, PyObject* exception_type) {
  Locked locked(mutex_);
  std::vector<std::pair<RunningCall*, Wanted*>> found;
  for (Wanted& each : all) {
    RunningCall* call = each.is_settled ? nullptr : find(peer, each.id);
    if (call && std::exchange(call->raised_on_return_, false))
      each.thread = call->state_->thread_id;
    each.is_settled = !call || each.thread;
    if (each.is_settled) continue;
    found.emplace_back(call, &each);
  }
  if (found.empty()) return;
  {
    OthersStopped stopped;
    for (auto [call, each] : found) call->follow_plan(*each, exception_type);
  }
  for (auto [call, each] : found) {
    if (each->needs_watching && !std::exchange(each->is_watched, true)) call->watch();
  }
}

void RunningCall::follow_plan(Wanted& wanted, PyObject* exception_type) {
  add_frames(wanted.now);
  PyObject* when = wanted.when.get();
  if (!when || !is_alike(wanted.planned, wanted.now)) return;
  if (!exception_type_) exception_type_ = PyRef::borrow(exception_type);
  if (when == Py_True && wanted.entries.any()) {
    wanted.needs_watching = true;  // so that it is raised before an entry, if that comes first
    if (!wanted.is_watched || wanted.entries.is_at_one(as_frame(wanted.now[0]))) return;
  }
  wanted.is_settled = true;
  if (when == Py_False) return;
  wanted.no_longer_awaited = std::move(awaited_frame_);
  if (when == Py_True) {
    raise_now(exception_type);
    wanted.thread = state_->thread_id;
  } else {
    awaited_frame_ = std::move(wanted.when);
    wanted.needs_watching = true;
  }
}

void RunningCall::raise_now(PyObject* exception_type) {
#if PY_MINOR_VERSION == 11
  // The public function also flags the whole interpreter, and any thread that is traced then spins
  // until this one wakes. Taking the GIL sets that flag anyway.
  Py_XSETREF(state_->async_exc, Py_NewRef(exception_type));
#else
  PyThreadState_SetAsyncExc(state_->thread_id, exception_type);
#endif
}

// Where the thread has a profiler of its own, asking again must do.
void RunningCall::watch() {
  static auto* set_profile =
      find_function<int(PyThreadState*, Py_tracefunc, PyObject*)>("_PyEval_SetProfile");
  if (set_profile && !state_->c_profilefunc && set_profile(state_, on_profile_event, nullptr) < 0) {
    PyErr_Clear();
  }
}

int RunningCall::on_profile_event(PyObject*, PyFrameObject* frame, int event, PyObject* result) {
  PyThreadState* own = PyThreadState_Get();
  if (event == PyTrace_C_CALL && own->async_exc && WithEntries(frame).is_at_one(frame)) {
    PyErr_SetNone(PyRef::take(std::exchange(own->async_exc, nullptr)).get());
    return -1;
  }
  if (event != PyTrace_RETURN) return 0;
  PyRef returned, exception_type;
  std::unique_lock locked(mutex_);
  for (RunningCall* call = first_; call; call = call->next_) {
    if (call->awaited_frame_.get() != reinterpret_cast<PyObject*>(frame)) continue;
    returned = std::move(call->awaited_frame_);
    if (!result) return 0;  // its own exception is on the way
    call->raised_on_return_ = true;
    exception_type = PyRef::borrow(call->exception_type_.get());
    locked.unlock();
    PyErr_SetNone(exception_type.get());
    return -1;
  }
  return 0;
}

void RunningCall::withdraw(Peer* peer) {
  PyRef error = PyErr_Occurred() ? take_exception() : PyRef();
  if (state_->c_profilefunc == on_profile_event) PyEval_SetProfile(nullptr, nullptr);
  // Before Python 3.13 only its delivery lowers the interpreter's flag, which slows every thread.
  if (state_->async_exc && !call_method(peer->object(), "pause")) PyErr_Clear();
  Py_CLEAR(state_->async_exc);
  if (error) raise_exception(std::move(error));
}

bool Pacer::pause_if_due(Peer* peer) {
  using Clock = std::chrono::steady_clock;
  countdown_ = kItemsPerLook;
  if (paused_at_ == Clock::time_point{}) paused_at_ = Clock::now();
  if (Clock::now() - paused_at_ < std::chrono::milliseconds(50)) return true;
  bool goes_on = bool(call_method(peer->object(), "pause"));
  paused_at_ = Clock::now();
  return goes_on;
}

}  // namespace packcall
