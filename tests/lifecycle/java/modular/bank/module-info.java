module bank {
  requires org.packcall;

  exports app;
}
