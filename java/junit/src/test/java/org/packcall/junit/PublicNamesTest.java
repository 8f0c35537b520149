package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The twin of tests/test_structure.py, for this jar. */
class PublicNamesTest {
  private static final Path NAMES = Path.of("src/test/public_names.txt");

  /** A removed line breaks users. After adding names, run this with UPDATE_PUBLIC_NAMES=1. */
  @Test
  void publicNamesAreAsListed() throws Exception {
    Set<String> names = new TreeSet<>();
    try (Stream<Path> sources = Files.list(Path.of("src/main/java/org/packcall/junit"))) {
      for (Path source : sources.filter(each -> !each.endsWith("package-info.java")).toList()) {
        String name = source.getFileName().toString().replace(".java", "");
        addNames(Class.forName("org.packcall.junit." + name), names);
      }
    }
    if (System.getenv("UPDATE_PUBLIC_NAMES") != null) {
      Files.write(NAMES, names);
    }
    assertEquals(Files.readAllLines(NAMES), List.copyOf(names));
  }

  private static void addNames(Class<?> type, Set<String> names) {
    if (!Modifier.isPublic(type.getModifiers())) {
      return;
    }
    names.add(type.getName());
    Stream.of(type.getConstructors()).forEach(each -> names.add(each.toGenericString()));
    Stream.of(type.getFields()).forEach(each -> names.add(each.toGenericString()));
    Stream.of(type.getDeclaredMethods())
        .filter(each -> Modifier.isPublic(each.getModifiers()))
        .forEach(each -> names.add(each.toGenericString()));
    Stream.of(type.getDeclaredClasses()).forEach(each -> addNames(each, names));
  }
}
