"""The checks that take too long for every change. Name some parts, or run them all."""

import argparse
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TROUBLE = re.compile("in native method|WARNING: JNI|handler modified|Sanitizer|: runtime error:")
sys.path.insert(0, str(HERE.parent / "matrix"))
matrix = runpy.run_path(str(HERE.parent / "matrix/run.py"))
runtimes = matrix["installed_runtimes"]


def run(*command, stdin=None, **variables):
    words = [str(word) for word in command]
    subprocess.run(words, check=True, stdin=stdin, env={**os.environ, **variables})


def lifecycle_tests(*arguments, python=sys.executable, **variables):
    run(python, "-m", "pytest", "-q", "-m", "not extras", *arguments, **variables)


def conformance(python=sys.executable, **variables):
    """The Java suite, in every host. The JVM only prints its warnings."""
    asked = [ROOT / "tools/gradle", "--quiet", "testClassPath"]
    class_path = subprocess.check_output(asked, cwd=ROOT, text=True).splitlines()[-1]
    java = [find_java().home / "bin/java", f"-Dpackcall.python={python}", "-cp", class_path]
    from_python = ROOT / "java/core/src/test/python/host_conformance.py"
    for command in (
        [*java, "org.packcall.Hosts"],
        [*java, "-Dpackcall.host=workers", "org.packcall.Hosts"],
        [python, from_python, "python", *class_path.split(os.pathsep)],
        [python, from_python, "spawned", *class_path.split(os.pathsep)],
    ):
        done = subprocess.run(
            command,
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        print(done.stdout, end="", flush=True)
        if done.returncode != 0 or TROUBLE.search(done.stdout):
            raise subprocess.CalledProcessError(done.returncode, command)


def java_command(scratch, *sources):
    """Compiles a program, and gives the start of a command that runs it on the newest JDK."""
    tools = runtimes.jdks()[-1].home / "bin"
    run(tools / "javac", "-Xlint:all,-try", "-Werror", "-cp", jar_path(), "-d", scratch, *sources)
    return [
        *(tools / "java", "-Xss8m", "--enable-native-access=ALL-UNNAMED"),
        *(f"-Dpackcall.python={sys.executable}", "-cp", f"{scratch}{os.pathsep}{jar_path()}"),
    ]


def load(options, scratch):
    if runtimes.jdks()[-1].version < 21:
        sys.exit("the load part starts virtual threads, so it needs JDK 21 or later")
    # A fixed heap, so that its growth is not taken for a leak. A leak in it still ends the run.
    heap = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch"]
    run(*java_command(scratch, HERE / "Soak.java"), *heap, "Soak", options.scale)


def closures(options, scratch):
    programs = [ROOT / "tests/lifecycle/java" / name for name in ("Memory.java", "Checks.java")]
    count = f"-Dclosures={round(100_000 * options.scale)}"
    run(*java_command(scratch, *programs), "-Xms2g", "-Xmx4g", count, "Memory", "droppedClosures")


def shutdowns(options, scratch):
    tests = f"{HERE.parent}/lifecycle/test_shutdown.py::TestRepeatedly"
    lifecycle_tests(tests, PACKCALL_TEST_REPEATS=str(options.repeats))


def check_jni(options, scratch):
    lifecycle_tests(HERE.parent / "lifecycle", JAVA_TOOL_OPTIONS="-Xcheck:jni")
    conformance(JAVA_TOOL_OPTIONS="-Xcheck:jni")


def sanitizers(options, scratch):
    interpreter = runtimes.describe(sys.executable)
    settings = ["cmake.define.PACKCALL_SANITIZE=address,undefined", "install.strip=false"]
    wheel = matrix["build_wheel"](sys.executable, scratch / "wheel", *settings)
    python = matrix["make_environment"](interpreter, scratch / "sanitized", wheel)
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    variables = {
        "LD_PRELOAD": " ".join(libraries),
        # The JVM lives by SIGSEGV, neither runtime frees all at exit, and tests bound the memory.
        "ASAN_OPTIONS": "handle_segv=0:detect_leaks=0:use_sigaltstack=0:quarantine_size_mb=32",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    run(
        python,
        HERE / "fuzz_native.py",
        options.seconds / 10,
        options.seed,
        PYTHONMALLOC="malloc",
        **variables,
    )
    lifecycle_tests(HERE.parent / "lifecycle", python=python, **variables)
    run(matrix["UV"], "pip", "install", "-q", "--python", python, f"{wheel}[onnx,nnef]", "pydantic")
    conformance(python, **variables)


def fuzz_java(options, scratch):
    command = [
        *java_command(scratch, HERE / "FuzzJava.java"),
        "-Xmx256m",
        "org.packcall.internal.core.FuzzJava",
    ]
    source = [sys.executable, HERE / "messages.py", str(options.seed)]
    with subprocess.Popen(source, stdout=subprocess.PIPE) as messages:
        run(*command, options.seconds, stdin=messages.stdout)


def fuzz_native(options, scratch):
    run(sys.executable, HERE / "fuzz_native.py", options.seconds, options.seed)


def differential(options, scratch):
    pytest = [sys.executable, "-m", "pytest", "-q", "--timeout=0", "--durations=0"]
    run(
        *(*pytest, f"--hypothesis-seed={options.seed}", HERE.parent / "differential"),
        PACKCALL_PROGRAMS=str(round(100_000 * options.scale)),
    )
    run(
        *(*pytest, HERE.parent / "models/test_batching_differential.py"),
        PACKCALL_PROGRAMS=str(round(10_000 * options.scale)),
        PACKCALL_SEED=str(options.seed),
    )


def chaos(options, scratch):
    tests = [HERE.parent / "workers/test_hardship.py", "-k", "chaos or slow_workers"]
    run(
        *(sys.executable, "-m", "pytest", "-q", "-s", "--timeout=0", *tests),
        PACKCALL_SECONDS=str(round(options.seconds)),
        PACKCALL_SEED=str(options.seed),
    )


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        *(load, closures, shutdowns, check_jni, sanitizers),
        *(fuzz_java, fuzz_native, differential, chaos),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="of the load; 1 is 50 million calls")
    parser.add_argument("--repeats", type=int, default=100, help="of each kind of shutdown")
    parser.add_argument("--seconds", type=float, default=600, help="for each fuzzer and chaos run")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")

    failed = False
    for name in options.parts or PARTS:
        print(f"== {name} (seed {options.seed})", flush=True)
        try:
            with tempfile.TemporaryDirectory(prefix="packcall-soak") as scratch:
                PARTS[name](options, Path(scratch))
            print(f"ok    {name}", flush=True)
        except subprocess.CalledProcessError as failure:
            failed = True
            print(f"FAIL  {name}: exit code {failure.returncode}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
