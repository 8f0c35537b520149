/** Java and Python call each other's functions as their own. */
module org.packcall {
  requires static jdk.jfr;

  exports org.packcall;
}
