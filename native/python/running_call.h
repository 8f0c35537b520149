// The calls from Java that are in progress, and their cancellation. Everything here needs the GIL.
#pragma once

#include "python/peer.h"

#include <chrono>

namespace packcall {

// Listed while it lasts, so that a cancellation can hit it and never its successor.
class RunningCall {
 public:
  RunningCall(Peer* peer, uint32_t id)
      : peer_(peer), id_(id), state_(PyThreadState_Get()), caller_(PyEval_GetFrame()) {
    Locked locked(mutex_);
    next_ = first_;
    if (next_) next_->previous_ = this;
    first_ = this;
  }
  RunningCall(const RunningCall&) = delete;
  ~RunningCall() { end(); }

  // From here on nothing is raised in it.
  void end() {
    if (!peer_) return;
    {
      Locked locked(mutex_);
      (previous_ ? previous_->next_ : first_) = next_;
      if (next_) next_->previous_ = previous_;
    }
    Peer* peer = std::exchange(peer_, nullptr);
    if (exception_type_) withdraw(peer);
  }

  // Raises the exception in each call of the tuple, where `plan`, in cancellation.py, allows. Gives
  // for each the id of its thread once that is done, and 0 if the caller must ask again.
  static PyObject* cancel(Peer* peer, PyObject* ids, PyObject* exception_type, PyObject* plan);

  // Python: the peer of this thread's innermost call, or None.
  static PyObject* caller(PyObject* module, PyObject*);
  // Python: the peer and the id of this thread's innermost call that has been cancelled, or None.
  static PyObject* cancelled_here(PyObject* module, PyObject*);
  // 0 if the call is not running.
  static unsigned long thread_of(Peer* peer, uint32_t id);

 private:
  static RunningCall* find(Peer* peer, uint32_t id);
  static int on_profile_event(PyObject*, PyFrameObject* frame, int event, PyObject* result);
  using Frames = std::vector<PyRef>;
  // Innermost first. The other threads must be stopped.
  void add_frames(Frames& frames) const;
  struct Wanted;
  static void look(Peer* peer, std::vector<Wanted>& all, PyObject* exception_type);
  void follow_plan(Wanted& wanted, PyObject* exception_type);
  void watch();
  void raise_now(PyObject* exception_type);
  void withdraw(Peer* peer);

  // For the list, and all that another thread reads or sets in a listed call.
  static inline Mutex mutex_;
  static inline RunningCall* first_ = nullptr;
  Peer* peer_;
  uint32_t id_;
  bool raised_on_return_ = false;
  PyThreadState* state_;
  PyFrameObject* caller_;
  PyRef exception_type_;
  PyRef awaited_frame_;
  RunningCall* next_ = nullptr;
  RunningCall* previous_ = nullptr;
};

// Keeps a long conversion from holding the GIL throughout, and lets it be cancelled. A short one
// is never paused, so other threads cannot change the value under it.
class Pacer {
 public:
  // Counts one item. False, with an error set, if the conversion must stop.
  bool step(Peer* peer) { return --countdown_ != 0 || pause_if_due(peer); }

 private:
  bool pause_if_due(Peer* peer);

  uint16_t countdown_ = kItemsPerLook;
  std::chrono::steady_clock::time_point paused_at_{};
  static constexpr uint16_t kItemsPerLook = 8192;
};

}  // namespace packcall
