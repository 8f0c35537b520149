package org.packcall.jackson;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.packcall.internal.convert.Mapper;

/** Lets the application's {@link ObjectMapper} convert its own classes, and JSON trees. */
public final class JacksonMapping {
  private JacksonMapping() {}

  /**
   * Uses the mapper for every interpreter of this JVM. A {@link JsonNode}, and a record with a
   * Jackson annotation, then always cross by value; any other class of the application's, when a
   * hint or a type asks. Call it before they first cross.
   *
   * @param mapper whose present settings are copied
   */
  public static void install(ObjectMapper mapper) {
    Mapper.install(new JacksonMapper(mapper));
  }

  /** Goes back to packcall's own rules. */
  public static void uninstall() {
    Mapper.install(null);
  }
}
