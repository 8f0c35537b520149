"""Commons Math, in a JVM of its own, minimises a function written with numpy."""

from typing import Any

import numpy as np

import packcall


def rosenbrock(x: np.ndarray[Any, Any]) -> float:
    """A curved valley, whose lowest point is at (1, 1, ...)."""
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def main() -> None:
    """Prints the lowest point."""
    with packcall.spawn_jvm(maven=["org.apache.commons:commons-math3:3.6.1"]) as jvm:

        def optim(name: str) -> Any:
            return jvm.java_class(f"org.apache.commons.math3.optim.{name}")

        best = optim("nonlinear.scalar.noderiv.PowellOptimizer")(1e-12, 1e-14).optimize(
            optim("MaxEval")(100_000),
            optim("nonlinear.scalar.ObjectiveFunction")(rosenbrock),
            optim("nonlinear.scalar.GoalType").MINIMIZE,
            optim("InitialGuess")(np.zeros(3)),
        )
        print(best.getPoint().round(3))


if __name__ == "__main__":
    main()
