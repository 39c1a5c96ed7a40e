"""Results as Markdown."""

from collections import defaultdict

import numpy as np

WIDEST = 1.1
BIAS_LEFT = 1 / 3


def missed(result):
    return result.held < result.target - 1e-9


def flattered(result):
    """Whether the uncorrected bias is large enough for a third of it to be measured: two standard errors."""
    return abs(result.usual_bias) * BIAS_LEFT > 2 * result.bias_error


def markdown(results):
    def kind(result):
        return "size" if result.question.endswith("test") else "bias" if result.question.startswith("expected") else ""

    kinds = _grouped(results, kind)
    tables = [_coverage(kinds[""]), _sizes(kinds["size"]), _forecasts(kinds["bias"]), _misses(results)]
    return "\n\n".join(filter(None, tables))


def _grouped(results, key):
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def _by_question(results):
    return _grouped(results, lambda result: (result.family, result.question)).items()


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) if rows else ""


def _over(reduce, values, form):
    values = [each for each in values if np.isfinite(each)]
    return format(reduce(values), form) if values else ""


def _held(group):
    held, usual = [each.held for each in group], [each.usual_held for each in group]
    return (
        f"{sum(map(missed, group))} of {len(group)}",
        _over(min, held, ".1%"),
        _over(np.mean, held, ".1%"),
        _over(min, usual, ".1%"),
        _over(np.mean, usual, ".1%"),
    )


_HELD = ["Rows", "Question", "Cells missed", "Lowest", "Mean", "Textbook lowest", "Textbook mean"]


def _coverage(results):
    rows = []
    for key, group in _by_question(results):
        widths = [each.width for each in group if each.large]
        wide = f"{sum(each > WIDEST for each in widths)} of {len(widths)}" if widths else ""
        variance = _over(np.median, [each.variance for each in group if each.large], ".2f")
        rows.append([*key, *_held(group), wide, _over(max, widths, ".2f"), variance])
    return _table([*_HELD, "Too wide", "Widest", "Variance"], rows)


def _sizes(results):
    rows = [
        [
            *key,
            _held(group)[0],
            _over(max, [1 - each.held for each in group], ".1%"),
            _over(max, [1 - each.usual_held for each in group], ".1%"),
        ]
        for key, group in _by_question(results)
    ]
    return _table([*_HELD[:3], "Largest size", "Textbook largest"], rows)


def _forecasts(results):
    rows = []
    for key, group in _by_question(results):
        left = [abs(each.bias / each.usual_bias) for each in group if flattered(each)]
        biased = f"{sum(each > BIAS_LEFT for each in left)} of {len(left)}"
        rows.append([*key, *_held(group), biased, _over(max, left, ".2f")])
    return _table([*_HELD[:5], "Uncorrected lowest", "Uncorrected mean", "Too biased", "Most bias left"], rows)


def _misses(results):
    rows = [
        [each.question, each.label, f"{each.held:.1%}", f"{each.target:.1%}", each.samples or "exact"]
        for each in results
        if missed(each)
    ]
    rows += [
        [each.question, each.label, f"bias {each.bias:+.4f}", f"a third of {each.usual_bias:+.4f}", each.samples]
        for each in results
        if flattered(each) and abs(each.bias) > BIAS_LEFT * abs(each.usual_bias)
    ]
    return _table(["Missed question", "Cell", "Held", "Target", "Samples"], rows)
