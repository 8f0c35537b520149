/** Java and Python call each other's functions as their own. */
module org.packcall {
  requires static jdk.jfr;
  requires jdk.unsupported; // before Java 22, to find that two buffers overlap

  exports org.packcall;
}
