package org.packcall.internal.util;

/** How this copy of the library stands among the class loaders. */
public final class Loaders {
  private static final ClassLoader OURS = Loaders.class.getClassLoader();

  /** Whether it came with an application that a server may unload. */
  public static final boolean CAN_UNLOAD = !sees(ClassLoader.getSystemClassLoader(), OURS);

  private Loaders() {}

  /** Whether {@code loader} is {@code ancestor} or lies below it. Null is the boot loader. */
  public static boolean sees(ClassLoader loader, ClassLoader ancestor) {
    while (loader != null && loader != ancestor) {
      loader = loader.getParent();
    }
    return loader == ancestor;
  }

  public static boolean isOfJdk(Class<?> type) {
    return sees(ClassLoader.getPlatformClassLoader(), type.getClassLoader());
  }

  static boolean outlivesOurs(ClassLoader loader) {
    return CAN_UNLOAD
        && loader != OURS
        && (sees(OURS, loader) || sees(ClassLoader.getSystemClassLoader(), loader));
  }
}
