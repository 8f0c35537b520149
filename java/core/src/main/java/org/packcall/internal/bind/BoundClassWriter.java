package org.packcall.internal.bind;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes the class file of a {@link BoundClass} (JVM specification, chapter 4). No method branches,
 * so none needs a stack map. The jar has no dependencies, and Java 17 no class-file API.
 */
final class BoundClassWriter {
  private static final int JAVA_17 = 61;
  private static final int PUBLIC_FINAL = Modifier.PUBLIC | Modifier.FINAL;
  private static final int SUPER_SYNTHETIC = 0x1020;

  // Tags of constants.
  private static final int UTF8 = 1;
  private static final int CLASS = 7;
  private static final int FIELD = 9;
  private static final int METHOD = 10;
  private static final int NAME_AND_TYPE = 12;

  // Instructions. Loads and returns come in the order int, long, float, double, reference.
  private static final int SIPUSH = 0x11;
  private static final int ILOAD = 0x15;
  private static final int AALOAD = 0x32;
  private static final int IRETURN = 0xac;
  private static final int RETURN = 0xb1;
  private static final int GETFIELD = 0xb4;
  private static final int PUTFIELD = 0xb5;
  private static final int INVOKEVIRTUAL = 0xb6;
  private static final int INVOKESPECIAL = 0xb7;
  private static final int CHECKCAST = 0xc0;

  private static final List<String> FIELDS = List.of("handles", "targets", "source");
  static final List<Class<?>> FIELD_TYPES =
      List.of(MethodHandle[].class, Object[].class, Object.class);

  private final String name;
  private final Class<?> implemented;
  private final Bytes constants = new Bytes();
  private final Map<String, Integer> constantIndex = new HashMap<>();

  BoundClassWriter(String name, Class<?> implemented) {
    this.name = name;
    this.implemented = implemented;
  }

  byte[] write(List<Method> methods, List<Constructor<?>> inherited) {
    Bytes body = new Bytes().u2(PUBLIC_FINAL | SUPER_SYNTHETIC).u2(type(name));
    if (implemented.isInterface()) {
      body.u2(type(Object.class.getName())).u2(1).u2(type(implemented.getName()));
    } else {
      body.u2(type(implemented.getName())).u2(0);
    }
    body.u2(FIELDS.size());
    for (int i = 0; i < FIELDS.size(); i++) {
      body.u2(PUBLIC_FINAL)
          .u2(text(FIELDS.get(i)))
          .u2(text(FIELD_TYPES.get(i).descriptorString()))
          .u2(0);
    }
    body.u2(methods.size() + inherited.size());
    inherited.forEach(each -> body.add(constructor(each)));
    for (int i = 0; i < methods.size(); i++) {
      body.add(forwarder(methods.get(i), i));
    }
    body.u2(0);
    Bytes header = new Bytes().u4(0xcafebabe).u2(0).u2(JAVA_17).u2(constantIndex.size() + 1);
    return header.add(constants).add(body).toByteArray();
  }

  /** The fields are set first, as the superclass's constructor may call a method. */
  private Bytes constructor(Constructor<?> inherited) {
    Bytes code = new Bytes();
    for (int i = 0; i < FIELDS.size(); i++) {
      loadThis(code).u1(ILOAD + kind(Object.class)).u1(i + 1).u1(PUTFIELD).u2(field(i));
    }
    int slot = load(loadThis(code), FIELDS.size() + 1, inherited.getParameterTypes());
    MethodType type = MethodType.methodType(void.class, inherited.getParameterTypes());
    code.u1(INVOKESPECIAL)
        .u2(member(METHOD, inherited.getName(), "<init>", type.descriptorString()));
    return method("<init>", type.insertParameterTypes(0, FIELD_TYPES), slot, code.u1(RETURN));
  }

  private Bytes forwarder(Method method, int index) {
    Bytes code = new Bytes();
    for (int array = 0; array < 2; array++) {
      loadThis(code).u1(GETFIELD).u2(field(array)).u1(SIPUSH).u2(index).u1(AALOAD);
    }
    int slot = load(code, 1, method.getParameterTypes());
    String erased = BoundClass.handleType(method).descriptorString();
    code.u1(INVOKEVIRTUAL).u2(member(METHOD, MethodHandle.class.getName(), "invokeExact", erased));
    Class<?> result = method.getReturnType();
    if (!result.isPrimitive()) {
      code.u1(CHECKCAST).u2(type(result.getName()));
    }
    code.u1(result == void.class ? RETURN : IRETURN + kind(result));
    return method(
        method.getName(), MethodType.methodType(result, method.getParameterTypes()), slot, code);
  }

  private Bytes method(String method, MethodType type, int locals, Bytes code) {
    Bytes attribute = new Bytes().u2(locals + 3).u2(locals).u4(code.size()).add(code).u2(0).u2(0);
    Bytes head = new Bytes().u2(Modifier.PUBLIC).u2(text(method)).u2(text(type.descriptorString()));
    return head.u2(1).u2(text("Code")).u4(attribute.size()).add(attribute);
  }

  /** Returns the slot after the last. */
  private static int load(Bytes code, int first, Class<?>[] parameters) {
    int slot = first;
    for (Class<?> parameter : parameters) {
      code.u1(ILOAD + kind(parameter)).u1(slot);
      slot += parameter == long.class || parameter == double.class ? 2 : 1;
    }
    return slot;
  }

  private static Bytes loadThis(Bytes code) {
    return code.u1(ILOAD + kind(Object.class)).u1(0);
  }

  private static int kind(Class<?> type) {
    return type.isPrimitive()
        ? List.of(long.class, float.class, double.class).indexOf(type) + 1
        : 4;
  }

  private int field(int index) {
    return member(FIELD, name, FIELDS.get(index), FIELD_TYPES.get(index).descriptorString());
  }

  private int member(int tag, String owner, String member, String descriptor) {
    int signature = constant(new Bytes().u1(NAME_AND_TYPE).u2(text(member)).u2(text(descriptor)));
    return constant(new Bytes().u1(tag).u2(type(owner)).u2(signature));
  }

  private int type(String className) {
    return constant(new Bytes().u1(CLASS).u2(text(className.replace('.', '/'))));
  }

  private int text(String text) {
    Bytes entry = new Bytes().u1(UTF8);
    try {
      new DataOutputStream(entry).writeUTF(text);
    } catch (IOException tooLong) {
      throw new UncheckedIOException(tooLong);
    }
    return constant(entry);
  }

  private int constant(Bytes entry) {
    String key = entry.toString(StandardCharsets.ISO_8859_1);
    if (constantIndex.putIfAbsent(key, constantIndex.size() + 1) == null) {
      constants.add(entry);
    }
    return constantIndex.get(key);
  }

  private static final class Bytes extends ByteArrayOutputStream {
    Bytes u1(int value) {
      write(value);
      return this;
    }

    Bytes u2(int value) {
      return u1(value >> 8).u1(value);
    }

    Bytes u4(int value) {
      return u2(value >> 16).u2(value);
    }

    Bytes add(Bytes other) {
      writeBytes(other.toByteArray());
      return this;
    }
  }
}
