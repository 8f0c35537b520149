package org.packcall;

import java.util.List;
import org.packcall.internal.tensor.TensorInfo;

/** Where a tensor's memory is: a kind of device, by DLPack's number, and an index. */
public final class Device extends TVMValue {
  private static final int CPU = TensorInfo.CPU;
  private static final List<String> NAMES =
      List.of("", "cpu", "cuda", "cuda_host", "opencl", "", "", "vulkan", "metal", "", "rocm");
  private static final Device MAIN_MEMORY = new Device(CPU, 0);

  /** DLPack's number for the kind of device: 1 for the CPU, 2 for CUDA. */
  public final int deviceType;

  /** The index among devices of that kind. */
  public final int deviceId;

  /**
   * Names a device by number.
   *
   * @param deviceType DLPack's number for its kind
   * @param deviceId its index
   */
  public Device(int deviceType, int deviceId) {
    super(null);
    if (deviceId < 0) {
      throw new IllegalArgumentException("the device index " + deviceId + " is negative");
    }
    this.deviceType = deviceType;
    this.deviceId = deviceId;
  }

  /**
   * Names a device.
   *
   * @param deviceType cpu, cuda, cuda_host, opencl, vulkan, metal or rocm
   * @param deviceId its index
   */
  public Device(String deviceType, int deviceId) {
    this(numberOf(deviceType), deviceId);
  }

  private static int numberOf(String name) {
    if (NAMES.indexOf(name) <= 0) {
      throw new IllegalArgumentException(
          "unknown device '"
              + name
              + "'; use one of "
              + NAMES.stream().filter(n -> !n.isEmpty()).toList());
    }
    return NAMES.indexOf(name);
  }

  private static Device of(int deviceType, int deviceId) {
    return deviceType == CPU && deviceId == 0 ? MAIN_MEMORY : new Device(deviceType, deviceId);
  }

  /** {@return main memory, with index 0} */
  public static Device cpu() {
    return cpu(0);
  }

  /**
   * Names main memory.
   *
   * @param deviceId its index
   * @return the device
   */
  public static Device cpu(int deviceId) {
    return of(CPU, deviceId);
  }

  /** {@return an NVIDIA GPU, with index 0} */
  public static Device cuda() {
    return cuda(0);
  }

  /**
   * Names an NVIDIA GPU.
   *
   * @param deviceId its index
   * @return the device
   */
  public static Device cuda(int deviceId) {
    return of(numberOf("cuda"), deviceId);
  }

  /** {@return an OpenCL device, with index 0} */
  public static Device opencl() {
    return opencl(0);
  }

  /**
   * Names an OpenCL device.
   *
   * @param deviceId its index
   * @return the device
   */
  public static Device opencl(int deviceId) {
    return of(numberOf("opencl"), deviceId);
  }

  /** {@return a Vulkan device, with index 0} */
  public static Device vulkan() {
    return vulkan(0);
  }

  /**
   * Names a Vulkan device.
   *
   * @param deviceId its index
   * @return the device
   */
  public static Device vulkan(int deviceId) {
    return of(numberOf("vulkan"), deviceId);
  }

  /** {@return a Metal device, with index 0} */
  public static Device metal() {
    return metal(0);
  }

  /**
   * Names a Metal device.
   *
   * @param deviceId its index
   * @return the device
   */
  public static Device metal(int deviceId) {
    return of(numberOf("metal"), deviceId);
  }

  /**
   * Asks an open Python, or else a worker of its own, whether it can see this device. Any but the
   * CPU and CUDA needs the extra {@code tvm-runtime} there.
   *
   * @return whether it is there
   */
  public boolean exist() {
    return deviceType == CPU
        || DefaultPython.askAny(scope -> scope.builtin("device_exists", this).asBoolean());
  }

  @Override
  Object plain() {
    return this;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Device that
        && deviceType == that.deviceType
        && deviceId == that.deviceId;
  }

  @Override
  public int hashCode() {
    return 31 * deviceType + deviceId;
  }

  @Override
  public String toString() {
    String name = deviceType > 0 && deviceType < NAMES.size() ? NAMES.get(deviceType) : "";
    return (name.isEmpty() ? "device" + deviceType : name) + "(" + deviceId + ")";
  }
}
