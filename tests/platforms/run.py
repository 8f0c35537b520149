"""Builds a wheel for each other platform, and tests it there: under Wine, qemu or an old glibc.

Everything comes from conda-forge into .tools, but for Wine (apt install wine wine64) and
Debian 12's Java for Arm.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools"))

import build_wheel  # noqa: E402
from build_wheel import TARGETS, fetch  # noqa: E402

VERSION = "3.12"
PACKAGES = (
    *("pytest", "pytest-timeout", "tzdata"),
    *("huggingface-hub", "lark", "onnx", "onnxruntime", "opentelemetry-sdk", "protobuf"),
    *("pandas", "polars", "pyarrow", "pydantic"),
)
RUNTIMES = (build_wheel.python_package(VERSION), "openjdk=17")


def run(*command, **variables):
    subprocess.run([str(word) for word in command], check=True, env={**os.environ, **variables})


def script(file, text):
    file.unlink(missing_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return file


class Platform:
    """Has `python` and `java`, as commands, and the `variables` that they need."""

    separator, lifecycle = ":", "not slow and not extras"

    def install(self, folder, *more):
        wheel = build_wheel.build(self.target, VERSION, ROOT / ".tools/wheels")
        reinstall = "--reinstall-package=packcall"
        build_wheel.install(
            TARGETS[self.target], VERSION, folder, wheel, reinstall, *PACKAGES, *more
        )

    def spell(self, path):
        return str(path)

    def call(self, command):
        """Wine's Python needs pipes for its standard streams."""
        with subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **self.variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            for line in process.stdout:
                print(line.decode(errors="replace").rstrip(), flush=True)
        return process.returncode == 0

    def steps(self):
        gradle = shutil.which("gradle") if os.name == "nt" else ROOT / "tools/gradle"
        asking = [gradle, "--quiet", ":packcall:testClassPath"]
        listed = subprocess.check_output(asking, cwd=ROOT, text=True).splitlines()[-1]
        entries = [self.spell(entry) for entry in listed.split(os.pathsep)]
        hosts = [f"-Dpackcall.python={self.spell(self.python[-1])}", "org.packcall.Hosts"]
        java = [*self.java, f"-Dpackcall.tests={os.getenv('TESTS', '.*Conformance')}"]
        java += ["-cp", self.separator.join(entries)]
        from_python = ROOT / "java/core/src/test/python/host_conformance.py"
        pytest = [
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "-m",
            self.lifecycle,
        ]
        return {
            "java": [*java, *hosts],
            "workers": [*java, "-Dpackcall.host=workers", *hosts],
            "python": [*self.python, self.spell(from_python), "python", *entries],
            "lifecycle": [*self.python, *pytest, self.spell(ROOT / "tests/lifecycle")],
        }


class Here(Platform):
    """For a real machine, on which this Python has packcall and the quick suite's packages."""

    separator = os.pathsep

    def __init__(self):
        self.python, self.java, self.variables = [sys.executable], ["java"], {}
        self.lifecycle += " and not posix" * (os.name == "nt")


class FreeThreaded(Platform):
    settings = ()

    def __init__(self):
        base = subprocess.check_output([ROOT / "tools/fetch-python", "3.14t"], text=True).strip()
        home, uv = ROOT / ".tools/free-threaded", build_wheel.UV
        run(uv, "venv", "--quiet", "--clear", "--python", base, home)
        options = ["--reinstall-package=packcall", "-Ccmake.define.PACKCALL_WERROR=ON"]
        options += self.settings
        packages = [name for name in PACKAGES if name != "polars"]  # which has no wheel for it
        run(uv, "pip", "install", "--quiet", "--python", home, *options, ROOT, *packages)
        self.python, self.java = [home / "bin/python"], ["java"]
        self.variables = {"PACKCALL_TEST_SECONDS": "10"}

    def steps(self):
        steps = super().steps()
        core = [*self.python, "-m", "pytest", "-q", ROOT / "tests/core/test_cancellation.py"]
        return {"crowd": [*steps["lifecycle"], "-k", "crowd"], "core": core, **steps}


class Sanitized(FreeThreaded):
    """Only a worker can be: a JVM does not run under ThreadSanitizer."""

    settings = ("-Ccmake.define.PACKCALL_SANITIZE=thread", "-Cinstall.strip=false")

    def steps(self):
        library = subprocess.check_output(["c++", "-print-file-name=libtsan.so"], text=True).strip()
        options = "ignore_noninstrumented_modules=1 report_thread_leaks=0 halt_on_error=1"
        options += f" suppressions={Path(__file__).with_name('races.txt')}"
        exports = shlex.join([f"LD_PRELOAD={library}", f"TSAN_OPTIONS={options}"])
        (python,), home = self.python, self.python[0].parents[1]
        wrapper = script(
            home / "sanitized", f'export {exports}\nexec {shlex.quote(str(python))} "$@"'
        )
        jar = next(home.rglob("packcall.jar"))
        sources = [ROOT / f"tests/lifecycle/java/{name}.java" for name in ("Crowd", "Checks")]
        run("javac", "-cp", jar, "-d", home, *sources)
        java = ["java", f"-Dpackcall.python={wrapper}", "-cp", f"{home}:{jar}"]
        return {"crowd": [*java, "Crowd", 1, 20]}


