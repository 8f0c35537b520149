package org.packcall.internal.embed;

import static org.packcall.internal.Access.API;

import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Binder;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.Transport;

/** What only the Python in this process may ask of Java, beside what any may. */
final class EmbeddedBuiltins {
  /** The answer for a name that is not one of these. */
  static final Object UNKNOWN = new Object();

  private EmbeddedBuiltins() {}

  static Object call(Transport transport, String name, TVMValue[] args) throws Exception {
    switch (name) {
      case "liveHandles":
        return scopesOf(transport).mapToInt(Scope::ownedCount).sum();
      case "liveHandleSites":
        return scopesOf(transport).flatMap(scope -> scope.ownedSites().stream()).toList();
      case "traceHandles":
        Claim.trace(args[1].asBoolean());
        return null;
      case "shelve":
        Object first = API.plain(args[1]);
        return JPypeSupport.shelve(
            first instanceof Function function ? API.callback(function) : first);
      case "shelveAs":
        Class<?> wanted = (Class<?>) API.plain(args[2]);
        return JPypeSupport.shelve(
            wanted.isInterface()
                ? new Binder(JavaType.of(wanted)).convert(args[1])
                : args[1].asFunction());
      case "unshelve":
        Object object = JPypeSupport.unshelve(args[1].asLong());
        return object == null ? null : new ValueWriter.Token(object);
      case "offerShelf":
        JPypeSupport.offerShelf(args[1].asFunction());
        return null;
      case "hostJPype":
        JPypeSupport.host(args[1].asString(), args[2].asFunction());
        return null;
      case "adoptJPype":
        JPypeSupport.adopt();
        return null;
      case "retargetJPype":
        return JPypeSupport.retarget();
      case "runShutdownHooks":
        return Shutdown.runHooksForPython();
      case "interrupterOfThisThread":
        return Shutdown.interrupterOfThisThread();
      default:
        return UNKNOWN;
    }
  }

  private static Stream<Scope> scopesOf(Transport transport) {
    return Scope.allOpen().filter(scope -> scope == Scope.LOCAL || scope.transport == transport);
  }
}
