package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.Checks.fails;
import static org.packcall.ValueChecks.defineModule;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A bound method reads records straight from the message; as(..) converts them afterwards. */
class RecordResultConformance {
  enum Size {
    SMALL,
    LARGE
  }

  record Flat(long id, int count, double price, boolean paid, String name, float f, short s) {
    Flat {
      if (id == 13) {
        throw new IllegalArgumentException("unlucky");
      }
    }
  }

  record Nothing() {}

  record Box(List<Flat> items, Size size, Nothing nothing, char mark, Object extra) {}

  interface Api {
    List<Flat> flats(String source);

    Box sameBox(Box box);
  }

  private static final Module MODULE =
      defineModule(
          "records_under_test",
          """
          import dataclasses, enum
          FIELDS = ['id', 'count', 'price', 'paid', 'name', 'f', 's']
          Flat = dataclasses.make_dataclass('Flat', FIELDS)
          Backward = dataclasses.make_dataclass('Backward', FIELDS[::-1])
          Wider = dataclasses.make_dataclass('Wider', [*FIELDS, 'more'])
          Nothing = dataclasses.make_dataclass('Nothing', [])
          Size, Two = enum.Enum('Size', 'SMALL LARGE'), enum.IntEnum('Two', {'TWO': 2}).TWO
          @dataclasses.dataclass
          class Box:
              items: list[Flat]
              size: Size
              nothing: Nothing
              mark: str
              extra: object
          GOOD = dict(id=1, count=2, price=3.0, paid=True, name='n', f=0.5, s=4)
          def flat(kind=Flat, **changes): return kind(**GOOD | changes)
          def flats(source): return eval(source)
          def same_box(box: Box): return box
          """);

  private final Api api = MODULE.as(Api.class);

  @Test
  void everySpellingOfARecordGivesTheSameOne() {
    Flat good = new Flat(1, 2, 3, true, "n", 0.5f, (short) 4);
    String source =
        "[flat(), flat(Backward), flat(Wider, more=[flat()]), flat(price=3, count=Two), GOOD,"
            + " tuple(GOOD.values()), flat()]";
    assertEquals(List.of(good, good, good, good, good, good, good), api.flats(source));
  }

  @Test
  void aFieldThatDoesNotFitIsNamedAndTheNextCallWorks() {
    String[][] cases = {
      {"count=2**31", "[1].count: 2147483648 does not fit in int"},
      {"id=2**63", "[1].id: 9223372036854775808 does not fit in long"},
      {"id=None", "[1].id: expected long, got None"},
      {"paid=1", "[1].paid: expected boolean, got int"},
      {"price=2**53 + 1", "[1].price: 9007199254740993 does not fit in double"},
      {"name=b'n'", "[1].name: expected String"},
      {"s=40000", "[1].s: 40000 does not fit in short"},
      {"id=13", "[1]: the record's constructor threw"}
    };
    for (String[] each : cases) {
      String source = "[flat(), flat(" + each[0] + ")]";
      fails(IllegalArgumentException.class, () -> api.flats(source), "result, " + each[1]);
      assertEquals(1, api.flats("[flat()]").size());
    }
  }

  @Test
  void seededRecordsComeBackEqualByEitherRoute() {
    Random random = new Random(5);
    Function sameBox = MODULE.getFunction("same_box");
    for (int round = 0; round < 200; round++) {
      List<Flat> items = new ArrayList<>();
      for (int left = random.nextInt(round % 50 == 0 ? 400 : 4); left > 0; left--) {
        items.add(
            new Flat(
                random.nextLong(),
                random.nextInt(),
                random.nextGaussian(),
                random.nextBoolean(),
                text(random),
                random.nextFloat(),
                (short) random.nextInt()));
      }
      Box box = new Box(items, Size.values()[round % 2], new Nothing(), 'é', text(random));
      assertEquals(box, api.sameBox(box));
      try (TVMValue result = sameBox.call(box)) {
        assertEquals(box, result.as(Box.class));
      }
    }
  }

  /** Around the lengths and the letters at which a string is written differently. */
  private static String text(Random random) {
    int[] lengths = {0, 1, 19, 20, 21, 256, 257};
    char[] letters = {'a', '\0', '\u00ff', '\u0100', '\ud800'};
    int variety = random.nextInt(letters.length + 1);
    if (variety == 0) {
      return null;
    }
    char[] text = new char[lengths[random.nextInt(lengths.length)]];
    for (int i = 0; i < text.length; i++) {
      text[i] = letters[random.nextInt(variety)];
    }
    return new String(text);
  }
}
