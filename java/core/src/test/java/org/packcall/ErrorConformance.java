package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Exceptions in both directions. */
class ErrorConformance {
  private final Python py = Hosts.python();

  @Test
  void aPythonExceptionKeepsItsTypeMessageFramesAndCause() {
    py.exec(
        "class MyError(Exception): pass\n"
            + "def inner(): raise MyError('x') from KeyError('y')\n"
            + "def outer(): inner()");
    PythonException error = fails(PythonException.class, py.function("__main__", "outer")::call);
    assertEquals("MyError", error.pythonType());
    assertEquals("MyError: x", error.getMessage());
    assertEquals("KeyError", ((PythonException) error.getCause()).pythonType());
    assertEquals("inner", error.getStackTrace()[0].getMethodName());
    assertEquals(2, error.getStackTrace()[0].getLineNumber());
    assertEquals("outer", error.getStackTrace()[1].getMethodName());
    assertTrue(Arrays.toString(error.getStackTrace()).contains("ErrorConformance"));
    assertTrue(
        error.pythonTraceback().endsWith("line 2, in inner\nMyError: x\n"),
        error.pythonTraceback());
    assertEquals(List.of("x"), error.pythonException().orElseThrow().get("args").asList());
  }

  @Test
  void repeatedFailuresEachHaveTheirOwnFrames() {
    py.exec("def either(n):\n  if n: raise KeyError(n)\n  raise ValueError(n)");
    Function either = py.function("__main__", "either");
    for (int i = 0; i < 8; i++) {
      int kind = i % 2;
      int line = new Throwable().getStackTrace()[0].getLineNumber();
      try {
        if (i < 4) {
          either.call(kind);
        } else {
          either.call(kind);
        }
        throw new AssertionError("it did not fail");
      } catch (PythonException error) {
        assertEquals(3 - kind, error.getStackTrace()[0].getLineNumber());
        assertEquals(line + (i < 4 ? 3 : 5), ownFrame(error).getLineNumber());
      }
    }
  }

  private static StackTraceElement ownFrame(Throwable thrown) {
    return Arrays.stream(thrown.getStackTrace())
        .filter(frame -> frame.getClassName().endsWith("ErrorConformance"))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void aChainFollowsPythonsRulesAndIsBounded() {
    py.exec(
        """
        def chained(depth, hide):
            try:
                if depth: chained(depth - 1, hide)
                else: raise KeyError('root')
            except Exception:
                if hide: raise ValueError(depth) from None
                raise ValueError(depth)
        """);
    Function chained = py.function("__main__", "chained");
    assertEquals(List.of("ValueError: 1"), chain(() -> chained.call(1, true)));
    assertEquals(
        List.of("ValueError: 1", "ValueError: 0", "KeyError: 'root'"),
        chain(() -> chained.call(1, false)));
    assertEquals(32, chain(() -> chained.call(100, false)).size());
  }

  private static List<String> chain(Executable action) {
    List<String> messages = new ArrayList<>();
    for (Throwable link = fails(PythonException.class, action);
        link != null;
        link = link.getCause()) {
      messages.add(link.getMessage());
    }
    return messages;
  }

  @Test
  void awkwardExceptionsStillArrive() {
    py.exec("class Mute(Exception):\n  def __str__(self): raise ValueError");
    assertEquals("Mute", fails(PythonException.class, () -> py.exec("raise Mute()")).pythonType());
    assertEquals(
        "SystemExit: 3",
        fails(PythonException.class, () -> py.exec("import sys; sys.exit(3)")).getMessage());
    assertEquals("SyntaxError", fails(PythonException.class, () -> py.exec("def")).pythonType());
    fails(
        PythonException.class,
        () -> py.exec("e = OSError('loop'); e.__cause__ = e; raise e"),
        "loop");
    assertEquals(2, py.eval("1 + 1").asLong());
  }

  @Test
  void aJavaExceptionComesBackAsTheSameObjectWithThePythonFrames() {
    py.exec("def relay(f): return f()");
    IOException[] thrown = new IOException[1];
    Function.Callback throwing =
        a -> {
          throw thrown[0] = new IOException("disk");
        };
    IOException caught =
        fails(IOException.class, () -> py.function("__main__", "relay").call(throwing));
    assertSame(thrown[0], caught);
    assertTrue(Arrays.toString(caught.getStackTrace()).contains("<python>.relay"));
  }

  @Test
  void pythonCatchesAndWrapsAJavaException() {
    py.exec(
        "def wrap(f):\n"
            + "  try: f()\n"
            + "  except Exception as e: raise ValueError(f'{type(e).__name__} {e}') from e");
    IllegalStateException own = new IllegalStateException("mine");
    Function.Callback throwing =
        a -> {
          throw own;
        };
    String seenAs = Hosts.isApart() ? "JavaError java" : "java.lang.IllegalStateException java";
    assertSame(
        own,
        fails(
                PythonException.class,
                () -> py.function("__main__", "wrap").call(throwing),
                seenAs,
                "mine")
            .getCause());
  }

  @Test
  void aPythonExceptionComesBackAsTheSameObjectOnBothSides() {
    py.exec(
        "error = KeyError('k')\n"
            + "def raises(): raise error\n"
            + "def catches(f):\n"
            + "  try: f()\n"
            + "  except KeyError as e: return e is error");
    Function raises = py.function("__main__", "raises");
    PythonException[] seen = new PythonException[1];
    Function.Callback passesOn =
        a -> {
          throw seen[0] = fails(PythonException.class, raises::call);
        };
    assertTrue(py.function("__main__", "catches").call(passesOn).asBoolean());
    PythonException outer =
        fails(PythonException.class, () -> lambda("lambda f: f()").call(passesOn));
    assertSame(seen[0], outer);
  }

  @Test
  void anArgumentThatCannotCrossIsNamedAndTheNextCallWorks() {
    Function count = lambda("lambda *a: len(a)");
    List<Object> loop = new ArrayList<>();
    loop.add(loop);
    fails(
        IllegalArgumentException.class,
        () -> count.call(1, loop),
        "argument 2",
        "ArrayList",
        "itself");
    fails(
        PythonException.class,
        () -> count.call(1, Map.of(1L, 0, true, 0)),
        "argument 2",
        "equal in Python");
    assertEquals(1, count.call(1).asLong());
  }
}
