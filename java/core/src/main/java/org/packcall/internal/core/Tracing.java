package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import org.packcall.internal.wire.Wire;

/** Shows calls as events of the JDK Flight Recorder, at no cost until a recording starts. */
final class Tracing {
  private static final boolean AVAILABLE = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

  @jdk.jfr.Name("org.packcall.Call")
  @jdk.jfr.Label("Python Call")
  @jdk.jfr.Category("packcall")
  @jdk.jfr.Description("A call from Java to a Python function")
  @jdk.jfr.StackTrace(false)
  static final class CallEvent extends jdk.jfr.Event {
    @jdk.jfr.Label("Function")
    String function;

    @jdk.jfr.Label("Failed")
    boolean failed;

    /** Here, so that the outer class can be verified without this one being loaded. */
    static void record(Call call) {
      CallEvent event = new CallEvent();
      event.function = API.name(call.function);
      event.failed = true;
      event.begin();
      try {
        call.scope.transport.exchange(call);
        event.failed = call.kind() != Wire.RETURN;
      } finally {
        event.commit();
      }
    }
  }

  private Tracing() {}

  static boolean isOn() {
    return AVAILABLE && jdk.jfr.FlightRecorder.isInitialized();
  }

  static void exchange(Call call) {
    CallEvent.record(call);
  }
}
