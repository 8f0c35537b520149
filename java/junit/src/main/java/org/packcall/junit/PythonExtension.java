package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.fail;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.BeforeTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;
import org.packcall.Python;

/** What {@link WithPython} does. */
final class PythonExtension
    implements BeforeAllCallback,
        AfterAllCallback,
        BeforeEachCallback,
        BeforeTestExecutionCallback,
        AfterEachCallback,
        ParameterResolver {

  /** The Python of a class, which nested classes without an annotation of their own share. */
  private record Session(Python python, String startedBy) {}

  private record RunningTest(List<String> handlesBefore) {}

  private static ExtensionContext.Store store(ExtensionContext context) {
    return context.getStore(ExtensionContext.Namespace.create(PythonExtension.class));
  }

  private static Session session(ExtensionContext context) {
    Session session = store(context).get(Session.class, Session.class);
    return session != null ? session : start(context);
  }

  /** With one instance for all tests, the constructor needs Python before {@code beforeAll}. */
  private static Session start(ExtensionContext context) {
    WithPython options = options(context).orElseThrow();
    Python.Builder builder = Python.builder();
    if (!options.executable().isEmpty()) {
      builder.executable(Path.of(options.executable()));
    }
    for (String folder : options.path()) {
      builder.path(Path.of(folder));
    }
    if (options.workers() != 0) {
      builder.workers(options.workers());
    }
    Python python = builder.start();
    Session session = new Session(python, context.getUniqueId());
    store(context).put(Session.class, session);
    python.makeDefault();
    PythonHalf.everywhere(python, "save");
    return session;
  }

  private static Optional<WithPython> options(ExtensionContext context) {
    return AnnotationSupport.findAnnotation(context.getRequiredTestClass(), WithPython.class);
  }

  private static Session startedHere(ExtensionContext context) {
    Session session = store(context).get(Session.class, Session.class);
    return session != null && session.startedBy.equals(context.getUniqueId()) ? session : null;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    if (options(context).isPresent() && startedHere(context) == null) {
      start(context);
    }
  }

  @Override
  public void afterAll(ExtensionContext context) {
    Session session = startedHere(context);
    if (session != null) {
      try (Python python = session.python) {
        PythonHalf.everywhere(python, "restore");
      }
    }
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IllegalAccessException {
    Python python = session(context).python;
    python.makeDefault();
    PythonHalf.everywhere(python, "save");
    RunningTest test = new RunningTest(python.liveHandleSites());
    store(context).put(RunningTest.class, test);
    Python.traceHandles(!allowsLeaks(context));
    Injection.setFields(python, context.getRequiredTestInstances().getAllInstances(), false);
  }

  /** A {@code BeforeEach} method may be what registers a function. */
  @Override
  public void beforeTestExecution(ExtensionContext context) throws IllegalAccessException {
    Injection.setFields(
        session(context).python, context.getRequiredTestInstances().getAllInstances(), true);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    RunningTest test = store(context).remove(RunningTest.class, RunningTest.class);
    if (test == null) {
      return;
    }
    Python python = session(context).python;
    Python.traceHandles(false);
    PythonHalf.everywhere(python, "restore");
    // A test that ended early had no chance to tidy up.
    if (context.getExecutionException().isEmpty() && !allowsLeaks(context)) {
      List<String> handles = python.liveHandleSites();
      String leaks = PythonHalf.describeLeaks(python, test.handlesBefore, handles);
      if (leaks != null) {
        fail(leaks);
      }
    }
  }

  private static boolean allowsLeaks(ExtensionContext context) {
    return AnnotationSupport.isAnnotated(context.getElement(), AllowLeaks.class)
        || context.getParent().map(PythonExtension::allowsLeaks).orElse(false);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return type == Python.class
        || type == Fakes.class
        || Injection.isWanted(parameter.getParameter());
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Session session = session(context);
    Class<?> type = parameter.getParameter().getType();
    if (type == Python.class) {
      return session.python;
    }
    if (type != Fakes.class) {
      return Injection.valueFor(session.python, parameter.getParameter(), type);
    }
    if (store(context).get(RunningTest.class) == null) {
      throw new ParameterResolutionException(
          "Fakes last for one test; take them in a test method or a @BeforeEach method");
    }
    return new Fakes(session.python);
  }
}
