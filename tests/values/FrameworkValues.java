import java.util.Arrays;
import java.util.List;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.Python;
import org.packcall.TypeKey;

/** Prints what Java sees of Torch's tensors and TVM's objects, for test_frameworks.py. */
public class FrameworkValues {
  @TypeKey("relax.attrs.Pool2DAttrs")
  record Pool(List<Integer> poolSize, String layout, boolean ceilMode) {}

  public static void main(String[] args) {
    try (Python py = Python.start()) {
      torch(py);
      tvm(py);
    }
  }

  private static String show(NDArray array) {
    return array.dtype() + " " + Arrays.toString(array.asFloatArray());
  }

  private static void torch(Python py) {
    py.exec(
        """
        import torch
        kept = torch.zeros(2, requires_grad=True)
        def double(x: torch.Tensor): return torch.mul(x, 2)
        """);
    System.out.println(
        "transposed: " + show(py.eval("torch.arange(4.0).view(2, 2).T").asNDArray()));
    py.eval("kept").asNDArray().buffer().putFloat(9);
    System.out.println("shared: " + py.eval("kept.tolist()"));
    NDArray brain = py.eval("torch.tensor([1.5, -2], dtype=torch.bfloat16)").asNDArray();
    String back =
        py.eval("lambda x: str(torch.from_dlpack(x).dtype)").asFunction().call(brain).asString();
    System.out.println("bfloat16: " + show(brain) + " " + back);
    float[] doubled = py.function("__main__", "double").call(new float[] {1, 2}).as(float[].class);
    System.out.println("hinted: " + Arrays.toString(doubled));
  }

  private static void tvm(Python py) {
    py.exec(
        """
        from tvm import relax
        attrs = relax.op.nn.max_pool2d(relax.Var("x"), pool_size=(2, 3)).attrs
        """);
    ObjectRef attrs = py.eval("attrs").asObjectRef();
    System.out.println(attrs.typeKey() + ": " + attrs.downcast(Pool.class));
    boolean equal = attrs.equals(py.objectFromJson(attrs.toJson()));
    System.out.println("attrs: " + attrs.isInstance("ir.Attrs") + ", equal after JSON: " + equal);
  }
}
