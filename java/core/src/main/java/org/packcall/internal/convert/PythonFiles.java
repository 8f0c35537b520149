package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;
import org.packcall.ObjectRef;
import org.packcall.PackedException;
import org.packcall.TVMValue;
import org.packcall.internal.wire.Mismatch;

/**
 * To an InputStream or an OutputStream, from a binary file of Python's. Closing closes the file.
 */
record PythonFiles(Class<?> type, Coercion instance) implements Coercion {
  private static final int CHUNK_BYTES = 1 << 20;

  @Override
  public Object convert(Object plain) {
    if (plain instanceof byte[] bytes && type == InputStream.class) {
      return new ByteArrayInputStream(bytes);
    }
    if (!(plain instanceof ObjectRef file)) {
      return instance.convert(plain);
    }
    String refusal =
        (String)
            API.plain(API.claim(file).scope.timed("check_file", file, type == InputStream.class));
    if (refusal != null) {
      throw new Mismatch(refusal);
    }
    return type == InputStream.class
        ? new BufferedInputStream(new Input(file), 64 << 10)
        : new Output(file);
  }

  @Override
  public boolean keepsHandle() {
    return true;
  }

  private static TVMValue call(ObjectRef file, String method, Object... args) throws IOException {
    try {
      return file.call(method, args);
    } catch (PackedException | IllegalStateException failure) {
      throw new IOException(failure.getMessage(), failure);
    }
  }

  private static void close(ObjectRef file) throws IOException {
    try (file) {
      if (!API.claim(file).released) {
        call(file, "close").release();
      }
    }
  }

  /** Only ever read through its buffer. */
  private static final class Input extends InputStream {
    private final ObjectRef file;

    Input(ObjectRef file) {
      this.file = file;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (!(API.plain(call(file, "read", Math.min(length, CHUNK_BYTES))) instanceof byte[] bytes)
          || bytes.length > length) {
        throw new IOException(
            "the Python file's read(n) must give up to n bytes; open it with 'rb', and blocking");
      }
      System.arraycopy(bytes, 0, target, offset, bytes.length);
      return bytes.length == 0 && length > 0 ? -1 : bytes.length;
    }

    @Override
    public void close() throws IOException {
      PythonFiles.close(file);
    }
  }

  /** It has no buffer, which a caller who never flushes would lose. */
  private static final class Output extends OutputStream {
    private final ObjectRef file;

    Output(ObjectRef file) {
      this.file = file;
    }

    @Override
    public void write(int one) throws IOException {
      write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      for (int done = 0; done < length; ) {
        int count = Math.min(length - done, CHUNK_BYTES);
        Object taken =
            API.plain(
                call(
                    file,
                    "write",
                    (Object) Arrays.copyOfRange(bytes, offset + done, offset + done + count)));
        if (Long.valueOf(0).equals(taken)) {
          throw new IOException("the Python file took no bytes");
        }
        done += taken instanceof Long part ? part.intValue() : count; // a raw file may take a part
      }
    }

    @Override
    public void flush() throws IOException {
      call(file, "flush").release();
    }

    @Override
    public void close() throws IOException {
      PythonFiles.close(file);
    }
  }
}
