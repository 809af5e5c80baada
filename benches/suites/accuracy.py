"""Test loss under default settings on raw frames, and what columns of many levels cost."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from statistics import fmean, geometric_mean

from benches.accuracy import columns, tables
from benches.accuracy.models import FAMILIES, PEERS, evaluate
from benches.bench import Bench
from benches.data import Data
from benches.measurement import Measurement
from benches.report import Verdict, format_ratio, format_seconds

# The families that are held to the targets on categories.
JUDGED = ("rboost, forest", "rboost, gradient boosting")
ADDED_LEVELS = {"50 levels": 50, "1,000 levels": 1000, "5,000 levels": 5000, "a key": None}
SEEDS = 3
MOST_TIME = 1.5

# A figure for each row, by its label; None where a fit gave no result.
type Figures = dict[str, float | None]


class Fits:
    """Fits models in fresh processes, each only once on an unchanged table."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.n_seeds = 1 if bench.options.quick else SEEDS
        self.on_table = cache(lambda model, table: self.on(model, tables.load(table)))

    def on(self, model: str, data: Data) -> Measurement:
        """The model's fit time and losses."""
        n_seeds = self.n_seeds if model in FAMILIES else 1
        return self._bench.isolated(evaluate, model, data, self._bench.options.threads, n_seeds)


def run(bench: Bench) -> None:
    """Compare every model on every table, then judge the category splits."""
    fits = Fits(bench)
    _compare_models(bench, fits)
    for compare in (_compare_encodings, _compare_added_columns):
        for model in filter(bench.takes_part, JUDGED):
            compare(bench, fits, model)


def _compare_models(bench: Bench, fits: Fits) -> None:
    title, report = "Test loss under default settings", bench.report
    models = list(filter(bench.takes_part, [*PEERS, *FAMILIES]))
    if not (names := _chosen_tables(bench, title)) or not models:
        return
    note = (
        "Mean squared error, or the Brier score summed over the classes; then the fit time. "
        f"Seeds in each of rboost's losses: {fits.n_seeds}."
    )
    report.heading(title, note)
    report.header(["Table", *models])
    for name in names:
        report.row([name, *(_cell(fits.on_table(model, name)) for model in models)])
    for peer in filter(bench.takes_part, PEERS):
        means = []
        for model in models:
            ratios = [_over(fits.on_table(model, n), fits.on_table(peer, n)) for n in names]
            # A mean over some of the tables would not compare with its neighbours.
            means.append(f"**{geometric_mean(ratios):.3f}**" if all(ratios) else "")
        report.row([f"**Loss over {peer}, geometric mean**", *means])
    report.line()


def _compare_encodings(bench: Bench, fits: Fits, model: str) -> None:
    title, report = f"Columns of many levels: {model}", bench.report
    names = [n for n in _chosen_tables(bench, title) if columns.many_level_columns(tables.load(n))]
    if not names:
        return
    note = (
        f"The text columns of over {columns.FEW_LEVELS} levels as they are, behind scikit-learn's "
        "`TargetEncoder` (5 folds, `smooth=10`), and as integer codes. Encoding is not timed."
    )
    report.heading(title, note)
    ratio_names = ["Loss over encoder", "Loss over codes", "Time over codes"]
    report.header(["Table", "Text", "Encoder", "Codes", *ratio_names])
    over_encoder: Figures = {}
    over_codes: Figures = {}
    times: Figures = {}
    for name in names:
        data = tables.load(name)
        many = columns.many_level_columns(data)
        text = fits.on_table(model, name)
        encoded = fits.on(model, columns.target_encoded(data, many))
        codes = fits.on(model, columns.as_codes(data, many))
        over_encoder[name], over_codes[name] = _over(text, encoded), _over(text, codes)
        times[name] = _time_over(text, codes)
        ratios = _factor(over_encoder[name]), _factor(over_codes[name]), format_ratio(times[name])
        report.row([name, *map(_cell, (text, encoded, codes)), *ratios])
    report.line()
    verdicts = [
        _judge("Loss over TargetEncoder's", over_encoder, 1.01, _factor, in_mean=True),
        _judge("Loss over integer codes'", over_codes, 1.05, _factor),
        _judge("Fit time over integer codes'", times, MOST_TIME, format_ratio),
    ]
    report.verdicts(title, verdicts)


def _compare_added_columns(bench: Bench, fits: Fits, model: str) -> None:
    title, report = f"A useless column added: {model}", bench.report
    if not (names := _chosen_tables(bench, title)):
        return
    note = (
        "The rise in loss with the column as text / as integer codes; then the fit time with text "
        "over that with codes."
    )
    report.heading(title, note)
    report.header(["Table", "Without", *ADDED_LEVELS])
    excess: Figures = {}
    times: Figures = {}
    for name in names:
        plain, cells = fits.on_table(model, name), []
        for added, n_levels in ADDED_LEVELS.items():
            label, data = f"{name}, {added}", columns.with_noise(tables.load(name), n_levels)
            text = fits.on(model, data)
            codes = fits.on(model, columns.as_codes(data, [columns.NOISE]))
            times[label] = _time_over(text, codes)
            if (of_text := _over(text, plain)) and (of_codes := _over(codes, plain)):
                excess[label] = of_text - of_codes
                rises = f"{_percent(of_text - 1)} / {_percent(of_codes - 1)}"
                cells.append(f"{rises}; {format_ratio(times[label])}")
            else:
                excess[label] = None
                cells.append(text.remark or codes.remark)
        report.row([name, _cell(plain), *cells])
    report.line()
    verdicts = [
        _judge("Rise in loss beyond integer codes'", excess, 0.02, _percent),
        _judge("Fit time over integer codes'", times, MOST_TIME, format_ratio),
    ]
    report.verdicts(title, verdicts)


def _chosen_tables(bench: Bench, title: str) -> Sequence[str]:
    chosen = [name for name in tables.NAMES if bench.selects(title, name, name)]
    if absent := [name for name in chosen if not tables.path_of(name).exists()]:
        bench.report.paragraph(
            f"{title}: left out, with no file in RBOOST_TABLES or RBOOST_DATA: {', '.join(absent)}."
        )
    return [name for name in chosen if name not in absent]


def _judge(
    quantity: str,
    figures: Mapping[str, float | None],
    limit: float,
    show: Callable[[float], str],
    in_mean: bool = False,
) -> Verdict:
    wanted = f"{quantity}: at most {show(limit)} {'in geometric mean' if in_mean else 'everywhere'}"
    measured = {label: figure for label, figure in figures.items() if figure is not None}
    if len(measured) < len(figures):
        return Verdict(wanted, f"no result in {len(figures) - len(measured)} cases", False)
    if in_mean:
        mean = geometric_mean(measured.values())
        return Verdict(wanted, show(mean), mean <= limit)
    worst = max(measured, key=measured.__getitem__)
    misses = sum(figure > limit for figure in measured.values())
    found = f"worst {show(measured[worst])} ({worst}); {misses} of {len(measured)} miss"
    return Verdict(wanted, found, not misses)


def _over(fit: Measurement, other: Measurement) -> float | None:
    return fmean(fit.scores) / fmean(other.scores) if fit.scores and other.scores else None


def _time_over(fit: Measurement, other: Measurement) -> float | None:
    return fit.seconds / other.seconds if fit.seconds and other.seconds else None


def _cell(fit: Measurement) -> str:
    return f"{fmean(fit.scores):.5g}; {format_seconds(fit.seconds)}" if fit.seconds else fit.remark


def _factor(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.3f}"


def _percent(share: float) -> str:
    return f"{100 * share:+.1f} %"
