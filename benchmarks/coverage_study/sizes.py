"""How often the other tests reject a null that is true: McNemar's, the baseline's, segments' and crossings'."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom

import fourfold as ff
from coverage_study import designs, judging
from coverage_study.populations import CLUSTERED, FEW_CLUSTERS, INDEPENDENT, WEIGHTED, Population
from coverage_study.running import SIZE, Case, Outcomes
from fourfold.decisions.dominance import dominance
from fourfold.evaluation.baselines import binomial_p_value, paired_p_value
from fourfold.inference.paired import paired
from fourfold.inference.testing import holm, mcnemar
from fourfold.metrics.counting import accuracy, baseline_accuracy
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary

_mcnemar = cache(partial(mcnemar, exact=False))


def cases():
    def case(family, question, label, draw, *arguments, **options):
        return Case(family, label, {question: 1 - SIZE}, partial(draw, *arguments), **options)

    for rows, share in product((10, 20, 50, 100, 200, 500), (0.02, 0.05, 0.1, 0.2, 0.4)):
        label = f"{rows} rows, {share} discordant"
        yield case("independent", "McNemar test", label, _discordant, rows, share, exact=True)
    for design in (INDEPENDENT, WEIGHTED, FEW_CLUSTERS):
        for rows, prevalence, found in product((100, 1000), (0.1, 0.3, 0.5), (0.3, 0.9)):
            label = f"{rows} rows, prevalence {prevalence}, recall {found}"
            yield case(design.family, "baseline test", label, _baseline, design, rows, prevalence, found)
    for design in (INDEPENDENT, WEIGHTED, CLUSTERED):
        for shares, rows in (((0.5, 0.5), 300), ((0.05, 0.15, 0.8), 2000), ((0.125,) * 8, 1200)):
            label = f"{rows} rows in {len(shares)} segments"
            for name in ("roc_auc", "f1"):
                yield case(
                    design.family, "segment test", f"{name}, {label}", _flags, design, shares, rows, name, most=600
                )
        yield case(design.family, "Holm test", "1000 rows in 5 segments", _holm, design, 5, 1000, most=600)
        for rows, lifted in ((100, False), (100, True), (1000, True)):
            label = f"{rows} rows, {'one curve higher from FPR 0.3 on' if lifted else 'equal curves'}"
            yield case(design.family, "crossing test", label, _crossing, design, rows, lifted, most=600)


def _discordant(rows, share, random, count, wanted):
    kept = usual = 0.0
    for total in range(int(binom.isf(1e-9, rows, share)) + 1):
        first = np.arange(total + 1)
        chances = binom.pmf(total, rows, share) * binom.pmf(first, total, 0.5)
        kept += chances @ [_mcnemar(each, total - each) >= 0.05 for each in range(total + 1)]
        usual += chances @ (abs(2 * first - total) <= judging.Z * np.sqrt(total))
    return {wanted[0]: Outcomes(kept, usual)}


def _baseline(design, rows, prevalence, found, random, count, wanted):
    """As many false alarms as positives found: the model's accuracy is that of flagging nobody."""
    cuts, kept = ndtri([found, found * prevalence / (1 - prevalence)]), []
    for bare, latent in design.sample(random, count, rows, prevalence):
        summary = Summary(replace(bare, predicted=latent[0] < np.where(bare.truth, *cuts)))
        own, baseline = (metric.measure(summary).value for metric in (accuracy, baseline_accuracy))
        kept.append([paired_p_value(summary), binomial_p_value(summary, own, baseline)])
    return {wanted[0]: Outcomes(*np.transpose(kept) >= 0.05)}


def _segment_of(design, shares, rows):
    """Segments hold whole clusters, as a site holds patients."""
    member = design.members(rows)
    place = np.arange(rows) / rows if member is None else member / design.clusters
    return np.cumsum(shares[:-1]).searchsorted(place, "right")


def _flags(design, shares, rows, name, random, count, wanted):
    population, by, kept = Population("wide", 0.85), _segment_of(design, shares, rows), []
    for (summary,) in designs.sample(design, [population], 0, rows, 0.2, random, count):
        own = summary.rows
        outputs = {"y_pred": own.predicted} if name == "f1" else {"y_score": own.scores}
        weight = own.weights and own.mass.weight
        report = ff.evaluate(own.truth, **outputs, by=by, metrics=name, sample_weight=weight, cluster=own.cluster)
        kept.append(not any(group.differs for group in report.groups))
    return {wanted[0]: Outcomes(np.array(kept))}


def _holm(design, segments, rows, random, count, wanted):
    """The family that `compare` corrects over: all the rows, and each segment."""
    by, kept = _segment_of(design, (1 / segments,) * segments, rows), []
    parts = [slice(None), *((by == each).nonzero()[0] for each in range(segments))]
    for models in designs.sample(design, [Population("wide", 0.8)] * 2, 0.7, rows, 0.3, random, count):
        pairs = [Pair(*(Summary(summary.rows.take(part)) for summary in models)) for part in parts]
        p_values = [paired(roc_auc, pair, judging.CONFIDENCE).p_value for pair in pairs]
        kept.append([np.nanmin(holm(p_values)), np.nanmin(p_values)])
    return {wanted[0]: Outcomes(*np.transpose(kept) >= 0.05)}


def _crossing(design, rows, lifted, random, count, wanted):
    """The hardest null is a curve that equals the other in one part and is clearly higher in the rest."""
    found = []
    for first, second in designs.sample(design, [Population("wide", 0.75)] * 2, 0.7, rows, 0.3, random, count):
        own = second.rows
        scores = np.where(lifted & own.truth & (own.scores < -0.3), (own.scores + 0.3) / 5 - 0.3, own.scores)
        pair = Pair(first, Summary(replace(own, scores=scores)))
        found.append(dominance(pair, ("old", "new"), None, judging.CONFIDENCE))
    kept = [[not each.beyond_noise, each.relation != "crossing"] for each in found]
    return {wanted[0]: Outcomes(*np.transpose(kept))}
