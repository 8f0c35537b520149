package org.packcall.internal.core;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.convert.Loan;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Reads a call from Python and runs the Java code that it names. */
final class Upcalls {
  /** Before a built-in's name, it asks for a scope that {@link Scope#isPlain}. */
  private static final String PLAIN = "+";

  private Upcalls() {}

  static Object run(Message message, Peer peer) throws Exception {
    int count = message.buffer.getInt(Wire.POSITIONAL);
    int keywords = message.buffer.getChar(Wire.KEYWORDS);
    long target = message.buffer.getLong(Wire.TARGET);
    if (message.kind() != Wire.CALL || count < 0 || count > message.limit - message.position) {
      throw Wire.malformed("bad header");
    }
    if (target == 0 && count == 0) {
      throw Wire.malformed("no built-in is named");
    }
    Function.Callback callback = target == 0 ? null : callback(peer.exports.find(target));
    boolean withOriginals = Callbacks.takesOriginals(callback);
    String builtin = null;
    TVMValue[] args = new TVMValue[count];
    List<Loan> loans;
    Map<String, TVMValue> named;
    try {
      for (int i = 0; i < count; i++) {
        try {
          args[i] = message.reader.readArgument(withOriginals);
        } catch (Mismatch mismatch) {
          throw mismatch.in("argument " + (i + 1));
        }
        if (i == 0 && target == 0) {
          builtin = args[0].asString();
          if (builtin.startsWith(PLAIN)) {
            builtin = builtin.substring(PLAIN.length());
            message.scope = message.scope.plain();
          }
          withOriginals = JavaBuiltins.takesOriginals(builtin);
        }
      }
      named = keywords == 0 ? null : readKeywords(message, keywords);
    } finally {
      loans = message.reader.takeLoans();
    }
    try {
      if (target == 0) {
        return peer.callBuiltin(builtin, args, message.scope);
      }
      return named == null ? callback.invoke(args) : callback.invokeWithKeywords(args, named);
    } finally {
      for (int i = 0; loans != null && i < loans.size(); i++) {
        loans.get(i).settle(message.scope);
      }
    }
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
        keywords.put(name, message.reader.readArgument(false));
      } catch (Mismatch mismatch) {
        throw mismatch.in("argument '" + name + "'");
      }
    }
    return keywords;
  }
}
