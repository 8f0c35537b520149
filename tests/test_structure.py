"""The public names of both languages."""

import importlib
import inspect
import os
import re
import subprocess
import zipfile
from pathlib import Path

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

PACKAGE = Path(__file__).parents[1] / "python" / "packcall"
NAMES = Path(__file__).with_name("public_names.txt")
PUBLIC_PACKAGES = ("packcall", "packcall.models", "packcall.nnef", "packcall.testing")


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def python_names():
    for package in PUBLIC_PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            value = getattr(module, name)
            yield f"{package}.{name}" + (parameters(value) if inspect.isfunction(value) else "")
            members = vars(value) if inspect.isclass(value) else {}
            for member in {*members, *getattr(value, "__dataclass_fields__", ())}:
                if not member.startswith("_"):
                    found = getattr(value, member, None)
                    shape = parameters(found) if inspect.isfunction(found) else ""
                    yield f"{package}.{name}.{member}{shape}"


def java_names():
    with zipfile.ZipFile(jar_path()) as jar:
        exported = (re.fullmatch(r"org/packcall/([\w$]+)\.class", n) for n in jar.namelist())
        classes = [f"org.packcall.{found[1]}" for found in exported if found]
    javap = [find_java().home / "bin/javap", "-public", "-cp", jar_path(), *classes]
    listing = subprocess.run(javap, capture_output=True, text=True, check=True, timeout=120).stdout
    types = re.findall(
        r"^(public .*?(?:class|interface) ([\w.$]+).*?) \{\n(.*?)^\}", listing, re.M | re.S
    )
    public = {name for _, name, _ in types}
    for declaration, name, body in types:
        if name.partition("$")[0] in public:
            yield declaration
            members = (line.strip().removeprefix("public ") for line in body.splitlines())
            yield from (f"{name}: {member}" for member in members)


def test_public_names_are_as_listed():
    """A removed line breaks users."""
    names = sorted({*python_names(), *java_names()})
    if os.environ.get("UPDATE_PUBLIC_NAMES"):
        NAMES.write_text("\n".join(names) + "\n")
    assert names == NAMES.read_text().splitlines(), "to add names, set UPDATE_PUBLIC_NAMES=1"


def test_public_python_names_have_docstrings():
    documented = {}
    for package in PUBLIC_PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            value = getattr(module, name)
            documented[f"{package}.{name}"] = value.__doc__
            for member, found in vars(value).items() if inspect.isclass(value) else ():
                is_code = inspect.isroutine(found) or isinstance(found, property)
                if is_code and not member.startswith("_"):
                    documented[f"{package}.{name}.{member}"] = inspect.getdoc(
                        getattr(value, member)
                    )
    assert [name for name, text in documented.items() if not text] == []


def test_public_java_names_have_javadoc(tmp_path):
    sources = ["--source-path", PACKAGE.parents[1] / "java/core/src/main/java", "org.packcall"]
    options = ["-quiet", "-encoding", "UTF-8", "-Xdoclint:missing", "-Xmaxwarns", "9999"]
    command = [find_java().home / "bin/javadoc", *options, "-d", tmp_path, *sources]
    report = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stderr
    assert [line for line in report.splitlines() if "no comment" in line] == []
