"""Ratios between rboost and its peers, and whether they reach a target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal

from benches.measurement import Measurement
from benches.report import Verdict, format_ratio

_QUANTITIES = {"seconds": "time", "memory": "memory", "file_size": "file size", "loss": "loss"}


@dataclass(frozen=True)
class Result:
    """A measured row: its label and each contestant's cell."""

    workload: str
    label: str
    cells: dict[str, Measurement]

    @property
    def rboost(self) -> Measurement:
        """rboost's cell, empty if it was left out."""
        return self.cells.get("rboost", Measurement())


@dataclass(frozen=True)
class Target:
    """A least ratio of the best peer's figure to rboost's, on `each` row or in geometric `mean`.

    Attributes
    ----------
    against : tuple of str
        The peers that count; all of them if empty.
    ceiling : bool
        Turns the ratio over, and makes the limits the most that rboost may cost.
    where, scope
        The rows that count, and the words for them.
    """

    each: float | None = None
    mean: float | None = None
    against: tuple[str, ...] = ()
    quantity: Literal["seconds", "memory", "file_size", "loss"] = "seconds"
    ceiling: bool = False
    where: Callable[[Result], bool] = lambda result: True
    scope: str = ""

    @property
    def heading(self) -> str:
        """What the ratio is."""
        peers = " or ".join(self.against) or "fastest peer"
        if self.ceiling:
            return f"{_QUANTITIES[self.quantity].capitalize()} over {peers}"
        return f"Speed-up on {peers}"

    def ratio(self, result: Result) -> float | None:
        """The row's ratio, if both sides were measured."""
        own: float | None = getattr(result.rboost, self.quantity)
        figures: list[float] = [
            figure
            for name, cell in result.cells.items()
            if name != "rboost" and name in (self.against or result.cells)
            if (figure := getattr(cell, self.quantity))
        ]
        if not own or not figures:
            return None
        return own / min(figures) if self.ceiling else min(figures) / own

    def judge(self, results: Sequence[Result]) -> list[Verdict]:
        """A verdict for each limit; a row on which rboost failed misses it."""
        rows = [result for result in results if self.where(result)]
        ratios = {row.label: ratio for row in rows if (ratio := self.ratio(row))}
        failures = sum(row.rboost.failed for row in rows)
        coverage = f"; {len(ratios)} of {len(rows)} rows" if len(ratios) < len(rows) else ""
        verdicts = []
        for limit, extent in ((self.each, "on every row"), (self.mean, "in geometric mean")):
            if limit is None or not rows:
                continue
            bound = "at most" if self.ceiling else "at least"
            wanted = f"{self.heading}: {bound} {limit:g}x {extent} {self.scope}".strip()
            if failures:
                verdicts.append(Verdict(wanted, f"rboost failed on {failures} rows", False))
            elif not ratios:
                verdicts.append(Verdict(wanted, "", None))
            else:
                value, found = self._worst(ratios) if extent == "on every row" else _mean(ratios)
                holds = value <= limit if self.ceiling else value >= limit
                verdicts.append(Verdict(wanted, found + coverage, holds))
        return verdicts

    def _worst(self, ratios: dict[str, float]) -> tuple[float, str]:
        label = (max if self.ceiling else min)(ratios, key=ratios.__getitem__)
        return ratios[label], f"worst {format_ratio(ratios[label])} ({label})"


def _mean(ratios: dict[str, float]) -> tuple[float, str]:
    mean = geometric_mean(ratios.values())
    return mean, format_ratio(mean)
