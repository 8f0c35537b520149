package app;

public class Account extends app.base.Base implements Limits {
  public Account() {}

  public String fee(double euros) {
    return "euros";
  }

  public String limit(double euros) {
    return "euros";
  }

  public static Object secret() {
    return new Secret();
  }
}
