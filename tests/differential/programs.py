"""Strategies for random programs, which Runner.java and subject.py play."""

import datetime as dt
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

import packcall

from . import subject


class Value(NamedTuple):
    java: Any
    """For Kinds.build."""
    python: Any
    """What a function with the kind's hint must get."""


def tagged(tag, values, encode=str):
    return values.map(lambda value: Value([tag, encode(value)], value))


def plain(values):
    return values.map(lambda value: Value(value, value))


def collected(tag, items, make, **options):
    def join(values):
        return Value([tag, *(v.java for v in values)], make([v.python for v in values]))

    return st.lists(items, max_size=4, **options).map(join)


def mapping(items):
    def join(entries):
        java = [part for key, value in entries.items() for part in (key, value.java)]
        return Value(["map", *java], {key: value.python for key, value in entries.items()})

    return st.dictionaries(TEXT, items, max_size=3).map(join)


def optional(items):
    present = items.map(lambda value: Value(["optional", value.java], value.python))
    return st.just(Value(["optional", None], None)) | present


def ledger(name, days, last):
    java = ["ledger", name, days.java, last.java]
    return Value(java, subject.Ledger(name, days.python, last.python))


def in_utc(time):
    return time.isoformat().replace("+00:00", "Z")


TEXT = st.text(max_size=6) | st.sampled_from(["\0", "\ud800", "a😀"])
LONGS = st.integers(-(2**63), 2**63 - 1)
TIMES = st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1)).map(lambda t: t.replace(fold=0))
INSTANTS = TIMES.map(lambda time: time.replace(tzinfo=dt.timezone.utc))
OFFSETS = st.integers(-1000, 1000).map(lambda minutes: dt.timezone(dt.timedelta(minutes=minutes)))
OPS = st.one_of(
    LONGS.map(lambda cents: Value(["credit", cents], subject.Credit(cents))),
    LONGS.map(lambda cents: Value(["debit", cents], subject.Debit(cents))),
)
URIS = st.sampled_from(["s3://a/b", "s3://a/c", "x:y"]).map(
    lambda text: Value(["uri", text], subject.Shown(f"java.net.URI {text}"))
)


def nullable(values):
    return st.just(Value(None, None)) | values


COLOURS = tagged("colour", st.sampled_from(subject.Colour), lambda member: member.name)
SALES = st.tuples(
    nullable(plain(LONGS)),
    plain(st.booleans()),
    nullable(plain(st.floats())),
    nullable(plain(st.text(max_size=6))),
    nullable(COLOURS),
    nullable(tagged("instant", INSTANTS, in_utc)),
    nullable(collected("list", nullable(plain(LONGS)), list)),
    nullable(LONGS.map(lambda cents: Value(["credit", cents], None))),
).map(lambda cells: Value(["sale", *(cell.java for cell in cells)], None))
TABLES = collected("table", SALES, lambda rows: subject.Shown(f"frame of {(len(rows), 8)}"))


