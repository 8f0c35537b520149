package app.base;

public class Base {
  public int tag = 4;

  public Base() {}

  public String fee(long cents) {
    return "cents";
  }

  public long getId() {
    return 9;
  }

  /** Nothing that is exported has its methods. */
  public static class Secret implements java.util.function.DoubleConsumer {
    public Secret() {}

    @Override
    public void accept(double euros) {}

    public void accept(long cents) {}

    public int getPin() {
      return 1;
    }
  }
}
