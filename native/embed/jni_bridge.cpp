// The in-process transport: the native methods of Native.java, and calls from Python into it.
//
// A message longer than its frame crosses as a heap block: the frame then holds the block's
// address, the length is negated, and the receiver frees the block.
#include "embed/boot.h"
#include "embed/java_entry.h"
#include "embed/jdk_internals.h"
#include "embed/jpype_attach.h"
#include "python/calls.h"

#include <iterator>

namespace packcall {
namespace {

template <typename T = uint8_t>
T* at(jlong address) {
  return reinterpret_cast<T*>(address);
}

jint hand_over(Writer& message, uint8_t* frame) {
  jint size = static_cast<jint>(message.size());
  if (!message.spilled()) return size;
  uint8_t* block = message.release_spill();
  std::memcpy(frame, &block, sizeof block);
  return -size;
}

class JniTransport final : public Transport {
 public:
  JniTransport(JNIEnv* env, jclass natives)
      : natives_(static_cast<jclass>(env->NewWeakGlobalRef(natives))),
        hold_(env->NewGlobalRef(natives)),
        stack_overflow_(static_cast<jclass>(
            env->NewWeakGlobalRef(env->FindClass("java/lang/StackOverflowError")))),
        serve_(env->GetStaticMethodID(natives, "serve", "(J)I")),
        add_frame_(env->GetStaticMethodID(natives, "addFrame", "(IJ)V")),
        adopt_thread_(env->GetStaticMethodID(natives, "adoptThread", "()V")) {}

  ~JniTransport() override {
    for (Frame* frame : idle_) delete frame;
    if (JNIEnv* env = attached_env()) {
      env->DeleteWeakGlobalRef(natives_);
      env->DeleteWeakGlobalRef(stack_overflow_);
    }
  }

  bool acquire(Peer*, Lease& lease) override {
    Locked locked(mutex_);
    if (idle_.empty()) idle_.push_back(new Frame{{}, frame_count_++, false});
    lease.state = idle_.back();
    lease.frame = idle_.back()->bytes;
    idle_.pop_back();
    return true;
  }

  bool exchange(Peer*, Lease& lease, Writer& message) override {
    bool attached = false;
    auto* env = static_cast<JNIEnv*>(current_thread().jni);
    if (!env) env = current_env(attached);
    if (!env) return fail(PyExc_RuntimeError, "the JVM has shut down");
    if (!take_hold(env)) {
      return fail(PyExc_RuntimeError,
                  "the Java application that this came from has been unloaded; get it again");
    }
    Frame& frame = *static_cast<Frame*>(lease.state);
    jint size = 0;
    if ((frame.known_to_java && !attached) || introduce(env, frame, attached)) {
      jvalue index_and_size;
      index_and_size.j = jlong{frame.index} << 32 | uint32_t(hand_over(message, lease.frame));
      WithoutGil unlocked;
      size = env->CallStaticIntMethodA(natives_, serve_, &index_and_size);
    }
    // Java turns every exception into a reply, unless it has no stack or heap left to do so.
    if (env->ExceptionCheck() || size == 0) return exhausted(clear_stack_overflow(env));
    uint8_t* block = nullptr;
    if (size < 0) std::memcpy(&block, lease.frame, sizeof block);
    message.adopt(block ? block : lease.frame, static_cast<size_t>(size < 0 ? -size : size),
                  block != nullptr);
    return true;
  }

  void release(Peer*, Lease& lease) override {
    Locked locked(mutex_);
    idle_.push_back(static_cast<Frame*>(lease.state));
    if (!must_hold_) let_go();
  }

  void hold(bool wanted) override {
    Locked locked(mutex_);
    must_hold_ = wanted;
    if (!wanted) return let_go();
    if (JNIEnv* env = attached_env(); env && !hold_) hold_ = env->NewGlobalRef(natives_);
  }

  bool is_unloaded() override {
    Locked locked(mutex_);
    JNIEnv* env = hold_ ? nullptr : attached_env();
    return env && env->IsSameObject(natives_, nullptr);
  }

 private:
  // Java keeps a buffer over each for as long as it is loaded. There are as many as calls at once.
  struct Frame {
    alignas(16) uint8_t bytes[kFrameBytes];
    jint index;
    bool known_to_java;
  };

  static JNIEnv* attached_env() {
    void* env = nullptr;
    return java_vm->GetEnv(&env, JNI_VERSION_10) == JNI_OK ? static_cast<JNIEnv*>(env) : nullptr;
  }

  bool take_hold(JNIEnv* env) {
    Locked locked(mutex_);
    return hold_ || (hold_ = env->NewGlobalRef(natives_));
  }

  // A call in flight needs the class, so the last of them does this.
  void let_go() {
    JNIEnv* env = hold_ && idle_.size() == size_t(frame_count_) ? attached_env() : nullptr;
    if (env) env->DeleteGlobalRef(std::exchange(hold_, nullptr));
  }

