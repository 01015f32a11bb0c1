"""Expectation-maximisation with restarts."""

from collections.abc import Callable
from dataclasses import dataclass

from .._utils.threads import progress
from .._utils.types import Theta

# From parameters to the mean log-likelihood of an observation and the summed statistics.
Expectation = Callable[[Theta], tuple[float, Theta]]
Maximization = Callable[[Theta, Theta], Theta]


@dataclass
class Run:
    theta: Theta
    history: list[float]
    converged: bool


def climb(
    theta: Theta, expect: Expectation, maximize: Maximization, max_iter: int, tol: float
) -> Run:
    """Iterate until the mean log-likelihood changes by less than `tol`."""
    history: list[float] = []
    for _ in progress(range(max_iter), max_iter, "EM"):
        value, totals = expect(theta)
        theta = maximize(theta, totals)
        history.append(value)
        if len(history) > 1 and abs(value - history[-2]) < tol:
            return Run(theta, history, converged=True)
    return Run(theta, history, converged=False)


def best_run(runs: list[Run], expect: Expectation) -> Run:
    return runs[0] if len(runs) == 1 else max(runs, key=lambda run: expect(run.theta)[0])
