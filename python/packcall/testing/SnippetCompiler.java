package org.packcall.testing;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.tools.DiagnosticListener;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;

/**
 * Compiles one source text in memory, and loads its classes. It is in Java because the compiler's
 * API and class loading need subclasses, which JPype cannot make.
 */
public final class SnippetCompiler extends ClassLoader {
  private final Map<String, ByteArrayOutputStream> classes = new HashMap<>();

  /** Makes a loader for one snippet, which sees the classes of {@code parent}. */
  public SnippetCompiler(ClassLoader parent) {
    super(parent);
    setDefaultAssertionStatus(true);
  }

  /** Returns whether {@code text} compiled. Stack traces name it {@code fileName}. */
  public boolean compile(
      JavaCompiler javac,
      JavaFileManager files,
      DiagnosticListener<JavaFileObject> diagnostics,
      String fileName,
      String text)
      throws URISyntaxException {
    var source = new Source(new URI("string", null, "/" + fileName, null), text);
    var options = List.of("-g", "-parameters", "-proc:none", "-implicit:none");
    return javac
        .getTask(null, new Output(files), diagnostics, options, null, List.of(source))
        .call();
  }

  /** A snippet's own class comes before one of the same name on the class path. */
  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    ByteArrayOutputStream code = classes.get(name);
    if (code == null) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : defineClass(name, code.toByteArray(), 0, code.size());
    }
  }

  private static final class Source extends SimpleJavaFileObject {
    private final String text;

    Source(URI name, String text) {
      super(name, Kind.SOURCE);
      this.text = text;
    }

    @Override
    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
      return text;
    }

    @Override
    public boolean isNameCompatible(String simpleName, Kind kind) {
      return !simpleName.endsWith("-info"); // so any number of classes may be public
    }
  }

  private final class Output extends ForwardingJavaFileManager<JavaFileManager> {
    Output(JavaFileManager files) {
      super(files);
    }

    @Override
    public JavaFileObject getJavaFileForOutput(
        Location location, String className, JavaFileObject.Kind kind, FileObject sibling) {
      return new SimpleJavaFileObject(URI.create("memory:/class"), kind) {
        @Override
        public OutputStream openOutputStream() {
          return classes.computeIfAbsent(className, name -> new ByteArrayOutputStream());
        }
      };
    }
  }
}