def kinds(java_zones):
    """For each method of Kinds, the values that must come back from it as they went."""
    # The zones that Python is likeliest to lack get half of the draws.
    odd_zones = [zone for zone in java_zones if zone.startswith("SystemV") or "/" not in zone]
    zones = st.sampled_from(odd_zones) | st.sampled_from(java_zones)
    return {
        "flag": plain(st.booleans()),
        "small": tagged("int", st.integers(-(2**31), 2**31 - 1)),
        "whole": plain(LONGS),
        "big": tagged("big", st.integers(-(2**80), 2**80)),
        "single": tagged("float", st.floats(width=32), float),
        "real": plain(st.floats()),
        "text": plain(TEXT),
        "letter": tagged("char", st.characters(max_codepoint=0xFFFF)),
        "bytes": tagged("bytes", st.binary(max_size=6), bytes.hex),
        "floats": collected("floats", plain(st.floats(width=32)), np.float32),
        "vector": collected("list", plain(st.floats()), np.float64),
        "words": collected("words", plain(TEXT), tuple),
        "rows": collected("list", collected("list", plain(LONGS), tuple), list),
        "names": collected("set", plain(TEXT), frozenset),
        "counts": mapping(tagged("int", st.integers(0, 9))),
        "op": OPS,
        "ops": collected("list", OPS, list),
        "ledger": st.builds(ledger, TEXT, mapping(collected("list", OPS, list)), optional(OPS)),
        "colour": COLOURS,
        "maybe": optional(plain(TEXT)),
        "decimal": tagged("decimal", st.decimals(-(10**20), 10**20, places=3).map(lambda d: d + 0)),
        "uuid": tagged("uuid", st.uuids()),
        "path": tagged("path", st.sampled_from(["a", "/a b/c", "../x.y"]).map(Path)),
        "instant": tagged("instant", INSTANTS, in_utc),
        "offset": tagged(
            "offset", st.builds(dt.datetime.astimezone, INSTANTS, OFFSETS), dt.datetime.isoformat
        ),
        "zoned": st.builds(lambda t, zone: Value(["zoned", in_utc(t), zone], t), INSTANTS, zones),
        "local": tagged("local", TIMES, dt.datetime.isoformat),
        "date": tagged("date", st.dates()),
        "time": tagged("time", TIMES.map(dt.datetime.time)),
        "clock": tagged("clock", st.times(timezones=OFFSETS)),
        "duration": st.integers(-(2**50), 2**50).map(
            lambda micros: Value(["duration", micros], dt.timedelta(microseconds=micros))
        ),
        "device": st.integers(0, 3).map(lambda n: Value(["device", n], packcall.Device.cpu(n))),
        "supplier": LONGS.map(lambda n: Value(["supplier", n], subject.Shown(f"function of {n}"))),
        "currencies": collected("list", tagged("currency", st.sampled_from(["EUR", "JPY"])), list),
        **dict.fromkeys(("arrow", "pandas", "polars"), TABLES),
        "uri": URIS,
        "uris": collected("set", URIS, set),
    }


def round_trips(java_zones):
    """For each kind, a value that must arrive as hinted, and come back as it went."""

    def round_trip(kind, values):
        return values.map(
            lambda v: {"value": v.java, "as": kind, "hinted": True, "seen": subject.show(v.python)}
        )

    return [round_trip(kind, values) for kind, values in kinds(java_zones).items()]


def crossings(java_zones):
    """A value goes to Python, and is asked back: as its own type, or as any."""
    by_kind = kinds(java_zones)
    anything = st.recursive(
        st.one_of(st.just(Value(None, None)), *by_kind.values()),
        lambda inner: collected("list", inner, list) | mapping(inner),
        max_leaves=3,
    )
    at_random = {
        "value": anything.map(lambda value: value.java),
        "as": st.just("anything") | st.sampled_from(list(by_kind)),
        "hinted": st.booleans(),
    }
    return pick([st.one_of(*round_trips(java_zones)), st.fixed_dictionaries(at_random)])


def filled(templates, suffix="", **choices):
    """For each template, every way to fill it."""
    every = itertools.product(*(options.split() for options in choices.values()))
    fillings = [dict(zip(choices, chosen, strict=True)) for chosen in every]
    return [
        sorted({one.format_map(each) + suffix for each in fillings}) for one in templates.split("|")
    ]


OBJECTS = """shop uri day same_day later_day nothing queue builder shop.items shop.byId()
    shop.byId().keySet() shop.scores() shop.labels() shop.code() shop.initials() shop.colour()
    shop.credit() shop.price() shop.opened() shop.motto() shop.items[1:]"""
PLAIN_AND_JAVAS = """0 1 -1 300 2**40 0.5 'a' 'tea' None shop.aisle() shop.count() shop.total()
    shop.weight() shop.volume() shop.grade() shop.firstId() shop.discount() shop.print_()
    shop.labels()[0] shop.initials()[0] 97"""
SCALARS = f"{PLAIN_AND_JAVAS} np.int32(1) np.float32(0.5)"
ARRAYS = "np.int32([1]) np.int64([1]) np.float32([1]) np.float64([1]) [1] [0.5] ['a','b']"

