"""What any result contributes to a paper."""

from fourfold.errors import InputError
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.report import Report
from fourfold.keywords import command
from fourfold.render.paper.methods import Methods, methods_of
from fourfold.render.paper.tables import Exhibit, exhibits


def manuscript(result: object) -> tuple[list[Exhibit], Methods]:
    """The tables and the methods. Those of a check are its comparison's, or else its report's."""
    if isinstance(result, Check):
        result = result.comparison or result.report
    if not isinstance(result, Report | Comparison):
        raise InputError(f"This result has no table for a paper. Make one from the report of {command('evaluate')}.")
    return exhibits(result), methods_of(result)
