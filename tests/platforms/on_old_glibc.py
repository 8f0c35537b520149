"""Runs the README's examples in a root whose only libraries are conda's, and glibc 2.28.

Arguments: that glibc's folder, the conda environment, the repository. It needs a mount namespace.
"""

import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

libraries, home, repository = map(Path, sys.argv[1:])
docs = runpy.run_path(str(repository / "tests/test_docs.py"))
java, python = (docs["blocks"](repository / "README.md", each) for each in ("java", "python"))
on_workers = [
    code.replace("Python.start()", "Python.builder().workers(1).start()", 1) for code in java
]
models = home / "models"
download = "from packcall.models import load; load('Xenova/all-MiniLM-L6-v2', task='embed')"
subprocess.run(
    [home / "bin/python", "-c", download], env={**os.environ, "HF_HOME": models}, check=True
)
version = "import os\nprint(os.confstr('CS_GNU_LIBC_VERSION'))  # glibc 2.28\n"

with tempfile.TemporaryDirectory() as root:
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", root], check=True)
    try:
        for source, place in [
            (libraries, "lib64"),
            ("/proc", "proc"),
            ("/dev", "dev"),
            ("/sys", "sys"),
            (home, home),
        ]:
            (target := Path(f"{root}/{place}")).mkdir(parents=True)
            subprocess.run(["mount", "--rbind", source, target], check=True)
        Path(root, "tmp").mkdir(exist_ok=True)
        for code in (version + python[0], *java, *on_workers):
            is_java = code.startswith("import org")
            name = "Example.java" if is_java else "example.py"
            Path(root, name).write_text(docs["java_class"]("Example", code) if is_java else code)
            command = [home / "bin/python", *(["-m", "packcall", "java"] * is_java), name]
            variables = {**os.environ, "LD_LIBRARY_PATH": str(home / "lib")}
            variables |= {"HF_HOME": str(models), "HF_HUB_OFFLINE": "1"}
            output = subprocess.check_output(
                command,
                env=variables,
                text=True,
                preexec_fn=lambda: (os.chroot(root), os.chdir("/")),
            )
            print(output, end="")
            if not docs["prints_what_it_says"](code, output):
                sys.exit("that is not what the README says")
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)
