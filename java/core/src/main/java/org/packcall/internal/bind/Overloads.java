package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.packcall.TVMValue;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.util.Loaders;

/** A class's constructors, or its methods of one name: each call goes to the one that fits best. */
final class Overloads {
  record Choice(JavaMethod method, Object[] values) {}

  /** The name by which constructors are asked for. */
  static final String CONSTRUCTOR = "<init>";

  private static final int VARARGS = 10_000;
  private static final int UNBOUND = 1_000_000;

  private final String label;

  /** A method comes before those that it is more specific than, and so wins a tie. */
  private final List<JavaMethod> methods;

  Overloads(String label, List<JavaMethod> found) {
    this.label = label;
    methods =
        found.stream()
            .sorted(
                Comparator.comparingLong(
                        (JavaMethod each) -> -found.stream().filter(o -> refines(each, o)).count())
                    .thenComparing(each -> each.method.toString()))
            .toList();
  }

  /** Of the class itself, an instance method takes its receiver first. */
  static Overloads of(Class<?> owner, String name, boolean ofClass) {
    if (name.equals(CONSTRUCTOR)) {
      return constructorsOf(owner);
    }
    Map<List<Class<?>>, Method> bySignature = new LinkedHashMap<>();
    // A class of the JDK's that is closed to us, as List.of's are, is called through its
    // interfaces. An application's closed method counts, or another overload would take its calls.
    for (Class<?> type : Callbacks.supertypes(owner)) {
      for (Method method : type.getMethods()) {
        boolean isStatic = Modifier.isStatic(method.getModifiers());
        if (!method.getName().equals(name)
            || method.isBridge()
            || (ofClass && isStatic && type != owner)) {
          continue;
        }
        List<Class<?>> signature = resolvedParameters(owner, method);
        Method known = bySignature.get(signature);
        if (known == null && !Loaders.isOfJdk(method.getDeclaringClass())
            || (known == null || PublicMembers.find(owner, known) == null)
                && PublicMembers.find(owner, method) != null) {
          bySignature.put(signature, method);
        }
      }
    }
    List<JavaMethod> found =
        bySignature.values().stream()
            .map(it -> JavaMethod.of(owner, it, ofClass && !Modifier.isStatic(it.getModifiers())))
            .toList();
    if (found.isEmpty()) {
      throw new UnfitArguments("there is no public method " + owner.getName() + "." + name, null);
    }
    return new Overloads(owner.getName() + "." + name, found);
  }

  private static Overloads constructorsOf(Class<?> owner) {
    if (Modifier.isAbstract(owner.getModifiers())) {
      throw new UnfitArguments(
          owner.getName() + " is abstract; call a factory method, or use implement", null);
    } else if (owner.getConstructors().length == 0) {
      throw new UnfitArguments(
          owner.getName() + " has no public constructor; call a factory method", null);
    }
    return new Overloads(
        owner.getName(),
        Arrays.stream(owner.getConstructors())
            .map(each -> JavaMethod.of(owner, each, false))
            .toList());
  }

  List<?> signatures() {
    return methods.stream().map(JavaMethod::signature).toList();
  }

  private static boolean refines(JavaMethod narrow, JavaMethod wide) {
    Class<?>[] own = narrow.types;
    Class<?>[] other = wide.types;
    return own.length == other.length
        && IntStream.range(0, own.length).allMatch(i -> other[i].isAssignableFrom(own[i]));
  }

  private static List<Class<?>> resolvedParameters(Class<?> owner, Method method) {
    JavaType type = JavaType.of(owner);
    return Arrays.stream(method.getGenericParameterTypes())
        .<Class<?>>map(parameter -> type.member(parameter).raw())
        .toList();
  }

  /** Throws UnfitArguments if none fits. */
  Choice choose(TVMValue[] args, Fit fit) {
    List<JavaMethod> candidates = new ArrayList<>(methods);
    candidates.removeIf(each -> !each.takes(args.length));
    candidates.sort(Comparator.comparingInt(each -> cost(each, args, fit)));
    IllegalArgumentException firstRefusal = null;
    for (JavaMethod candidate : candidates) {
      try {
        return new Choice(candidate, candidate.convert(args, candidate.gathers(args, fit)));
      } catch (IllegalArgumentException refusal) {
        firstRefusal = firstRefusal == null ? refusal : firstRefusal;
      }
    }
    String problem =
        firstRefusal == null
            ? "no overload of " + label + " takes " + args.length + " argument(s)"
            : methods.size() == 1
                ? firstRefusal.getMessage()
                : "no overload of "
                    + label
                    + " fits; for the nearest, "
                    + firstRefusal.getMessage();
    throw new UnfitArguments(
        methods.stream()
            .map(each -> "\n  " + each)
            .collect(Collectors.joining("", problem + "\nThe candidates are:", "")),
        firstRefusal == null ? null : firstRefusal.getCause());
  }

  private static int cost(JavaMethod candidate, TVMValue[] args, Fit fit) {
    Class<?>[] types = candidate.types;
    int last = types.length - 1;
    boolean gathers = candidate.gathers(args, fit);
    int total = gathers ? VARARGS : candidate.method.isVarArgs() ? 1 : 0;
    total += candidate.isUnbound ? UNBOUND : 0;
    for (int i = 0; i < args.length; i++) {
      total +=
          fit.cost(
              API.plain(args[i]), gathers && i >= last ? types[last].getComponentType() : types[i]);
    }
    return total;
  }
}
