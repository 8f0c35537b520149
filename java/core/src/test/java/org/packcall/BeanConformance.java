package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import com.google.protobuf.FieldMask;
import com.google.protobuf.InvalidProtocolBufferException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A code base's own classes cross by value when a hint or a type asks. */
class BeanConformance {
  public static class Named {
    private String fullName;

    public String getFullName() {
      return fullName;
    }

    public void setFullName(String fullName) {
      this.fullName = fullName;
    }
  }

  public static class Customer extends Named {
    public int visitCount;
    private boolean active;
    private List<Customer> friends = new ArrayList<>();

    public boolean isActive() {
      return active;
    }

    public void setActive(boolean active) {
      this.active = active;
    }

    public List<Customer> getFriends() {
      return friends;
    }

    public void setFriends(List<Customer> friends) {
      this.friends = friends;
    }

    public String getGreeting() {
      return "Dear " + getFullName();
    }
  }

  public static final class Span {
    private final long start;
    private final long end;

    public Span(long start, long end) {
      this.start = start;
      this.end = end;
    }

    public long getStart() {
      return start;
    }

    public long getEnd() {
      return end;
    }
  }

  public static final class Swapped {
    private final long start;
    private final long end;

    public Swapped(long end, long start) {
      this.start = start;
      this.end = end;
    }

    public long getStart() {
      return start;
    }

    public long getEnd() {
      return end;
    }
  }

  public static final class Built {
    private long start;
    private long end;

    private Built() {}

    public static Builder builder() {
      return new Builder();
    }

    public long start() {
      return start;
    }

    public long end() {
      return end;
    }

    public static final class Builder {
      private final Built made = new Built();

      public Builder start(long start) {
        made.start = start;
        return this;
      }

      public Builder withEnd(long end) {
        made.end = end;
        return this;
      }

      public Built build() {
        return made;
      }
    }
  }

  public static final class Sealed {
    private final long start = 1;

    private Sealed() {}

    public long getStart() {
      return start;
    }
  }

  public static final class HalfSet extends Named {
    private final long start = 1;

    public long getStart() {
      return start;
    }
  }

  interface Widener {
    List<Built> widen(List<Span> spans);
  }

  @BeforeAll
  static void define() {
    Hosts.python()
        .exec(
            """
            import dataclasses, pandas as pd, pydantic
            class Shop:
                @dataclasses.dataclass
                class Customer: full_name: str; active: bool; visit_count: int; friends: "list[Shop.Customer]"
                @dataclasses.dataclass
                class Span: start: int; end: int
                @dataclasses.dataclass
                class Built: start: int; end: int
                class Card(pydantic.BaseModel): greeting: str
            def same(customer: Shop.Customer): return customer
            def card(card: Shop.Card): return card.greeting
            def as_dict(span: dict): return span
            def kinds_of(spans: list[Shop.Span | Shop.Built]): return [type(span).__name__ for span in spans]
            def widen(df: pd.DataFrame): return df.assign(end=df.end + 1)
            """);
  }

  private static Customer customer(String name) {
    Customer customer = new Customer();
    customer.setFullName(name);
    customer.setActive(true);
    customer.visitCount = 3;
    return customer;
  }

  private static <T> T from(String code, Class<T> type) {
    return Hosts.python().eval(code).as(type);
  }

  @Test
  void aBeanGoesToItsHintAndBack() {
    Customer ada = customer("Ada");
    ada.getFriends().add(customer("Bo"));
    try (TVMValue result = lambda("same").call(ada)) {
      Customer back = result.as(Customer.class);
      assertNotSame(ada, back);
      assertEquals(
          List.of("Ada", true, 3), List.of(back.getFullName(), back.isActive(), back.visitCount));
      assertEquals("Bo", back.getFriends().get(0).getFullName());
    }
    assertEquals("Dear Ada", lambda("card").call(ada).asString());
    assertEquals(Map.of("start", 1L, "end", 2L), lambda("as_dict").call(new Span(1, 2)).asMap());
    assertSame(ada, lambda("lambda bean: bean").call(ada).as(Customer.class));
  }

