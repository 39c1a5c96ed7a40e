"""Fitting the settings to the rows, once those are known. No option is silently ignored."""

from dataclasses import replace

from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inputs.classes import read_label
from fourfold.inputs.prices import check_price_table
from fourfold.keywords import option
from fourfold.summaries.summary import Summary


def fit_settings(summary: Summary, settings: Settings) -> Settings:
    """Refuse the options that these rows cannot honour, and read those that name classes."""
    _check_decision_options(summary, settings)
    _check_interval(summary, settings)
    if settings.class_spec.from_text:
        labels = summary.classes.labels
        settings = replace(settings, background=tuple(read_label(str(each), labels) for each in settings.background))
    return settings if settings.costs is None else _with_cost_table(summary, settings)


def _check_decision_options(summary: Summary, settings: Settings) -> None:
    """Refuse thresholds, prices and a prevalence where the rows give them no meaning."""
    choosing = settings.maximize is not None or bool(settings.constraints)
    has_prices = settings.priced or settings.costs is not None or summary.priced_by_row
    about_thresholds = choosing or settings.threshold is not None or settings.thresholds is not None
    if summary.is_graded and about_thresholds:
        raise InputError(f"Rows of {option('correct')} have no scores, so they take no threshold, set or chosen.")
    if summary.is_graded and (has_prices or settings.arguments or settings.prevalence is not None):
        raise InputError(f"Rows of {option('correct')} have no classes, so they take no prices, beta or prevalence.")
    if summary.has_abstentions and (has_prices or settings.prevalence is not None):
        raise InputError(
            f"Prices and {option('prevalence')} need a decision in every row. Use {option('recode')} in place of "
            f"{option('abstain')} to say which class a row without an answer counts as."
        )
    two_class_options = {
        ("maximize", "subject_to"): choosing and summary.task == "multiclass",
        ("prevalence",): settings.prevalence is not None,
        ("cost_fp", "cost_fn"): summary.priced_by_row or (settings.priced and summary.task == "multiclass"),
        ("threshold",): settings.threshold is not None and summary.task == "multiclass",
    }
    instead = f"Give a table as {option('costs')}." if summary.task == "multiclass" else "Give each as one number."
    for keywords, given in two_class_options.items():
        if given and summary.task != "binary":
            names = " and ".join(map(option, keywords))
            remedy = instead if "cost_fn" in keywords else "Leave it out."
            raise InputError(f"These rows are {summary.task}, and {names} can serve two classes only. {remedy}")
    if summary.has_labels and about_thresholds:
        raise InputError(
            f"A threshold applies to scores, and predicted labels were given. Pass only {option('y_score')}."
        )
    if summary.priced_by_row and settings.prevalence is not None:
        raise InputError(
            f"A cost for each row cannot be restated at another prevalence. Use {option('sample_weight')}."
        )


def _check_interval(summary: Summary, settings: Settings) -> None:
    """Refuse a kind of interval that does not hold under the rows' sampling design."""
    if summary.design.grouping is not None and settings.confidence.interval not in ("auto", "none"):
        raise InputError(
            f"The {settings.confidence.interval} interval is for one test set, and these metrics are means over "
            f"{summary.design.grouping.over}. Leave {option('interval')} out."
        )
    if settings.confidence.interval in ("exact", "wilson") and not summary.design.is_simple:
        raise InputError(
            f"The {settings.confidence.interval} interval is for independent rows without weights. "
            f"Leave {option('interval')} out: the default respects weights and clusters."
        )


def _with_cost_table(summary: Summary, settings: Settings) -> Settings:
    """Check the table of costs against the classes. Of two classes, it becomes the two prices."""
    if summary.task == "multilabel" or summary.priced_by_row:
        raise InputError(
            f"A table of costs needs one class a row, and no other prices. "
            f"Use {option('cost_fp')} and {option('cost_fn')}."
        )
    table = check_price_table(settings.costs, summary.classes.labels, ordered=settings.ordered)
    if (positive := summary.classes.positive) is None:
        return replace(settings, costs=table)
    if table.diagonal().any():
        raise InputError("With two classes, right answers cost 0. Subtract each row's right answer from that row.")
    prices = {"cost_fp": table[1 - positive, positive].item(), "cost_fn": table[positive, 1 - positive].item()}
    return replace(settings, costs=None, arguments={**settings.arguments, **prices})
