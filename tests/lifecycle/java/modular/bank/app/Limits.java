package app;

interface Limits {
  default String limit(long cents) {
    return "cents";
  }
}
