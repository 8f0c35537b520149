package org.packcall.internal.convert;

import java.io.File;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.packcall.internal.wire.Mismatch;

/** The JDK's classes that stay Java objects, unless a hint or a Java type asks for their value. */
public final class Everyday {
  /**
   * @param plain the class in the table that stands for it
   * @param fromPlain null for a class that is never made
   */
  public record Form(
      Class<?> plain, UnaryOperator<Object> toPlain, UnaryOperator<Object> fromPlain) {}

  private static final Form DATE =
      new Form(
          Instant.class,
          date -> Instant.ofEpochMilli(((java.util.Date) date).getTime()),
          time -> java.util.Date.from((Instant) time));
  private static final Map<Class<?>, Form> FORMS =
      Map.of(
          URI.class, new Form(String.class, Object::toString, text -> URI.create((String) text)),
          java.util.Date.class, DATE,
          ByteBuffer.class,
              new Form(
                  byte[].class, Everyday::remaining, bytes -> ByteBuffer.wrap((byte[]) bytes)));

  /** What each plain class is to a hint; java_hints.py has the same words. */
  private static final Map<Class<?>, String> HINTS =
      Map.of(
          String.class,
          "str",
          byte[].class,
          "bytes",
          Instant.class,
          "datetime",
          LocalDateTime.class,
          "datetime",
          LocalDate.class,
          "date",
          LocalTime.class,
          "time");

  /** Apart, as a runtime need not have the module. */
  private static final class Sql {
    static final Map<Class<?>, Form> FORMS =
        Map.of(
            java.sql.Date.class,
                new Form(
                    LocalDate.class,
                    day -> ((java.sql.Date) day).toLocalDate(),
                    day -> java.sql.Date.valueOf((LocalDate) day)),
            java.sql.Time.class,
                new Form(
                    LocalTime.class,
                    Sql::clock,
                    time ->
                        new java.sql.Time(
                            java.sql.Time.valueOf((LocalTime) time).getTime()
                                + ((LocalTime) time).getNano() / 1_000_000)),
            java.sql.Timestamp.class,
                new Form(
                    LocalDateTime.class,
                    time -> ((java.sql.Timestamp) time).toLocalDateTime(),
                    Sql::stamp));

    private static Object clock(Object value) {
      java.sql.Time time = (java.sql.Time) value;
      return time.toLocalTime().withNano(Math.floorMod(time.getTime(), 1000) * 1_000_000);
    }

    private static Object stamp(Object time) {
      return time instanceof Instant instant
          ? java.sql.Timestamp.from(instant)
          : java.sql.Timestamp.valueOf((LocalDateTime) time);
    }
  }

  private Everyday() {}

  /** Of the class or its nearest superclass; null if there is none. */
  public static Form formOf(Class<?> type) {
    Form form = (type.getName().startsWith("java.sql.") ? Sql.FORMS : FORMS).get(type);
    return form != null || type.getSuperclass() == null ? form : formOf(type.getSuperclass());
  }

  private static Object remaining(Object buffer) {
    byte[] bytes = new byte[((ByteBuffer) buffer).remaining()];
    ((ByteBuffer) buffer).duplicate().get(bytes);
    return bytes;
  }

  /** Null if the type is none of these. {@code instance} takes what is of the class already. */
  static Coercion coercion(Class<?> type, Coercion instance) {
    if (type == InputStream.class || type == OutputStream.class) {
      return new PythonFiles(type, instance);
    }
    Form form =
        type == UUID.class
            ? new Form(String.class, null, text -> UUID.fromString((String) text))
            : type == File.class
                ? new Form(Path.class, null, path -> ((Path) path).toFile())
                : formOf(type);
    if (form == null) {
      return null;
    }
    return given -> {
      Object value = Coercions.asked(given);
      if (value == null || type.isInstance(value)) {
        return value;
      }
      boolean hasZone =
          form.plain == LocalDateTime.class
              && (value instanceof Instant
                  || value instanceof OffsetDateTime
                  || value instanceof ZonedDateTime);
      Object plain = Coercions.of(hasZone ? Instant.class : form.plain).convert(value);
      try {
        return instance.convert(form.fromPlain.apply(plain));
      } catch (IllegalArgumentException refusal) {
        throw new Mismatch(
            "this is no " + type.getSimpleName() + ": " + refusal.getMessage(), refusal);
      }
    };
  }

  /**
   * What a Java object is to a parameter whose hint takes the {@code kinds}: a pair of a kind and a
   * value, or null if it stays an object.
   *
   * @param names the fields that are wanted of a bean; null for all
   * @param enclosing the objects that it was reached through
   */
  public static List<?> asHinted(
      Object object, Collection<?> kinds, Collection<?> names, List<?> enclosing) {
    if (enclosing.stream().anyMatch(each -> each == object)) {
      return List.of(
          "refusal",
          "this "
              + object.getClass().getSimpleName()
              + " refers to itself, so it cannot be copied; leave that field out of the hinted"
              + " class");
    }
    Form form = formOf(object.getClass());
    if (form != null) {
      return kinds.contains(HINTS.get(form.plain))
          ? List.of("value", form.toPlain.apply(object))
          : null;
    } else if (object instanceof Collection<?> items) {
      return kinds.contains("items") ? List.of("value", new ArrayList<>(items)) : null;
    } else if (object instanceof InputStream || object instanceof OutputStream) {
      return kinds.contains("file") ? List.of("file", object instanceof InputStream) : null;
    }
    try {
      Map<?, ?> fields = kinds.contains("fields") ? fieldsOf(object, names) : null;
      return fields == null
          ? null
          : List.of("fields", List.of(RecordShape.typeKey(object.getClass()), fields));
    } catch (Mismatch mismatch) {
      return List.of("refusal", mismatch.in(object.getClass().getSimpleName()).getMessage());
    }
  }

  private static Map<?, ?> fieldsOf(Object bean, Collection<?> names) {
    Predicate<String> isWanted =
        name ->
            names == null || names.contains(name) || names.contains(RecordShape.snakeCase(name));
    if (Mapper.handles(bean.getClass())) {
      Map<?, ?> fields = Mapper.current().toPlain(bean) instanceof Map<?, ?> map ? map : null;
      if (fields != null) {
        fields.keySet().removeIf(name -> !isWanted.test((String) name));
      }
      return fields;
    }
    Shape shape = BeanShape.of(bean.getClass());
    if (shape == null) {
      return null;
    }
    Map<String, Object> fields = new LinkedHashMap<>();
    for (Property property : shape.readable()) {
      try {
        if (isWanted.test(property.name())) {
          fields.put(property.name(), property.of(bean));
        }
      } catch (Mismatch mismatch) {
        throw mismatch.atField(property.name());
      }
    }
    return fields;
  }
}
