package org.packcall;

import java.util.List;
import org.packcall.internal.convert.RecordShape;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;

/**
 * A handle to a Python object: a typed object, one of TVM's, or any other. It crosses back as that
 * very object. {@link #equals} goes by type and fields, and {@link #sameAs} by identity.
 */
public final class ObjectRef extends TVMValue {
  private static final ObjectRef NULL = new ObjectRef();

  final String typeName;
  private final boolean callable;

  private ObjectRef() {
    super(null);
    typeName = "None";
    callable = false;
  }

  ObjectRef(Scope scope, Counted target, String typeName, boolean callable, boolean owned) {
    super(null);
    this.typeName = typeName;
    this.callable = callable;
    claim = new Claim(this, scope, target, owned, "the object of type", typeName);
  }

  @Override
  ObjectRef withTarget(Counted target, boolean owned) {
    return new ObjectRef(claim.scope, target, typeName, callable, owned);
  }

  @Override
  ObjectRef duplicate(boolean owned) {
    return (ObjectRef) super.duplicate(owned);
  }

  /** {@return the reference to nothing, which crosses as None} */
  public static ObjectRef nullRef() {
    return NULL;
  }

  /**
   * Makes a Python object in the default interpreter, as {@link Python#object} does.
   *
   * @param value such as a record with a {@link TypeKey}
   * @return an owned handle
   */
  public static ObjectRef of(Object value) {
    return DefaultPython.current().object(value);
  }

  /**
   * Reads a typed object into the default interpreter.
   *
   * @param json what {@link #toJson} wrote, in either language
   * @return an owned handle
   */
  public static ObjectRef fromJson(String json) {
    return DefaultPython.current().objectFromJson(json);
  }

  private Scope scope() {
    if (this == NULL) {
      throw new IllegalStateException("this ObjectRef is null; check isNull() first");
    }
    claim.check();
    return claim.scope;
  }

  /** {@return the key of the object's own type; for an untyped object, its class's name} */
  public String typeKey() {
    return (String) scope().builtin("type_keys", this).asList().get(0);
  }

  /** {@return the names of the fields; for an untyped object, of its public attributes} */
  public List<String> fields() {
    return List.of(scope().builtin("fields", this).as(String[].class));
  }

  /**
   * Reads a field or an attribute.
   *
   * @param name its name in Python
   * @return its value, which is owned
   */
  public TVMValue get(String name) {
    return scope().timed("get_member", this, name);
  }

  /**
   * Assigns to an attribute.
   *
   * @param name its name in Python
   * @param value any value of the conversion table
   */
  public void set(String name, Object value) {
    scope().timed("set_attribute", this, name, value);
  }

  /**
   * Calls a method.
   *
   * @param method its name in Python
   * @param args values of the conversion table
   * @return the result, which is owned
   */
  public TVMValue call(String method, Object... args) {
    Call call = Call.forUser(scope(), "call_method", scope().timeoutNanos, this, method);
    call.counted = true;
    return call.hideArguments().putAll(args == null ? new Object[1] : args).finishValue();
  }

  /**
   * Finds a method, for keywords, deadlines, streams or many calls.
   *
   * @param method its name in Python
   * @return a function that needs no release
   */
  public Function getFunction(String method) {
    scope();
    return Python.functionIn(this, method);
  }

  /**
   * Tests the object's type.
   *
   * @param typeKey a type key
   * @return whether the object is of that type or of a subtype
   */
  public boolean isInstance(String typeKey) {
    return this != NULL && scope().builtin("check_cast", this, typeKey).isNull();
  }

  /**
   * Sees the object as an ancestor type. It keeps its own type.
   *
   * @param typeKey the ancestor's key
   * @return this
   * @throws ClassCastException naming both types, if that is no ancestor
   */
  public ObjectRef upcast(String typeKey) {
    return downcast(typeKey);
  }

  /**
   * Checks the object's type. The null reference passes any cast.
   *
   * @param typeKey the key of the type expected
   * @return this
   * @throws ClassCastException naming both types, if the object is of another
   */
  public ObjectRef downcast(String typeKey) {
    TVMValue problem = this == NULL ? this : scope().builtin("check_cast", this, typeKey);
    if (!problem.isNull()) {
      throw new ClassCastException(problem.asString());
    }
    return this;
  }

  /**
   * Checks the object's type, and copies its fields to a record.
   *
   * @param <T> the record
   * @param type its class, which has a {@link TypeKey}
   * @return the record; null for the null reference
   * @throws ClassCastException naming both types, if the object is of another
   */
  public <T extends Record> T downcast(Class<T> type) {
    return downcast(RecordShape.typeKey(type)).as(type);
  }

  /**
   * Compares identities.
   *
   * @param other another reference
   * @return whether both refer to one object
   */
  public boolean sameAs(ObjectRef other) {
    return this == other || (isNear(other) && scope().builtin("same", this, other).asBoolean());
  }

  /** Whether one interpreter can be given both. */
  private boolean isNear(ObjectRef other) {
    if (this == NULL || other == NULL || other == null) {
      return false;
    }
    return claim.target instanceof Remote mine && other.claim.target instanceof Remote theirs
        ? mine.peer == theirs.peer
        : claim.scope.transport == other.claim.scope.transport;
  }

  /** {@return another owned handle to the same object, which is released separately} */
  public ObjectRef copy() {
    return this == NULL ? this : duplicate(true);
  }

  /** {@return a typed object, or one of TVM's, as text} */
  public String toJson() {
    return scope().builtin("to_json", this).asString();
  }

  @Override
  public Function asFunction() {
    return callable ? Function.viewOf(this, typeName) : super.asFunction();
  }

  @Override
  public boolean equals(Object other) {
    if (!(other instanceof ObjectRef that) || this == NULL || that == NULL || this == that) {
      return this == other;
    }
    try {
      // In two processes, only objects that have a written form can be compared.
      return isNear(that)
          ? scope().builtin("equal", this, that).asBoolean()
          : toJson().equals(that.toJson());
    } catch (PythonException incomparable) {
      return false;
    }
  }

  @Override
  public int hashCode() {
    return this == NULL ? 0 : Long.hashCode(scope().builtin("hash", this).asLong());
  }

  @Override
  public String toString() {
    try {
      return this == NULL ? "null" : scope().builtin("show", this).asString();
    } catch (IllegalStateException | PackedException unavailable) {
      return "ObjectRef(" + typeName + (claim.released ? ", released)" : ")");
    }
  }
}
