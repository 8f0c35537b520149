import java.awt.Graphics2D;
import java.awt.Image;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.Python;

/** Prints the five likeliest ImageNet classes of each image: {@code Classify IMAGE...}. */
public final class Classify {
  private static final String MODEL = "timm/resnet18.a1_in1k";
  private static final int SHOWN = 5;

  // How the model's training images were prepared, from its config.json.
  private static final int SIDE = 224;
  private static final double CROP = 0.95;
  private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
  private static final float[] DEVIATION = {0.229f, 0.224f, 0.225f};

  private Classify() {}

  /** Classifies the images that the arguments name. */
  public static void main(String[] args) throws IOException {
    if (args.length == 0) {
      fail("Usage: packcall java Classify.java IMAGE...");
    }
    System.setProperty("java.awt.headless", "true");
    ModelSource source =
        ModelSource.of(MODEL)
            .progress((done, total) -> System.err.printf("Model: %d%%%n", 100 * done / total));
    try (Python py = Python.start();
        Model model = Model.load(py, source)) {
      py.exec("from timm.data import ImageNetInfo");
      List<?> labels = py.eval("ImageNetInfo().label_descriptions()").asList();
      for (String file : args) {
        NDArray image = NDArray.of(pixels(read(Path.of(file))), 1, 3, SIDE, SIDE);
        float[] scores = model.run(Map.of("x", image)).get("output").asFloatArray();
        System.out.println(file);
        printLikeliest(scores, labels);
      }
    }
  }

  private static BufferedImage read(Path file) throws IOException {
    BufferedImage image = Files.isRegularFile(file) ? ImageIO.read(file.toFile()) : null;
    if (image == null) {
      fail(file + " is not a JPEG, PNG, GIF or BMP file");
    }
    return image;
  }

  /** The middle of the image, scaled and normalised, one colour plane after another. */
  private static float[] pixels(BufferedImage image) {
    int crop = Math.max(1, (int) (CROP * Math.min(image.getWidth(), image.getHeight())));
    Image middle =
        image
            .getSubimage((image.getWidth() - crop) / 2, (image.getHeight() - crop) / 2, crop, crop)
            .getScaledInstance(SIDE, SIDE, Image.SCALE_AREA_AVERAGING);
    BufferedImage square = new BufferedImage(SIDE, SIDE, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = square.createGraphics();
    canvas.drawImage(middle, 0, 0, null);
    canvas.dispose();

    int[] rgb = square.getRGB(0, 0, SIDE, SIDE, null, 0, SIDE);
    float[] planes = new float[3 * rgb.length];
    for (int plane = 0; plane < 3; plane++) {
      for (int i = 0; i < rgb.length; i++) {
        float level = (rgb[i] >> (16 - 8 * plane) & 0xff) / 255f;
        planes[plane * rgb.length + i] = (level - MEAN[plane]) / DEVIATION[plane];
      }
    }
    return planes;
  }

  private static void printLikeliest(float[] scores, List<?> labels) {
    double total = IntStream.range(0, scores.length).mapToDouble(i -> Math.exp(scores[i])).sum();
    IntStream.range(0, scores.length)
        .boxed()
        .sorted(Comparator.comparingDouble(i -> -scores[i]))
        .limit(SHOWN)
        .forEach(
            i ->
                System.out.printf(
                    "%5.1f%%  %s%n", 100 * Math.exp(scores[i]) / total, labels.get(i)));
  }

  private static void fail(String message) {
    System.err.println(message);
    System.exit(2);
  }
}
