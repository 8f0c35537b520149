package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.util.OwnMethods;
import org.packcall.internal.util.PerClass;

/** Java's half of implementing.py: a class or interface, some of whose methods are Python's. */
public final class Subclass {
  /** How Python says "this". It is weak, as neither collector could free a cycle through both. */
  public record Self(WeakReference<Object> reference) {
    public Object object() {
      return Objects.requireNonNull(reference.get(), "the Java object has been collected");
    }
  }

  private record Generated(List<BoundMethod> methods, Overloads constructors) {}

  private static final String MARK = "$$Python";
  private static final PerClass<Subclass> OF =
      new PerClass<>() {
        @Override
        public Subclass compute(Class<?> type) {
          return new Subclass(type);
        }
      };

  private final Class<?> type;
  private final List<Method> overridable;

  /** By the places in {@link #overridable} of the methods that they override. */
  private final Map<List<Integer>, Generated> generated = new ConcurrentHashMap<>();

  private Subclass(Class<?> type) {
    this.type = type;
    Map<String, Method> nearest = new TreeMap<>();
    List<Method> all = new ArrayList<>();
    Class<?> ancestor = type.isInterface() ? Object.class : type;
    for (; ancestor != null; ancestor = ancestor.getSuperclass()) {
      all.addAll(List.of(ancestor.getDeclaredMethods()));
    }
    all.addAll(List.of(type.getMethods()));
    for (Method method : all) {
      MethodType signature =
          MethodType.methodType(method.getReturnType(), method.getParameterTypes());
      nearest.putIfAbsent(method.getName() + signature.descriptorString(), method);
    }
    overridable = nearest.values().stream().filter(Subclass::canOverride).toList();
  }

  private static boolean canOverride(Method method) {
    int modifiers = method.getModifiers();
    boolean isHook = Modifier.isProtected(modifiers) && method.getDeclaringClass() != Object.class;
    return (Modifier.isPublic(modifiers) || Modifier.isAbstract(modifiers) || isHook)
        && !(Modifier.isStatic(modifiers) || Modifier.isFinal(modifiers) || method.isBridge());
  }

  /** For each method: its name, how many parameters it has, and whether it must be given. */
  public static List<?> describe(Class<?> type) {
    if (Modifier.isFinal(type.getModifiers())
        || type.isSealed()
        || BoundClass.constructorsOf(type).isEmpty()) {
      return null;
    }
    return OF.get(type).overridable.stream()
        .map(
            method ->
                List.of(
                    method.getName(),
                    method.getParameterCount() - (method.isVarArgs() ? 1 : 0),
                    Modifier.isAbstract(method.getModifiers())
                        && BoundMethod.kotlinBodyOf(method) == null,
                    method.isVarArgs()))
        .toList();
  }

  /** {@code functions} has one, or null, for each method that {@link #describe} lists. */
  public static List<?> create(
      Class<?> type, TVMValue source, List<Object> functions, TVMValue[] args) {
    Subclass own = OF.get(type);
    List<Integer> given =
        IntStream.range(0, functions.size()).filter(i -> functions.get(i) != null).boxed().toList();
    Generated generated;
    Overloads.Choice choice;
    try {
      generated = own.generated.computeIfAbsent(given, own::generate);
      choice = generated.constructors.choose(args, Fit.BY_TABLE);
    } catch (IllegalArgumentException refusal) {
      return List.of("TypeError", refusal.getMessage());
    }
    MethodHandle[] handles = new MethodHandle[given.size()];
    Object[] targets = new Object[given.size()];
    for (int i = 0; i < handles.length; i++) {
      Function function = API.holding(functions.get(given.get(i))).asFunction();
      BoundMethod method = generated.methods.get(i);
      targets[i] = method.timed(function);
      handles[i] = method.handleFor(function);
      if (method.javaName.equals("equals") && handles[i].type().parameterCount() == 2) {
        MethodHandle inPython =
            OwnMethods.findStatic(Subclass.class, "sourceOrSelf", Object.class, Object.class);
        handles[i] = MethodHandles.filterArguments(handles[i], 1, inPython);
      }
    }
    Object made = choice.method().invoke(new Object[] {handles, targets, source}, choice.values());
    Self self = new Self(new WeakReference<>(made));
    return List.of("value", List.of(new ValueWriter.AsObject(made), new ValueWriter.Token(self)));
  }

  /** Reached through a handle: {@code equals} compares one Python object with another. */
  static Object sourceOrSelf(Object other) throws ReflectiveOperationException {
    Class<?> type = other == null ? Object.class : other.getClass();
    boolean isOurs = type.isSynthetic() && type.getName().contains(MARK);
    return isOurs ? type.getField("source").get(other) : other;
  }

  private Generated generate(List<Integer> places) {
    List<Method> methods = places.stream().map(overridable::get).toList();
    List<JavaMethod> constructors = new ArrayList<>();
    try {
      Class<?> subclass = BoundClass.define(type, MARK, methods);
      for (Constructor<?> inherited : BoundClass.constructorsOf(type)) {
        Class<?>[] parameters =
            MethodType.methodType(void.class, inherited.getParameterTypes())
                .insertParameterTypes(0, BoundClassWriter.FIELD_TYPES)
                .parameterArray();
        Constructor<?> own = subclass.getConstructor(parameters);
        own.trySetAccessible();
        BoundClass.class.getModule().addReads(subclass.getModule());
        MethodHandle entry =
            MethodHandles.lookup()
                .unreflectConstructor(own)
                .asType(MethodType.genericMethodType(parameters.length)) // or JDK 17 fails next
                .asSpreader(0, Object[].class, BoundClassWriter.FIELD_TYPES.size());
        constructors.add(new JavaMethod(type, inherited, false, entry));
      }
    } catch (ReflectiveOperationException | LinkageError closed) {
      throw BoundClass.cannotImplement(type, closed);
    }
    return new Generated(
        methods.stream().map(method -> new BoundMethod(JavaType.of(type), method)).toList(),
        new Overloads(type.getName(), constructors));
  }
}
