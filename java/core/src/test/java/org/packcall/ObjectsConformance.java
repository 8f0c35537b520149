package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Typed objects, and ObjectRef on those and on any other object. */
class ObjectsConformance {
  @TypeKey("objects.Shape")
  sealed interface Shape {}

  @TypeKey("objects.Circle")
  record Circle(double radius) implements Shape {}

  @TypeKey("objects.Label")
  record Label(String fullText, Priority priority, List<Shape> parts) implements Shape {}

  enum Priority {
    LOW,
    HIGH
  }

  record Counted(long total, @PythonName("doubled") long twice) {}

  record Positive(int value) {
    Positive {
      if (value <= 0) {
        throw new IllegalArgumentException("not positive");
      }
    }
  }

  interface Shapes {
    Shape echo(Shape shape);

    Circle ring();

    Attrs attrs();
  }

  private static final Python py = Hosts.python();
  private static Module module;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "objects_under_test",
            """
            import dataclasses, enum
            import packcall, pydantic

            class Priority(enum.IntEnum):
                LOW = 1
                HIGH = 2

            @packcall.typed_object('objects.Shape')
            class Shape: pass

            @packcall.typed_object('objects.Circle')
            class Circle(Shape):
                radius: float

            @packcall.typed_object('objects.Ring')
            class Ring(Circle):
                hole: float

            @packcall.typed_object('objects.Label')
            class Label(Shape):
                full_text: str
                priority: Priority
                parts: list[Shape]

            @dataclasses.dataclass
            class Plain:
                value: int

            class Checked(pydantic.BaseModel):
                value: int = pydantic.Field(lt=10)

            class Counter:
                def __init__(self, total=0): self.total = total
                def add(self, amount): self.total += amount; return self.total
                @property
                def doubled(self): return self.total * 2

            def echo(value): return value
            def show(value): return repr(value)
            def ring(): return Ring(2.0, 1.0)
            def attrs(): return packcall.GlobalPool2DAttrs('NHWC')
            def plain(_, items: list[Plain]): return repr(items)
            def checked(item: Checked): return item
            """);
  }

  private static TVMValue call(String name, Object... args) {
    return module.getFunction(name).call(args);
  }

  @Test
  void aRecordArrivesAsItsDeclaredClass() {
    Label label = new Label("hi", Priority.HIGH, List.of(new Circle(1)));
    assertEquals(
        "Label(full_text='hi', priority=<Priority.HIGH: 2>, parts=[Circle(radius=1.0)])",
        call("show", label).asString());
    assertEquals(label, module.as(Shapes.class).echo(label));
    assertEquals(label, call("echo", label).as(Shape.class));
    assertEquals(new GlobalPool2DAttrs("NHWC"), module.as(Shapes.class).attrs());
  }

  @Test
  void aSubtypeConvertsToItsParent() {
    assertEquals(new Circle(2), call("ring").as(Circle.class));
    assertEquals(new Circle(2), module.as(Shapes.class).ring());
  }

  @Test
  void aFailedCastNamesBothTypes() {
    try (ObjectRef circle = py.object(new Circle(1))) {
      assertRefused(
          ClassCastException.class,
          () -> circle.downcast("objects.Label"),
          "objects.Circle",
          "objects.Label");
      assertRefused(() -> circle.as(Label.class), "objects.Circle", "objects.Label");
      assertRefused(() -> circle.as(Attrs.class), "objects.Circle", "packcall.Attrs");
    }
    assertRefused(() -> call("ring").as(Label.class), "objects.Ring", "objects.Label");
  }

  @Test
  void objectRefHasEveryOperation() {
    GlobalPool2DAttrs attrs = new GlobalPool2DAttrs("NHWC");
    try (ObjectRef ref = py.object(attrs);
        ObjectRef copy = ref.copy();
        ObjectRef twin = py.objectFromJson(ref.toJson());
        ObjectRef other = py.object(new GlobalPool2DAttrs())) {
      assertEquals("packcall.GlobalPool2DAttrs", ref.typeKey());
      assertEquals(List.of("layout"), ref.fields());
      assertEquals("NHWC", ref.get("layout").asString());
      assertEquals(attrs, ref.upcast("packcall.Attrs").downcast(GlobalPool2DAttrs.class));
      assertEquals("GlobalPool2DAttrs(layout='NHWC')", ref.toString());
      assertTrue(ref.sameAs(copy));
      try (TVMValue returned = call("echo", ref)) {
        assertTrue(ref.sameAs(returned.asObjectRef()));
      }
      assertFalse(ref.sameAs(twin));
      assertEquals(ref, twin);
      assertEquals(ref.hashCode(), twin.hashCode());
      assertNotEquals(ref, other);
      assertRefused(PythonException.class, () -> ref.get("layuot"), "layout");
    }
  }

  @Test
  void theNullReferenceCrossesAsNone() {
    assertEquals("None", call("show", ObjectRef.nullRef()).asString());
    assertTrue(call("echo", ObjectRef.nullRef()).as(ObjectRef.class).isNull());
    assertThrows(IllegalStateException.class, ObjectRef.nullRef()::typeKey);
  }

  @Test
  void poolingTakesTheAttributes() {
    try (NDArray image = NDArray.of(new float[] {1, 2, 3, 4, 5, 6, 7, 8}, 1, 2, 2, 2);
        TVMValue mean =
            py.require("packcall.global_avg_pool2d").call(image, new GlobalPool2DAttrs());
        TVMValue max =
            py.require("packcall.global_max_pool2d").call(image, new GlobalPool2DAttrs("NHWC"))) {
      assertArrayEquals(new float[] {2.5f, 6.5f}, mean.as(float[].class));
      assertArrayEquals(new long[] {1, 1, 1, 2}, max.asNDArray().shape());
      assertArrayEquals(new float[] {7, 8}, max.as(float[].class));
    }
    assertRefused(PythonException.class, () -> call("show", new GlobalPool2DAttrs("NC")), "layout");
  }

  @Test
  void javaConstructsAndUsesAnyClass() {
    try (ObjectRef counter = call("Counter", 1).asObjectRef()) {
      assertEquals(3, counter.call("add", 2).asLong());
      counter.set("total", 10);
      assertEquals(new Counted(10, 20), counter.as(Counted.class));
      assertRefused(() -> counter.as(Positive.class), "value", "needs this field");
    }
  }

  @Test
  void hintsSteerConversion() {
    assertEquals("[Plain(value=1)]", call("plain", 0, List.of(new Positive(1))).asString());
    assertEquals(new Positive(9), call("checked", new Positive(9)).as(Positive.class));
    assertRefused(
        PythonException.class, () -> call("checked", new Positive(10)), "argument 1, value");
    assertRefused(
        PythonException.class, () -> call("plain", 0, List.of(new Circle(1))), "argument 2, [0]");
    assertRefused(
        PythonException.class, () -> call("plain", 0, List.of(Map.of())), "argument 2, [0].value");
  }

  @Test
  void aRecordsOwnCheckIsReported() {
    assertRefused(() -> call("Plain", 0).as(Positive.class), "not positive");
  }
}
