/** Java and Python call each other's functions as their own. */
@SuppressWarnings("module") // the modules that are exported to are built after this one
module org.packcall {
  requires static transitive java.sql;
  requires static jdk.jfr;
  requires jdk.unsupported; // before Java 22, to free buffers and find their addresses

  exports org.packcall;
  exports org.packcall.internal to
      org.packcall.arrow;
  exports org.packcall.internal.convert to
      org.packcall.jackson;
  exports org.packcall.internal.core to
      org.packcall.arrow;
  exports org.packcall.internal.table to
      org.packcall.arrow;
  exports org.packcall.internal.tensor to
      org.packcall.arrow;
  exports org.packcall.internal.wire to
      org.packcall.arrow,
      org.packcall.jackson;
}
