package org.packcall.internal.core;

import java.util.LinkedHashMap;
import java.util.Map;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Reads a call from Python and runs the Java code that it names. */
final class Upcalls {
  private Upcalls() {}

  static Object run(Message message, Peer peer) throws Exception {
    int count = message.buffer.getInt(Wire.POSITIONAL);
    int keywords = message.buffer.getChar(Wire.KEYWORDS);
    long target = message.buffer.getLong(Wire.TARGET);
    if (message.kind() != Wire.CALL || count < 0 || count > message.limit - message.position) {
      throw Wire.malformed("bad header");
    }
    TVMValue[] args = new TVMValue[count];
    for (int i = 0; i < count; i++) {
      try {
        args[i] = message.reader.readValue(false);
      } catch (Mismatch mismatch) {
        throw mismatch.in("argument " + (i + 1));
      }
    }
    if (target == 0) {
      return peer.callBuiltin(args[0].asString(), args);
    }
    Function.Callback callback = callback(peer.exports.find(target));
    return keywords == 0
        ? callback.invoke(args)
        : callback.invokeWithKeywords(args, readKeywords(message, keywords));
  }

  private static Function.Callback callback(ExportTable.Entry entry) {
    if (entry == null) {
      throw new IllegalStateException("the Java function has been released");
    }
    if (entry.adapted == null) {
      entry.adapted =
          entry.object instanceof Function.Callback own ? own : Callbacks.adapt(entry.object);
    }
    return entry.adapted;
  }

  private static Map<String, TVMValue> readKeywords(Message message, int count) {
    Map<String, TVMValue> keywords = new LinkedHashMap<>();
    for (int i = 0; i < count; i++) {
      String name = message.reader.readValue(false).asString();
      try {
        keywords.put(name, message.reader.readValue(false));
      } catch (Mismatch mismatch) {
        throw mismatch.in("argument '" + name + "'");
      }
    }
    return keywords;
  }
}