  @Test
  void itsClassPicksTheCaseOfAUnion() {
    assertEquals(
        List.of("Built", "Span"),
        lambda("kinds_of").call(List.of(Built.builder().build(), new Span(1, 2))).asList());
  }

  @Test
  void constructorsAndBuildersMakeBeans() {
    assertEquals(2, from("{'end': 2, 'start': 1}", Span.class).getEnd());
    assertEquals(2, from("Shop.Span(1, 2)", Built.class).end());
    assertEquals(2, from("__import__('types').SimpleNamespace(start=1, end=2)", Built.class).end());
  }

  /** Called from Python, by way of a packed function. */
  public static final class Sink {
    public String take(Span span) {
      return "bean";
    }

    public String take(ByteBuffer bytes) {
      return "buffer";
    }

    public String take(Object anything) {
      return "as it is";
    }
  }

  @Test
  void anOverloadThatTakesAValueAsItIsComesFirst() {
    Hosts.python().exec("import packcall");
    Function take = lambda("lambda sink, value: packcall.Function.convertFunc(sink.take)(value)");
    assertEquals("as it is", take.call(new Sink(), Map.of("start", 1, "end", 2)).asString());
    assertEquals("as it is", take.call(new Sink(), new byte[1]).asString());
  }

  @Test
  void beansAreRows() {
    Widener widener = Hosts.python().bind("__main__", Widener.class);
    assertEquals(3, widener.widen(List.of(new Span(1, 2))).get(0).end());
    try (TVMValue frame = lambda("widen").call(new ArrayDeque<>(List.of(new Span(1, 2))))) {
      assertEquals(3, frame.asList(Span.class).get(0).getEnd());
    }
  }

  @Test
  void aProtobufMessageCrossesByItsConverter() {
    FieldMask mask = FieldMask.newBuilder().addPaths("a").build();
    fails(
        IllegalArgumentException.class,
        () -> from("{'paths': ['a']}", FieldMask.class),
        "expected FieldMask");
    Converters.register(
        FieldMask.class,
        FieldMask::toByteArray,
        bytes -> {
          try {
            return FieldMask.parseFrom(bytes.asBytes());
          } catch (InvalidProtocolBufferException bad) {
            throw new IllegalArgumentException(bad);
          }
        });
    Hosts.python()
        .exec(
            """
            import packcall
            from google.protobuf.field_mask_pb2 import FieldMask
            packcall.register_converter(
                FieldMask, "com.google.protobuf.FieldMask", FieldMask.SerializeToString, FieldMask.FromString)
            """);
    assertEquals(
        List.of("a", "b"),
        lambda("lambda mask: mask.paths.append('b') or mask")
            .call(mask)
            .as(FieldMask.class)
            .getPathsList());
  }

  @Test
  void whatWouldBeGuessedOrLostIsRefused() {
    Class<IllegalArgumentException> refusal = IllegalArgumentException.class;
    fails(refusal, () -> from("{'start': 1, 'end': 2}", Swapped.class), "-parameters");
    fails(refusal, () -> from("{'start': 1}", Span.class), "end", "needs this field");
    fails(refusal, () -> from("{'start': 2}", Sealed.class), "cannot build", "builder()");
    fails(refusal, () -> from("{'start': 2, 'full_name': ''}", HalfSet.class), "'start'", "setter");
    fails(refusal, () -> Table.of(List.of(), Customer.class), "friends", "refers to itself");
    Customer lonely = customer("Cy");
    lonely.getFriends().add(lonely);
    fails(
        PythonException.class, () -> lambda("same").call(lonely), "friends[0]", "refers to itself");
    assertEquals("Dear Cy", lambda("card").call(lonely).asString());
  }
}