class Windows(Platform):
    """Python is in a venv whose path has a space and a letter that is not ASCII."""

    target, separator, lifecycle = "windows-x86_64", ";", "not slow and not extras and not posix"

    def __init__(self):
        if not shutil.which("wine"):
            sys.exit("The Windows tests need Wine (Debian: apt install wine wine64).")
        home = fetch("windows", "win-64", *RUNTIMES)
        venv, jdk = home / "my envé", home / "Library/lib/jvm"
        self.variables = {
            "WINEPREFIX": str(home / "wine"),
            "WINEPATH": str(home / "Library/bin"),
            "WINEDEBUG": "-all",
            # Python's `platform` aborts on Wine's WMI.
            "WINEDLLOVERRIDES": "mscoree,mshtml,wbemprox,winedbg.exe=;ucrtbase=n,b",
            "JAVA_HOME": self.spell(jdk),
            "LC_ALL": "C.UTF-8",
            "HF_HUB_DISABLE_SYMLINKS": "1",  # Wine only pretends to make them
            "HF_HUB_ETAG_TIMEOUT": "600",  # a setting that suits Linux may overflow here
        }
        if not venv.exists():
            run("wine", "winecfg", "-v", "win10", **self.variables)
            self.complete_wine(home)
            make_venv = ["-m", "venv", "--without-pip", self.spell(venv)]
            self.call(["wine", home / "python.exe", *make_venv])
        self.install(venv / "Lib/site-packages")
        self.python, self.java = (
            ["wine", venv / "Scripts/python.exe"],
            ["wine", jdk / "bin/java.exe"],
        )

    @staticmethod
    def complete_wine(home):
        """Wine 8 lacks parts of the C runtime, and the random numbers that Rust's libraries use."""
        system = home / "wine/drive_c/windows/system32"
        shutil.copy(home / "ucrtbase.dll", system)
        if not (random := system / "bcryptprimitives.dll").exists():
            gcc = build_wheel.gcc_for(TARGETS["windows-x86_64"])
            run(gcc, "-shared", "-static", Path(__file__).with_name("random.cpp"), "-o", random)

    def spell(self, path):
        return "Z:" + str(path).replace("/", "\\")


class Arm(Platform):
    target = "linux-aarch64"

    def __init__(self):
        home = fetch("arm", "linux-aarch64", build_wheel.python_package(VERSION))
        qemu = fetch("qemu", "linux-64", "qemu-execve-aarch64") / "bin/qemu-execve-aarch64"
        if not (root := home / "debian").exists():
            self.unpack_java(home / "apt").rename(root)
        emulate = shlex.join([str(qemu), "-L", str(root)])
        jdk = root / "usr/lib/jvm/java-17-openjdk-arm64"
        # With no binfmt_misc, each program is a script that starts its emulator.
        for program in (jdk / "bin/java", jdk / "lib/jspawnhelper", home / f"bin/python{VERSION}"):
            if not (real := program.with_name(f"{program.name}-arm")).exists():
                program.rename(real)
            script(program, f'exec {emulate} -0 "$0" {shlex.quote(str(real))} "$@"')
        script(jdk / "bin/javac", f'exec {shlex.quote(shutil.which("javac"))} "$@"')
        self.install(home / f"lib/python{VERSION}/site-packages")
        self.python, self.java = [home / "bin/python"], [jdk / "bin/java"]
        # On qemu's default processor OpenBLAS gives wrong results, with no Java involved.
        self.variables = {"JAVA_HOME": str(jdk), "QEMU_CPU": "neoverse-n1"}

    @staticmethod
    def unpack_java(state):
        """Debian's, with its libraries. This machine's own packages are left as they are."""
        for folder in ("lists", "archives"):
            (state / folder / "partial").mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        settings = dict.fromkeys(["APT::Architecture", "APT::Architectures"], "arm64")
        settings |= {
            "Dir::State": state,
            "Dir::Cache": state,
            "Dir::State::status": state / "status",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt, "update")
        run(
            *apt, "install", "--download-only", "--no-install-recommends", "openjdk-17-jre-headless"
        )
        root = state / "root"
        for package in (state / "archives").glob("*.deb"):
            run("dpkg", "--extract", package, root)
        for link in filter(Path.is_symlink, list(root.rglob("*"))):
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(f"{root}{target}", link.parent))
        return root


class OldGlibc(Platform):
    """The system's libraries are out of reach, and glibc is 2.28."""

    target = "linux-x86_64"

    def __init__(self):
        self.home = fetch("old-glibc", "linux-64", *RUNTIMES, "sysroot_linux-64=2.28")
        self.install(self.home / f"lib/python{VERSION}/site-packages", "tokenizers")
        self.variables = {"JAVA_HOME": str(self.home / "lib/jvm")}

    def steps(self):
        libraries = self.home / "x86_64-conda-linux-gnu/sysroot/lib64"
        enter = Path(__file__).with_name("on_old_glibc.py")
        isolate = ["unshare", "--map-root-user", "--mount", sys.executable, enter]
        return {"README": [*isolate, libraries, self.home, ROOT]}


PLATFORMS = {
    "windows": Windows,
    "arm": Arm,
    "old-glibc": OldGlibc,
    "free-threaded": FreeThreaded,
    "thread-sanitizer": Sanitized,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*PLATFORMS, "macos"]
    parser.add_argument("names", nargs="*", default=names, help=f"of {', '.join(names)}; or here")
    parser.add_argument("--only", action="append", help="a step, such as workers or lifecycle")
    options = parser.parse_args()
    results = {}
    for name in options.names:
        if name == "macos":
            build_wheel.build("macos-arm64", VERSION, ROOT / ".tools/wheels")
            results["macos: built, not run"] = True
            continue
        platform = {**PLATFORMS, "here": Here}[name]()
        for step, command in platform.steps().items():
            if step in (options.only or [step]):
                print(f"== {name}: {step}", flush=True)
                results[f"{name}: {step}"] = platform.call(command)
    for step, passed in results.items():
        print(f"{'ok  ' if passed else 'FAIL'}  {step}")
    return 0 if results and all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