USES = [
    *filled(
        "{a}|f'{{{a}}}/x'|repr({a})|bool({a})|len({a})|list({a})|{a} == {b}|{a} != {x}|{x} in {a}"
        "|len({{{a}, {b}}})|{a}[{i}]|{a}.toString().startsWith('[')|{a}.getClass().getSimpleName()"
        "|{a}.absent|{a}.equals({x})|callable({a})",
        a=OBJECTS,
        b=OBJECTS,
        x=SCALARS,
        i="0 1 -1 5",
    ),
    *filled(
        "{x}|shop.byId().get({x})|shop.byId()[{x}]|shop.items.indexOf({x})"
        "|[shop.byId()[key] for key in shop.byId()]|dict(shop.byId())"
        "|[(k, v) for k, v in shop.byId().items()]|day < later_day|sorted([later_day, day])"
        "|list(shop.listing())|list(shop.stream())|shop.stream().count()|closing(shop)"
        "|shop.colour().name()|shop.colour() == 'RED'|shop.opened().plusDays(1).getMonth()"
        "|shop.motto().isPresent()|shop.price().add(shop.price())|shop.LIMIT|shop.note|shop.fail()"
        "|np.asarray(shop.scores())|bytes(shop.code())|shop.scores().length|shop.isOpen()"
        "|uri.getHost().toUpperCase()|uri.resolve('other')|shop.firstId().intValue()",
        x=SCALARS,
    ),
    *filled(
        "{x} == {y}|{x} != {y}|len({{{x}, {y}}})|bool({x})|int({c})|{c} + {z}|{z} + {c}|{c} * 2",
        x=PLAIN_AND_JAVAS,
        y=PLAIN_AND_JAVAS,
        c="shop.grade() shop.initials()[1]",
        z="1 0.5 'z' shop.grade() shop.count()",
    ),
    *filled(
        "shop.items.add({s})|shop.items.append({s})|shop.items.remove({s})|shop.items.pop()"
        "|shop.items.insert({i}, {s})|shop.items[{i}] = {s}|del shop.items[{i}]|shop.items.clear()"
        "|shop.items.removeIf(lambda item: item == {s})|shop.items[:1].clear()"
        "|shop.byId()[shop.firstId()] = {s}|del shop.byId()[shop.count()]"
        "|shop.scores()[{i}] = 7|shop.visits = {i}|shop.note = {s}|shop.items = None"
        "|queue.add({i})|queue.poll()|builder.append({x})|builder.setLength(1)",
        s="'tea' 'new'",
        i="0 1 -1 5",
        x="'c' 0.5 uri shop.weight() shop.grade() shop.count()",
    ),
    *filled(
        "shop.width({x})|shop.boxing({x})|shop.general({x})|shop.specific({x})|shop.array({y})"
        "|shop.many({x})|shop.many({x}, 1)",
        suffix="  # overloaded",
        y=f"{ARRAYS} shop.scores() None",
        x=f"{SCALARS} [1] ['a','b'] uri day queue shop shop.labels() shop.scores() shop.items",
    ),
]


def every_use():
    """Programs that between them have each use once. Random ones would take long to."""
    for uses in USES:
        for start in range(0, len(uses), 20):
            yield [("call", False, [0], [("use", use) for use in uses[start : start + 20]])]


def programs(java_zones):
    slots = cells = st.integers(0, 3)
    writes = st.tuples(st.just("write"), slots, cells, st.integers(1, 9))
    reads = st.just(["read"])
    crosses = st.tuples(st.just("cross"), crossings(java_zones))

    def java_steps(depth):
        steps = [writes, reads, crosses]
        if depth:
            slots_passed = st.lists(slots, min_size=1, max_size=3)
            call = st.tuples(st.just("call"), st.booleans(), slots_passed, python_steps(depth - 1))
            steps += [call, call]
        return steps

    def ending_in(steps, last):
        return st.builds(
            lambda body, end: body + end, steps, st.just([]) | st.lists(last, max_size=1)
        )

    def python_steps(depth):
        inner = ending_in(st.lists(pick(java_steps(depth)), max_size=3), st.just(["throw"]))
        callbacks = pick(
            [
                st.tuples(st.just("callback"), inner),
                st.tuples(st.just("lend"), slots, inner),
                st.tuples(st.just("lend_own"), inner),
            ]
        )
        uses = st.tuples(st.just("use"), st.sampled_from(USES).flatmap(st.sampled_from))
        steps = st.lists(pick([writes, reads, uses, uses, callbacks]), min_size=1, max_size=5)
        return ending_in(steps, st.just(["raise"]) | st.tuples(st.just("return"), slots))

    together = st.tuples(st.just("together"), slots)
    mixed = st.lists(pick([*java_steps(2), together]), min_size=1, max_size=4)
    # A mixed program has few of each, so that a fault in one kind of value could long go unseen.
    every_kind = st.tuples(*(st.tuples(st.just("cross"), trip) for trip in round_trips(java_zones)))
    return pick([*[mixed] * 9, every_kind])


def pick(strategies):
    """As one_of, but it does not merge their own branches, so each is as likely as another."""
    return st.sampled_from(strategies).flatmap(lambda strategy: strategy)
