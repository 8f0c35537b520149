package org.packcall.internal.convert;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.packcall.Device;
import org.packcall.internal.wire.Mismatch;

/** The converters that come with packcall; standard_converters.py is the other half. */
final class StandardConverters {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final int NANOS_PER_MICRO = 1000;
  private static final long SECONDS_PER_DAY = 86_400;
  private static final long MAX_DAYS = 999_999_999;

  private StandardConverters() {}

  static void addAll() {
    ConverterTable.add(BigInteger.class, BigInteger::toByteArray, p -> new BigInteger((byte[]) p));
    ConverterTable.add(BigDecimal.class, BigDecimal::toString, p -> new BigDecimal((String) p));
    ConverterTable.add(UUID.class, UUID::toString, p -> UUID.fromString((String) p));
    ConverterTable.add(Path.class, StandardConverters::text, p -> Path.of((String) p));
    ConverterTable.add(
        Device.class,
        device -> List.of(device.deviceType, device.deviceId),
        p -> new Device(number(p, 0), number(p, 1)));
    addTimes();
  }

  private static void addTimes() {
    ConverterTable.add(Instant.class, time -> micros(time, 0), StandardConverters::instant);
    ConverterTable.add(
        OffsetDateTime.class,
        time -> List.of(micros(time), time.getOffset().getTotalSeconds()),
        p -> instant(item(p, 0)).atOffset(ZoneOffset.ofTotalSeconds(number(p, 1))));
    ConverterTable.add(
        ZonedDateTime.class,
        time ->
            List.of(
                micros(time.toOffsetDateTime()),
                time.getZone().getId(),
                time.getOffset().getTotalSeconds()),
        p -> instant(item(p, 0)).atZone(zone((String) item(p, 1), number(p, 2))));
    ConverterTable.add(LocalDate.class, StandardConverters::calendar, StandardConverters::date);
    ConverterTable.add(LocalTime.class, StandardConverters::clock, p -> time(p, 0));
    ConverterTable.add(
        LocalDateTime.class,
        time -> join(calendar(time.toLocalDate()), clock(time.toLocalTime())),
        p -> date(p).atTime(time(p, 3)));
    ConverterTable.add(
        OffsetTime.class,
        time -> join(clock(time.toLocalTime()), List.of(time.getOffset().getTotalSeconds())),
        p -> time(p, 0).atOffset(ZoneOffset.ofTotalSeconds(number(p, 4))));
    ConverterTable.add(
        Duration.class,
        StandardConverters::span,
        p ->
            Duration.ofDays(number(p, 0))
                .plusSeconds(number(p, 1))
                .plusNanos(number(p, 2) * 1000L));
  }

  private static Object item(Object payload, int index) {
    return ((List<?>) payload).get(index);
  }

  private static int number(Object payload, int index) {
    return Math.toIntExact((Long) item(payload, index));
  }

  private static List<Integer> join(List<Integer> first, List<Integer> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  private static Mismatch outsideYears(Object time) {
    return new Mismatch(time + " is outside Python's years, 1 to 9999");
  }

  private static long micros(OffsetDateTime time) {
    return micros(time.toInstant(), time.getOffset().getTotalSeconds());
  }

  private static long micros(Instant instant, int offset) {
    long seconds = instant.getEpochSecond();
    if (seconds + offset < -62_135_596_800L || seconds + offset > 253_402_300_799L) {
      throw outsideYears(instant);
    }
    return seconds * MICROS_PER_SECOND + instant.getNano() / NANOS_PER_MICRO;
  }

  private static Instant instant(Object micros) {
    return Instant.EPOCH.plus((Long) micros, java.time.temporal.ChronoUnit.MICROS);
  }

  /** The offset stands in for a zone that this JDK lacks. */
  private static ZoneId zone(String name, int offset) {
    try {
      return ZoneId.of(name);
    } catch (DateTimeException unknown) {
      return ZoneOffset.ofTotalSeconds(offset);
    }
  }

  private static String text(Path path) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new Mismatch(
          path + " is in another file system, and would name a different file; pass its bytes");
    }
    return path.toString();
  }

  private static List<Integer> calendar(LocalDate date) {
    if (date.getYear() < 1 || date.getYear() > 9999) {
      throw outsideYears(date);
    }
    return List.of(date.getYear(), date.getMonthValue(), date.getDayOfMonth());
  }

  private static LocalDate date(Object payload) {
    return LocalDate.of(number(payload, 0), number(payload, 1), number(payload, 2));
  }

  private static List<Integer> clock(LocalTime time) {
    return List.of(
        time.getHour(), time.getMinute(), time.getSecond(), time.getNano() / NANOS_PER_MICRO);
  }

  private static LocalTime time(Object payload, int first) {
    return LocalTime.of(
        number(payload, first),
        number(payload, first + 1),
        number(payload, first + 2),
        number(payload, first + 3) * NANOS_PER_MICRO);
  }

  private static List<Long> span(Duration duration) {
    long days = Math.floorDiv(duration.getSeconds(), SECONDS_PER_DAY);
    if (Math.abs(days) > MAX_DAYS) {
      throw new Mismatch(duration + " is longer than a timedelta can be");
    }
    long seconds = Math.floorMod(duration.getSeconds(), SECONDS_PER_DAY);
    return List.of(days, seconds, (long) duration.getNano() / NANOS_PER_MICRO);
  }
}
