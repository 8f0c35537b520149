"""Builds ScoreJob, and runs it on two executor processes on loopback with pyspark's Spark."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def _spark() -> Path:
    found = importlib.util.find_spec("pyspark")
    if found is None or found.origin is None:
        sys.exit("Spark is missing: run `make setup`, or install pyspark in this environment.")
    return Path(found.origin).parent


def packcall_jar() -> str:
    """Gives the jar that matches this environment's packcall."""
    command = [sys.executable, "-m", "packcall", "classpath"]
    return subprocess.check_output(command, text=True).strip()


def build(folder: Path) -> Path:
    """Compiles the job against that Spark's jars, and gives its jar."""
    classes, jar = folder / "classes", folder / "score.jar"
    libraries = os.pathsep.join([packcall_jar(), str(_spark() / "jars" / "*")])
    sources = sorted(HERE.glob("src/main/java/example/*.java"))
    subprocess.run(["javac", "-proc:none", "-cp", libraries, "-d", classes, *sources], check=True)
    subprocess.run(["jar", "--create", "--file", jar, "-C", classes, "."], check=True)
    return jar


def variables(folder: Path) -> dict[str, str]:
    """Gives Spark a home in `folder`, as executors write there, and keeps it on loopback."""
    home = folder / "spark"
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(_spark() / part)
    return {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_SCALA_VERSION": "2.13",
    }


SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",  # two executors, each with one core and 1 GiB
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.executorEnv.PACKCALL_PYTHON": sys.executable,
    "spark.executor.extraJavaOptions": "-Xss8m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
}


def main() -> int:
    """Gives the exit status of spark-submit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a CSV file or folder with the header id,amount")
    parser.add_argument("output", type=Path, help="a folder to create, for the scores")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, help="a model with the feed amount and fetch score")
    source.add_argument("--code", type=Path, default=HERE / "scoring.py", help="another scoring.py")
    parser.add_argument("--workers", type=int, default=0, help="Python processes an executor")
    options = parser.parse_args()
    shipped = options.model or options.code
    for path in (options.input, shipped):
        if not path.exists():
            parser.error(f"{path} does not exist")
    if options.output.exists():
        parser.error(f"{options.output} exists already; name a new folder")

    settings = {**SETTINGS, "spark.packcall.workers": options.workers}
    with tempfile.TemporaryDirectory(prefix="packcall-spark-") as scratch:
        environment = {**os.environ, **variables(Path(scratch))}
        command: list[str | Path] = [
            Path(environment["SPARK_HOME"], "bin", "spark-submit"),
            *(f"--conf={name}={value}" for name, value in settings.items()),
            *("--jars", packcall_jar(), "--files", shipped.resolve().as_uri()),
            *("--class", "example.ScoreJob", build(Path(scratch))),
            *(options.input.resolve(), options.output.resolve()),
            *([shipped.resolve().name] if options.model else []),
        ]
        return subprocess.run(command, env=environment, cwd=scratch).returncode


if __name__ == "__main__":
    sys.exit(main())
