#include "python/running_call.h"

#include "platform/libraries.h"

namespace packcall {

RunningCall* RunningCall::find(Peer* peer, uint32_t id) {
  RunningCall* call = first_;
  while (call && (call->peer_ != peer || call->id_ != id)) call = call->next_;
  return call;
}

PyObject* RunningCall::caller(PyObject*, PyObject*) {
  RunningCall* call = first_;
  while (call && call->state_ != PyThreadState_Get()) call = call->next_;
  return Py_NewRef(call ? call->peer_->object() : Py_None);
}

PyRef RunningCall::innermost_frame() const {
  // A finalizer could let the other thread go on while its frame is being looked at.
  bool collects = PyGC_Disable();
  auto* frame = reinterpret_cast<PyObject*>(PyThreadState_GetFrame(state_));
  if (collects) PyGC_Enable();
  return frame ? PyRef::take(frame) : PyRef::borrow(Py_None);
}

PyObject* RunningCall::cancel(Peer* peer, uint32_t id, PyObject* exception_type, PyObject* plan) {
  RunningCall* call = find(peer, id);
  if (!call) return PyLong_FromLong(0);
  unsigned long thread = call->state_->thread_id;
  if (std::exchange(call->raised_on_return_, false)) return PyLong_FromUnsignedLong(thread);

  PyRef frame = call->innermost_frame();
  PyRef caller =
      PyRef::borrow(call->caller_ ? reinterpret_cast<PyObject*>(call->caller_) : Py_None);
  PyRef when = PyRef::take(PyObject_CallFunctionObjArgs(plan, frame.get(), caller.get(), nullptr));
  if (!when) return nullptr;
  call = find(peer, id);  // planning may have let it run on
  if (!call || call->raised_on_return_ || call->innermost_frame().get() != frame.get()) {
    return PyLong_FromLong(0);
  }
  if (!call->exception_type_) call->exception_type_ = PyRef::borrow(exception_type);
  if (when.get() != Py_True) {
    if (when.get() != Py_False) call->raise_on_return(std::move(when));
    return PyLong_FromLong(0);
  }
  PyRef no_longer_awaited = std::move(call->awaited_frame_);
  call->raise_now(exception_type);
  return PyLong_FromUnsignedLong(thread);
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
void RunningCall::raise_on_return(PyRef frame) {
  static auto* set_profile =
      find_function<int(PyThreadState*, Py_tracefunc, PyObject*)>("_PyEval_SetProfile");
  PyRef earlier = std::exchange(awaited_frame_, std::move(frame));
  if (set_profile && !state_->c_profilefunc && set_profile(state_, on_profile_event, nullptr) < 0) {
    PyErr_Clear();
  }
}

int RunningCall::on_profile_event(PyObject*, PyFrameObject* frame, int event, PyObject* result) {
  for (RunningCall* call = first_; call && event == PyTrace_RETURN; call = call->next_) {
    if (call->awaited_frame_.get() != reinterpret_cast<PyObject*>(frame)) continue;
    call->awaited_frame_.reset();
    if (!result) return 0;  // its own exception is on the way
    call->raised_on_return_ = true;
    PyErr_SetNone(call->exception_type_.get());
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
