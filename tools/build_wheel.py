"""Builds a wheel for any system from x86-64 Linux.

GCC, and another system's or version's Python headers, come from conda-forge into .tools. For macOS
the compiler is zig.
"""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = str(Path(sys.executable).with_name("uv"))


@dataclass(frozen=True)
class Target:
    system: str
    conda: str
    uv: str
    tag: str
    suffix: str


def _linux(cpu: str, conda: str) -> Target:
    return Target(
        *("Linux", conda, f"{cpu}-manylinux_2_28"),
        *(f"manylinux_2_17_{cpu}", f".cpython-{{}}-{cpu}-linux-gnu.so"),
    )


TARGETS = {
    "linux-x86_64": _linux("x86_64", "linux-64"),
    "linux-aarch64": _linux("aarch64", "linux-aarch64"),
    "macos-arm64": Target(
        *("Darwin", "osx-arm64", "aarch64-apple-darwin"),
        *("macosx_13_0_arm64", ".cpython-{}-darwin.so"),
    ),
    "windows-x86_64": Target(
        *("Windows", "win-64", "x86_64-pc-windows-msvc"),
        *("win_amd64", ".cp{}-win_amd64.pyd"),
    ),
}
HERE = (
    f"linux-{platform.machine()}",
    "{}.{}".format(*sys.version_info) + getattr(sys, "abiflags", ""),
)

# What a Windows JDK's jni_md.h declares. That of Linux serves the others.
_WINDOWS_JNI = """
#define JNIEXPORT __declspec(dllexport)
#define JNIIMPORT __declspec(dllimport)
#define JNICALL __stdcall
using jint = long;
using jlong = long long;
using jbyte = signed char;
"""


