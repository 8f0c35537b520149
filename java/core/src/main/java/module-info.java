/** Java and Python call each other's functions as their own. */
module org.packcall {
  requires static jdk.jfr;
  requires jdk.unsupported; // before Java 22, to free buffers and find their addresses

  exports org.packcall;
}
