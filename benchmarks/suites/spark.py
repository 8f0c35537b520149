"""The Spark example beside a PySpark pandas UDF: one function, one cluster, taking turns."""

import json
import math
import os
import runpy
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

BENCHMARKS = Path(__file__).resolve().parents[1]
EXAMPLE = BENCHMARKS.parent / "examples" / "spark"
sys.path[0] = str(BENCHMARKS)  # the other suites' names must not hide installed packages

from harness import install  # noqa: E402

QUICK = "--quick" in sys.argv
ROWS = 200_000 if QUICK else 20_000_000
WARM_UPS, SAMPLES = (1, 1) if QUICK else (2, 5)
LARGEST_AMOUNT = 1000


def _start(scratch: Path) -> Any:
    cluster = runpy.run_path(str(EXAMPLE / "local_cluster.py"))
    # pandas brings its own numpy, so the environment's comes first on the path.
    arrow = install.packages("pandas", "pandas>=2.2,<3", "pyarrow>=18")
    sys.path.append(str(arrow))
    os.environ |= cluster["variables"](scratch)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["PYTHONPATH"] = install.class_path([Path(np.__file__).parents[1], arrow])
    os.chdir(scratch)

    from pyspark.sql import SparkSession

    settings = {
        **cluster["SETTINGS"],
        "spark.jars": f"{cluster['packcall_jar']()},{cluster['build'](scratch)}",
        "spark.files": (EXAMPLE / "scoring.py").as_uri(),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def _measure(spark: Any) -> dict[str, list[float]]:
    import pandas as pd
    from pyspark.sql import DataFrame
    from pyspark.sql.functions import pandas_udf

    def risk(amounts: pd.Series) -> pd.Series:
        import scoring

        return pd.Series(scoring.risk(amounts.to_numpy()))

    amounts = spark.range(0, ROWS, 1, 4).selectExpr("id", f"double(id % {LARGEST_AMOUNT}) amount")
    contenders = {
        "packcall": DataFrame(spark._jvm.example.ScoreJob.byFunction(amounts._jdf), spark),
        "pandas UDF": amounts.select("id", pandas_udf(risk, "double")("amount").alias("score")),
    }
    plain_risk = runpy.run_path(str(EXAMPLE / "scoring.py"))["risk"]
    expected = plain_risk(np.arange(float(LARGEST_AMOUNT))).sum() * ROWS / LARGEST_AMOUNT

    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(WARM_UPS + SAMPLES):
        for name in sorted(contenders, reverse=turn % 2 == 1):
            start = time.perf_counter()
            [(ids, scores)] = contenders[name].selectExpr("sum(id)", "sum(score)").collect()
            seconds = time.perf_counter() - start
            if ids != ROWS * (ROWS - 1) // 2 or not math.isclose(scores, expected, rel_tol=1e-8):
                sys.exit(f"{name} gave wrong sums: {ids} and {scores}")
            if turn >= WARM_UPS:
                samples[name].append(round(seconds, 4))
    return samples


def main() -> None:
    """Prints the row."""
    with (
        tempfile.TemporaryDirectory(prefix="packcall-spark-") as scratch,
        _start(Path(scratch)) as spark,
    ):
        row = {
            "id": "spark-function",
            "work": f"Spark: a numpy function on {ROWS:,} rows",
            "unit": "s",
            "samples": _measure(spark),
            "targets": [{"against": ["pandas UDF"], "faster": 1}],
            "note": f"Spark {spark.version} on two executor processes with one core each. Both "
            "call the same function on batches of 10,000 rows, and the scores are summed. "
            f"{WARM_UPS} jobs of each come first, so starting Python is not timed.",
        }
    print(json.dumps(row))


if __name__ == "__main__":
    main()