def fetch(name: str, conda_platform: str, *packages: str) -> Path:
    """A folder in .tools with these packages of conda-forge's."""
    prefix = ROOT / ".tools" / name
    if not (prefix / "fetched").exists():
        conda = shutil.which("micromamba")
        if not conda:
            sys.exit(f"{name} is fetched from conda-forge with micromamba: install that.")
        print(f"Fetching {name} into .tools", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        create = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        create += ["--override-channels", "--channel=conda-forge", f"--platform={conda_platform}"]
        variables = {"CONDA_OVERRIDE_OSX": "13.0", "CONDA_OVERRIDE_GLIBC": "2.28", **os.environ}
        subprocess.run([*create, *packages], env=variables, stdout=sys.stderr, check=True)
        (prefix / "fetched").touch()
    return prefix


def python_package(version: str) -> str:
    series = version.removesuffix("t")
    build = "*_cp314t" if version == "3.14t" else "*_cp314" if series == "3.14" else "*_cpython"
    return f"python={series}.*={build.replace('314', series.replace('.', ''))}"


def install(target: Target, version: str, folder: Path, *packages: str) -> None:
    """Unpacks another system's wheels."""
    options = [f"--python-platform={target.uv}", f"--python-version={version.removesuffix('t')}"]
    command = [UV, "pip", "install", "--quiet", f"--python={sys.executable}", *options]
    subprocess.run([*command, f"--target={folder}", *packages], check=True)


def _headers(name: str, version: str, scratch: Path) -> tuple[list[Path], Path | None]:
    """The folders, and the library to link to."""
    target = TARGETS[name]
    install(target, version, scratch, "numpy>=2")
    numpy = scratch / "numpy/_core/include"
    if (name, version) == HERE:
        own = Path(sysconfig.get_path("include"))
        # Debian keeps the real pyconfig.h in a folder beside this one.
        if (beside := own.parent / sysconfig.get_config_var("MULTIARCH")).is_dir():
            (scratch / beside.name).mkdir()
            (scratch / beside.name / own.name).symlink_to(beside / own.name)
        return [own, numpy, scratch], None
    prefix = fetch(f"headers-{name}-{version}", target.conda, "--no-deps", python_package(version))
    folders = [next((prefix / "include").rglob("Python.h")).parent, numpy]
    if target.system != "Windows":
        return folders, None
    (scratch / "jni_md.h").write_text(_WINDOWS_JNI)
    return [*folders, scratch], prefix / f"libs/python{version.replace('.', '')}.lib"


def gcc_for(target: Target) -> Path:
    old_glibc = [f"sysroot_{target.conda}=2.17"] if target.system == "Linux" else []
    home = fetch(f"gcc-{target.conda}", "linux-64", f"gxx_impl_{target.conda}=14", *old_glibc)
    return next(home.glob("bin/*-*-g++"))


def _compiler(target: Target, quick: bool) -> str:
    """As a shell script."""
    if target.system == "Darwin":
        zig = f"exec {shlex.quote(sys.executable)} -m ziglang {{}} -target aarch64-macos.13.0 -g0"
        full = zig.format("c++") + ' -fno-sanitize=undefined "$@"'
        # To link C++, zig first spends minutes on building its library.
        bare = zig.format("cc" if quick else "c++") + ' -shared -undefined dynamic_lookup "$@"'
        return f'case " $* " in *" -c "*) {full};; *) {bare};; esac'
    linking = "-static" if target.system == "Windows" else ""
    return f'exec {shlex.quote(str(gcc_for(target)))} {linking} "$@"'


def build(name: str, version: str, out: Path, *, quick: bool = False) -> Path:
    """A `quick` one is not optimised, and takes warnings for errors."""
    target, abi = TARGETS[name], version.replace(".", "")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        includes, library = _headers(name, version, scratch)
        compiler = scratch / "c++"
        compiler.write_text(f"#!/bin/sh\n{_compiler(target, quick)}\n")
        compiler.chmod(0o755)
        definitions = {
            "CMAKE_SYSTEM_NAME": target.system,
            "CMAKE_CXX_COMPILER": compiler,
            "CMAKE_CXX_FLAGS": "-DPy_GIL_DISABLED=1" if "t" in abi else "",
            "CMAKE_LINK_DEPENDS_USE_LINKER": "OFF",  # which zig's does not know
            "CMAKE_MODULE_LINKER_FLAGS": "" if target.system == "Darwin" else "-s",
            "PACKCALL_INCLUDES": ";".join(map(str, includes)),
            "PACKCALL_LIBPYTHON": library or "",
            "PACKCALL_SUFFIX": target.suffix.format(abi),
            "PACKCALL_WERROR": "ON" if quick else "OFF",
        }
        settings = [f"-Ccmake.define.{key}={value}" for key, value in definitions.items()]
        settings += ["-Cinstall.strip=false", *(["-Ccmake.build-type=None"] * quick)]
        command = [UV, "build", "--wheel", f"--python={sys.executable}", f"--out-dir={scratch}"]
        if (done := subprocess.run([*command, *settings, ROOT], capture_output=True)).returncode:
            sys.exit((done.stdout + done.stderr).decode(errors="replace"))
        tags = [f"--python-tag=cp{abi.removesuffix('t')}", f"--abi-tag=cp{abi}"]
        retag = [sys.executable, "-m", "wheel", "tags", "--remove", f"--platform-tag={target.tag}"]
        subprocess.run([*retag, *tags, *scratch.glob("*.whl")], check=True)
        (wheel,) = scratch.glob("*.whl")
        out.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, out / wheel.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "wheels",
        nargs="*",
        metavar="SYSTEM:PYTHON",
        default=[":".join(HERE)],
        help=f"such as windows-x86_64:3.13; the systems are {', '.join(TARGETS)}",
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--quick", action="store_true", help="only to see that it builds")
    options = parser.parse_args()
    for each in options.wheels:
        name, _, version = each.partition(":")
        if name not in TARGETS or not version:
            parser.error(f"{each}: give SYSTEM:PYTHON, with one of {', '.join(TARGETS)}")
        build(name, version, options.out, quick=options.quick)


if __name__ == "__main__":
    main()
