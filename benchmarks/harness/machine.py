"""Describes the run that figures come from."""

import datetime
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

from harness import subjects


def _processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else "unnamed processor"


def describe() -> dict[str, str]:
    """Gives the date, the hardware and the versions."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    java = subprocess.check_output([subjects.java(), "--version"], text=True).splitlines()[0]
    versions = {
        "Python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        "JPype": metadata.version("jpype1"),
        **subjects.VERSIONS,
    }
    return {
        "date": datetime.date.today().isoformat(),
        "hardware": f"{_processor()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.machine()}",
        "software": ", ".join(
            [" ".join(java.split()[:2]), *(f"{name} {v}" for name, v in versions.items())]
        ),
    }
