package org.packcall.internal.core;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.packcall.PackedException;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Wire;

/** Decodes the messages on stdin for so many seconds. Each must be read, or clearly refused. */
final class FuzzJava extends Peer {
  // A handle in a set asks Python for its hash, and these handles name nothing there.
  private static final Transport UNANSWERED =
      new Transport() {
        @Override
        public void exchange(Call call) {
          throw Wire.malformed("stale handle");
        }

        @Override
        public void close(Scope scope) {}
      };
  private static final Scope SCOPE = new OneInterpreter(UNANSWERED).root;

  private FuzzJava() {
    super(Pressure.LOCAL);
  }

  public static void main(String[] args) throws IOException {
    DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
    long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
    Message message = new Message(ByteBuffer.allocateDirect(1 << 20));
    message.scope = SCOPE;
    FuzzJava peer = new FuzzJava();
    long count = 0;
    long accepted = 0;
    for (; count < 1000 || System.nanoTime() < end; count++) {
      byte[] bytes = in.readNBytes(in.readInt());
      message.buffer.put(0, bytes);
      try {
        peer.open(message, bytes.length);
        message.reader.readValue(false).release();
        message.reader.readValue(false).release();
        accepted++;
      } catch (PackedException | IllegalArgumentException refused) {
        // The right answer to most of them.
      } catch (RuntimeException | Error failure) {
        throw new AssertionError(HexFormat.of().formatHex(bytes), failure);
      } finally {
        message.clear();
      }
    }
    System.out.println(count + " messages, " + accepted + " accepted");
    System.exit(accepted > 0 && accepted < count ? 0 : 1);
  }

  @Override
  public void queueRelease(long id, int timesSentHome) {}

  @Override
  public Storage borrow(Remote keeper, String file, long address, TensorInfo info) {
    return new Storage.OnDevice(keeper); // described, and never read
  }

  @Override
  public Scope callbackScope() {
    return SCOPE;
  }

  @Override
  public Remote resolve(Counted handle) {
    throw new AssertionError("nothing is sent");
  }

  @Override
  public Placement place(Storage memory, TensorInfo info, Message message) {
    throw new AssertionError("nothing is sent");
  }
}
