package org.packcall;

/**
 * Says which axes {@code packcall.global_avg_pool2d} and {@code packcall.global_max_pool2d} reduce.
 *
 * @param layout one letter an axis, such as {@code "NHWC"}; H and W are pooled
 */
@TypeKey("packcall.GlobalPool2DAttrs")
public record GlobalPool2DAttrs(String layout) implements Attrs {
  /** The attributes for the layout {@code "NCHW"}. */
  public GlobalPool2DAttrs() {
    this("NCHW");
  }
}
