package org.packcall.internal.gateway;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.file.FileSystem;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.ResourceBundle;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.convert.Original;
import org.packcall.internal.util.PerClass;

/** What a client may ask of a gateway that does not allow classes. docs/trust.md has the rules. */
final class Reach {
  private static final Set<String> ON_MEMBERS = Set.of("invoke", "view", "get", "set", "adapt");

  /** The built-ins that do no more than the public methods of an object could. */
  private static final Set<String> ON_OBJECTS =
      Set.of("asHinted", "read", "write", "iterator", "next", "close", "watch", "poll", "outcome");

  private static final Set<String> HARMLESS =
      Set.of("identity", "asObject", "members", "signatures", "tabulate", "newQueue", "allocate");

  private static final Set<String> OF_ANY_OBJECT = Set.of("toString", "equals", "hashCode");

  /** A client can send a Path, so holding one must not open the file system. */
  private static final List<Class<?>> CLOSED_TYPES =
      List.of(
          Class.class,
          ClassLoader.class,
          Module.class,
          ModuleLayer.class,
          Package.class,
          ProtectionDomain.class,
          ResourceBundle.class,
          Runtime.class,
          ServiceLoader.class,
          StackWalker.class,
          Thread.class,
          ThreadGroup.class,
          Path.class,
          FileSystem.class,
          TVMValue.class);

  private static final Set<String> CLOSED_PACKAGES =
      Set.of(
          "java.lang.reflect",
          "java.lang.invoke",
          "java.lang.constant",
          "java.lang.instrument",
          "java.lang.foreign",
          "sun.misc");

  private static final PerClass<Boolean> IS_CLOSED =
      new PerClass<>() {
        @Override
        public Boolean compute(Class<?> type) {
          return Callbacks.supertypes(type).stream()
              .anyMatch(
                  each ->
                      CLOSED_TYPES.contains(each)
                          || each != Proxy.class
                              && CLOSED_PACKAGES.contains(each.getPackageName()));
        }
      };

  /** The names of the members that belong to the class, and not to what was offered. */
  private static final PerClass<Set<String>> STATIC_NAMES =
      new PerClass<>() {
        @Override
        public Set<String> compute(Class<?> type) {
          return Callbacks.supertypes(type).stream()
              .<Member>flatMap(
                  each -> Stream.concat(Stream.of(each.getMethods()), Stream.of(each.getFields())))
              .filter(member -> Modifier.isStatic(member.getModifiers()))
              .map(Member::getName)
              .collect(Collectors.toSet());
        }
      };

  private Reach() {}

  /** Throws SecurityException if the built-in would reach past what was offered. */
  static void check(String builtin, TVMValue[] args) {
    if (HARMLESS.contains(builtin)) {
      return;
    } else if (ON_OBJECTS.contains(builtin)) {
      Object object = API.plain(args[1]);
      if (object != null && IS_CLOSED.get(object.getClass())) {
        throw refusal("using a " + object.getClass().getName());
      }
      return;
    } else if (!ON_MEMBERS.contains(builtin)) {
      throw refusal("loading and implementing classes");
    }
    if (!(API.plain(args[1]) instanceof Original original)) {
      throw refusal("calling Java's methods on a value from Python");
    }
    Class<?> type = original.object.getClass();
    String member = API.plain(args[2]) instanceof String name ? name : "";
    boolean isClosed =
        IS_CLOSED.get(type) || STATIC_NAMES.get(type).contains(member) || member.equals("getClass");
    if (isClosed && !OF_ANY_OBJECT.contains(member)
        || builtin.equals("adapt") && args[3].asBoolean()) {
      throw refusal(type.getName() + "." + member);
    } else if (builtin.equals("set") && !type.isArray()) {
      throw refusal("setting a field");
    }
  }

  private static SecurityException refusal(String what) {
    return new SecurityException(
        what
            + " is not among what this gateway offers; have the service register a function for"
            + " it, or call allowClasses()");
  }
}
