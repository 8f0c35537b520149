package org.packcall.internal.core;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.internal.Access.API;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.TypeKey;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Wire;

/** Java's codec against tests/wire/samples.txt, which Python's must match too. */
class WireSamplesTest {
  @TypeKey("wire.Point")
  record Point(long x, boolean y) {}

  private static final Map<String, String> SAMPLES = new LinkedHashMap<>();
  private static final Map<String, Object> VALUES = new LinkedHashMap<>();

  /** Keeps every tensor where the sample says. */
  private static final class FilePeer extends Peer {
    FilePeer() {
      super(Pressure.LOCAL);
    }

    @Override
    public Scope callbackScope() {
      return Scope.LOCAL;
    }

    @Override
    public Remote resolve(Counted handle) {
      return (Remote) handle;
    }

    @Override
    public Placement place(Storage memory, TensorInfo info, Message message) {
      memory.retain();
      return new Placement(memory, "0/t", 64);
    }

    @Override
    public Storage borrow(Remote keeper, String file, long address, TensorInfo info) {
      assertEquals(
          List.of(1L << 32, "0/t", 64L, 12L), List.of(keeper.id, file, address, info.byteCount()));

      return new Storage.OnDevice(keeper); // described, and never read
    }
  }

  private final Message message = new Message(ByteBuffer.allocateDirect(Wire.FRAME_BYTES));

  @BeforeAll
  static void load() throws IOException {
    Pattern.compile("(?m)^(\\w[\\w ]*): (.*)")
        .matcher(Files.readString(Path.of("../../tests/wire/samples.txt")))
        .results()
        .forEach(line -> SAMPLES.put(line.group(1), line.group(2)));
    Map<String, Object> map = new LinkedHashMap<>();
    map.put("b", null);
    map.put("a", false);
    ByteBuffer zeros =
        ByteBuffer.allocateDirect(12).asReadOnlyBuffer().order(ByteOrder.nativeOrder());
    VALUES.put("none", null);
    VALUES.put("false", false);
    VALUES.put("true", true);
    VALUES.put("int", -2L);
    VALUES.put("least int", Long.MIN_VALUE);
    VALUES.put("float", 1.5);
    VALUES.put("negative zero", -0.0);
    VALUES.put("empty text", "");
    VALUES.put("latin1", "café");
    VALUES.put("utf16", "€😀");
    VALUES.put("utf16 with no padding", List.of("€"));
    VALUES.put("lone surrogate", "\ud800");
    VALUES.put("bytes", new byte[] {0, -1});
    VALUES.put("list", List.of(1L, List.of()));
    VALUES.put("set", Set.of(true));
    VALUES.put("map", map);
    VALUES.put("big int", BigInteger.ONE.shiftLeft(64));
    VALUES.put("decimal", new BigDecimal("1.50"));
    VALUES.put("instant", Instant.parse("1969-12-31T23:59:59.999999Z"));
    VALUES.put("date", LocalDate.of(2000, 2, 29));
    VALUES.put("records", new Point[] {new Point(1, true), new Point(2, false)});
    VALUES.put("tensor", NDArray.wrap(zeros, new TVMType("int16"), 2, 3));
  }

  static Stream<String> names() {
    return SAMPLES.keySet().stream().skip(1);
  }

  private static byte[] parse(String text) {
    String hex =
        Pattern.compile("'(.*?)'")
            .matcher(text)
            .replaceAll(
                quoted ->
                    HexFormat.of().formatHex(quoted.group(1).getBytes(StandardCharsets.US_ASCII)));
    return HexFormat.of().parseHex(hex.replaceAll("[ |]", ""));
  }

  private static byte[] sample(String name) {
    String text = SAMPLES.get(name);
    int trailer = text.contains("|") ? Wire.HEADER_BYTES + parse(text.split("\\|")[0]).length : 0;
    return parse(
        SAMPLES.get("header") + HexFormat.of().toHexDigits(Integer.reverseBytes(trailer)) + text);
  }

  @Test
  void everySampleHasAValue() {
    assertEquals(List.copyOf(VALUES.keySet()), names().toList());
  }

  @ParameterizedTest
  @MethodSource("names")
  void writing(String name) {
    message.start(Wire.RETURN, 0);
    message.writer.write(VALUES.get(name));
    new FilePeer().seal(message, 0, 0);
    byte[] written = new byte[message.position];
    message.buffer.get(0, written);
    assertEquals(HexFormat.of().formatHex(sample(name)), HexFormat.of().formatHex(written));
  }

  @ParameterizedTest
  @MethodSource("names")
  void reading(String name) {
    message.scope = Scope.LOCAL;
    message.putBytes(sample(name));
    new FilePeer().open(message, message.position);
    TVMValue read = message.reader.readValue(false);
    assertEquals(message.limit, message.position);
    Object expected = VALUES.get(name);
    if (expected instanceof NDArray tensor) {
      assertEquals(tensor + " true", read + " " + read.asNDArray().isReadOnly());
    } else {
      Object value = expected instanceof Point[] ? read.as(Point[].class) : API.plain(read);
      assertArrayEquals(new Object[] {expected}, new Object[] {value});
    }
  }
}
