module shop {
  requires org.packcall;
  requires jdk.jfr;

  opens shop to
      org.packcall;
}