  // False, with the error pending, if Java has no stack or heap left for it.
  [[gnu::noinline]] bool introduce(JNIEnv* env, Frame& frame, bool new_thread) {
    WithoutGil unlocked;
    if (new_thread) {
      env->CallStaticVoidMethod(natives_, adopt_thread_);
      failed(env);
    }
    if (frame.known_to_java) return true;
    env->CallStaticVoidMethod(natives_, add_frame_, frame.index,
                              reinterpret_cast<jlong>(frame.bytes));
    return frame.known_to_java = !env->ExceptionCheck();
  }

  // Clears the pending exception, and tells whether that is what it was.
  bool clear_stack_overflow(JNIEnv* env) {
    jthrowable thrown = env->ExceptionOccurred();
    env->ExceptionClear();
    bool matches = thrown && env->IsInstanceOf(thrown, stack_overflow_);
    env->DeleteLocalRef(thrown);
    return matches;
  }

  Mutex mutex_;     // for the hold and the idle frames
  jclass natives_;  // weak; usable while hold_ is set
  jobject hold_;
  jclass stack_overflow_;  // weak, and never unloaded
  bool must_hold_ = true;
  jmethodID serve_, add_frame_, adopt_thread_;
  std::vector<Frame*> idle_;
  jint frame_count_ = 0;
};

jbyteArray JNICALL boot(JNIEnv* env, jclass, jbyteArray executable) {
  std::string error = boot_python(to_string(env, executable));
  return error.empty() ? nullptr : to_bytes(env, error);
}

// Makes the peer for one copy of the Java library. It outlasts even Python's exit, since Java's
// threads may use it until then, and ends only if that copy is unloaded.
jlong JNICALL connect(JNIEnv* env, jclass natives) {
  PyGILState_STATE gil = PyGILState_Ensure();
  Peer* peer = nullptr;
  {
    PyRef module = PyRef::take(PyImport_ImportModule("packcall._hosts.embedded.in_process"));
    if (PyRef made = module ? call_method(module.get(), "connect") : PyRef()) {
      peer = reinterpret_cast<Peer*>(made.release());
      peer->state->transport = std::make_unique<JniTransport>(env, natives);
      peer->state->shares_addresses = true;
    } else {
      std::string error = take_error_text();
      env->ThrowNew(env->FindClass("java/lang/IllegalStateException"), error.c_str());
    }
  }
  PyGILState_Release(gil);
  return reinterpret_cast<jlong>(peer);
}

// Returns the length of the reply, or 0 if Python has exited.
jint JNICALL exchange(JNIEnv* env, jclass, jlong peer, jlong frame, jint size, jint capacity) {
  if (exiting.load(std::memory_order_relaxed)) return 0;
  struct Exchange {
    JNIEnv* env;
    Peer* peer;
    uint8_t* frame;
    jint size, capacity;
  } call{env, at<Peer>(peer), at(frame), size, capacity};
  run_behind_barrier(
      [](void* argument) {
        auto& [env, peer, frame, size, capacity] = *static_cast<Exchange*>(argument);
        ThreadRecord& thread = current_thread();
        JavaEntry entry(peer->object(), thread, env);
        Writer reply(frame, capacity);
        dispatch(peer, thread, frame, size, reply);
        size = hand_over(reply, frame);
      },
      &call);
  return call.size;
}

jboolean JNICALL has_releases(JNIEnv*, jclass, jlong peer) {
  return at<Peer>(peer)->state->has_releases();
}

void JNICALL note_jvm_exit(JNIEnv*, jclass) { jvm_exiting.store(true); }

jlong JNICALL spill(JNIEnv*, jclass, jlong source, jint size) {
  void* block = std::malloc(size);
  return reinterpret_cast<jlong>(block ? std::memcpy(block, at(source), size) : nullptr);
}

void JNICALL unspill(JNIEnv*, jclass, jlong block, jlong target, jint size) {
  if (size > 0) std::memcpy(at(target), at(block), size);
  std::free(at(block));
}

jlong JNICALL address(JNIEnv* env, jclass, jobject buffer) {
  return reinterpret_cast<jlong>(env->GetDirectBufferAddress(buffer));
}

jobject JNICALL view(JNIEnv* env, jclass, jlong address, jint size) {
  return env->NewDirectByteBuffer(at(address), size);
}

}  // namespace
}  // namespace packcall

PACKCALL_EXPORT bool packcall_bind_natives(JNIEnv* env, jclass natives) {
  using namespace packcall;
  JNINativeMethod methods[] = {
      native_method("boot", "([B)[B", boot),
      native_method("connect", "()J", connect),
      native_method("exchange", "(JJII)I", exchange),
      native_method("hasReleases", "(J)Z", has_releases),
      native_method("noteJvmExit", "()V", note_jvm_exit),
      native_method("spill", "(JI)J", spill),
      native_method("unspill", "(JJI)V", unspill),
      native_method("address", "(Ljava/nio/ByteBuffer;)J", address),
      native_method("view", "(JI)Ljava/nio/ByteBuffer;", view),
  };
  bool bound = env->GetJavaVM(&java_vm) == JNI_OK &&
               env->RegisterNatives(natives, methods, std::size(methods)) == JNI_OK &&
               bind_jdk_internals(env, natives);
  return !failed(env) && bound;
}
