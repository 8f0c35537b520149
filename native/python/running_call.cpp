#include "python/running_call.h"

#include "platform/libraries.h"

#include <unordered_set>

namespace packcall {
namespace {

[[maybe_unused]] PyFrameObject* as_frame(const PyRef& frame) {
  return reinterpret_cast<PyFrameObject*>(frame.get());
}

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

void RunningCall::add_frames(Frames& frames) const {
  PyFrameObject* frame = PyThreadState_GetFrame(state_);
  for (; frame && frame != caller_; frame = PyFrame_GetBack(frame)) {
    frames.push_back(PyRef::take(reinterpret_cast<PyObject*>(frame)));
  }
  Py_XDECREF(frame);
}

PyObject* RunningCall::cancel(Peer* peer, uint32_t id, PyObject* exception_type, PyObject* plan) {
  PyRef answer;
  for (int tries = kHasGil ? 1 : 16; tries > 0; --tries) {
    if (try_cancel(peer, id, exception_type, plan, answer)) return answer.release();
  }
  return PyLong_FromLong(0);
}

// False if the call has moved on since it was looked at.
bool RunningCall::try_cancel(Peer* peer, uint32_t id, PyObject* exception_type, PyObject* plan,
                             PyRef& answer) {
  auto give = [&](unsigned long thread) {
    answer = PyRef::take(PyLong_FromUnsignedLong(thread));
    return true;
  };
  Frames planned, now;
  {
    Locked locked(mutex_);
    RunningCall* call = find(peer, id);
    if (!call) return give(0);
    if (std::exchange(call->raised_on_return_, false)) return give(call->state_->thread_id);
    OthersStopped stopped;
    call->add_frames(planned);
  }
  PyRef stack = PyRef::take(PyTuple_New(planned.size()));
  for (size_t i = 0; stack && i < planned.size(); ++i) {
    PyTuple_SET_ITEM(stack.get(), i, Py_NewRef(planned[i].get()));
  }
  PyRef when = PyRef::take(stack ? PyObject_CallOneArg(plan, stack.get()) : nullptr);
  if (!when) return true;

  PyRef no_longer_awaited;
  Locked locked(mutex_);
  RunningCall* call = find(peer, id);
  if (!call || call->raised_on_return_) return give(0);
  {
    OthersStopped stopped;
    call->add_frames(now);
    if (!is_alike(planned, now)) return false;
    if (!call->exception_type_) call->exception_type_ = PyRef::borrow(exception_type);
    if (when.get() == Py_False) return give(0);
    no_longer_awaited = std::move(call->awaited_frame_);
    if (when.get() == Py_True) {
      call->raise_now(exception_type);
      return give(call->state_->thread_id);
    }
  }
  call->awaited_frame_ = std::move(when);
  call->watch_returns();
  return give(0);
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
void RunningCall::watch_returns() {
  static auto* set_profile =
      find_function<int(PyThreadState*, Py_tracefunc, PyObject*)>("_PyEval_SetProfile");
  if (set_profile && !state_->c_profilefunc && set_profile(state_, on_profile_event, nullptr) < 0) {
    PyErr_Clear();
  }
}

int RunningCall::on_profile_event(PyObject*, PyFrameObject* frame, int event, PyObject* result) {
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
