"""A Java method that is called as a packed function does what JPype's own call does."""

import itertools
import re

import jpype
import numpy as np
import pytest

from packcall import Function

from .programs import filled

PRIMITIVES = "JByte(1) JShort(1) JInt(1) JLong(1) JFloat(0.1) JDouble(0.1) JChar('a') JBoolean(1)"
BOXES = "Short(1) Integer(1) Long(1) Float(0.1) Double(0.1) Character('a') JString('a') 'a' 0.5"
OBJECTS = "shop uri day builder queue names ids shop.labels() shop.scores() Optional.of('a')"
BUFFERS = "buffer('int8') buffer('int32') buffer('int64') buffer('float32') buffer('float64')"
CALLS = [
    *filled(
        "call(shop.width, {x})|call(shop.boxing, {x})|call(shop.general, {x})"
        "|call(shop.specific, {x})|call(shop.many, {x})|call(shop.many, {x}, {y})"
        "|call(builder.append, {x})|call(ids.get, {x})|call(ids.put, {y}, {x})"
        "|call(names.add, {x})|call(names.addAll, [{x}, {y}])|call(queue.contains, {x})"
        "|call(Objects.equals, {x}, {y})|call(String.format, '%s', {x})|call({y}.equals, {x})",
        x=f"{PRIMITIVES} {BOXES} {OBJECTS}",
        y="Integer(1) Float(0.1) names Optional.of('a')",
    ),
    *filled(
        "call(Collections.sort, names)|call(Collections.reverse, names)|call(shop.specific, None)"
        "|call(Collections.addAll, {c}, 'x', 'y')|call(Arrays.sort, shop.scores())"
        "|call(Arrays.sort, {b})|call(Arrays.toString, {b})|call(Arrays.fill, {b}, JByte(7))"
        "|call(source.read, buffer('int8'))|call(source.read, buffer('bytes'), 1, 2)"
        "|call(builder.setLength, 1)|call(Optional.of('a').isPresent)",
        b=BUFFERS,
        c="names queue",
    ),
]
ARRAY_TYPES = {"int32": "JInt", "int64": "JLong", "float32": "JFloat", "float64": "JDouble"}


@pytest.fixture
def outcome(jvm, compiled):
    lang, util = jvm.java.lang, jvm.java.util
    loader = jvm.java.net.URLClassLoader(
        [jvm.java.io.File(str(compiled)).toURI().toURL()],
        jvm("org.packcall.Function").class_.getClassLoader(),
    )
    shop = jpype.JClass("Shop", loader=loader)
    by_table = Function.convertFunc(util.function.Function.identity())
    boxes = ("Short", "Integer", "Long", "Float", "Double", "Character", "String")
    known = {name: getattr(lang, name) for name in boxes} | vars(jpype.types)
    known |= {
        name: getattr(util, name) for name in ("Arrays", "Collections", "Objects", "Optional")
    }

    def run(source, packed):
        """The result, and the state of all that the call could reach."""
        buffers = []

        def buffer(dtype):
            if not packed:  # JPype itself writes only to Java's arrays
                buffers.append(getattr(jpype, ARRAY_TYPES.get(dtype, "JByte"))[:]([3, 1, 2]))
            else:
                buffers.append(
                    bytearray([3, 1, 2]) if dtype == "bytes" else np.array([3, 1, 2], dtype)
                )
            return buffers[-1]

        def call(method, *args):
            if not packed:
                return by_table(method(*args))
            with Function.convertFunc(method) as function:
                return function(*args)

        objects = {str(name): value for name, value in shop.everything().items()}
        objects |= {"names": util.ArrayList(["b", "c", "a"]), "ids": objects["shop"].byId()}
        names = {**known, **objects, "call": call, "buffer": buffer}
        names["source"] = jvm.java.io.ByteArrayInputStream(b"xyz")
        result = eval(source, names)
        state = [str(value) for value in objects.values()] + [
            str(list(map(float, b))) for b in buffers
        ]
        return [identity_free(text) for text in (str(result), *state)]

    with by_table:
        yield run


def identity_free(text):
    return re.sub(r"@[0-9a-f]+", "@", text)


def test_results_and_side_effects_are_jpypes(outcome):
    for source in itertools.chain(*CALLS):
        try:
            expected = outcome(source, packed=False)
        except (TypeError, jpype.JClass("java.lang.StackOverflowError")):  # ambiguous, or a cycle
            continue
        assert outcome(source, packed=True) == expected, source
