"""The table of column roles: every kind of input that has a value for each row.

Keyword lists, flags, help, validation, memory estimates and the state file all read this table.
"""

from dataclasses import dataclass
from typing import Literal

# What a column holds, which decides how it is read and validated. Keys are any values that can be told apart.
# Values are anything at all, gaps included. No metric reads them, so only rows in memory carry them.
Content = Literal["labels", "keys", "scores", "probabilities", "logits", "amounts", "counts", "values"]


@dataclass(frozen=True, eq=False)
class ColumnRole:
    """What a column is for.

    `name` is what state files call it, so it never changes. `scope` says whether a job has one such column,
    one for each model, or any number of them. `or_number` allows one number for all rows in its place.
    `only_for` names the one call that takes it, if the others do not.
    """

    name: str
    keyword: str
    flag: str
    content: Content
    summary: str
    scope: Literal["job", "model", "many"] = "job"
    or_number: bool = False
    only_for: str | None = None

    @property
    def title(self) -> str:
        """What a result calls it."""
        return _TITLES.get(self.name, self.name)

    @property
    def is_categorical(self) -> bool:
        return self.content in ("labels", "keys")

    @property
    def allows_missing(self) -> bool:
        """Whether a missing value is a value like any other, which is neither refused nor dropped."""
        return self.content == "values" or self.scope == "many"

    @property
    def holds_scores(self) -> bool:
        """Whether it holds a model's scores, probabilities or logits."""
        return self.content in ("scores", "probabilities", "logits")

    @property
    def may_be_matrix(self) -> bool:
        """Whether there may be a column for each class or label."""
        return self.content == "labels" or self.holds_scores

    def bytes_a_row(self, width: int) -> int:
        """The memory that a row takes. Labels in several columns are booleans; numbers are copied to order them."""
        if self.content == "logits":  # kept as probabilities and log-odds too, and ranked as both
            return 64 * width
        return 8 + 2 * width if self.content == "labels" else 16 * width - 8


ROLES = (
    ColumnRole("truth", "y_true", "--truth", "labels", "the right answers; several columns for multilabel"),
    ColumnRole("pred", "y_pred", "--pred", "labels", "predicted labels", "model"),
    ColumnRole("score", "y_score", "--score", "scores", "higher means positive; or a column for each class", "model"),
    ColumnRole("proba", "y_proba", "--proba", "probabilities", "a probability for each class, as in 'p_*'", "model"),
    ColumnRole(
        "logits", "y_logits", "--logits", "logits", "logits or log-probabilities; or one for each class", "model"
    ),
    ColumnRole(
        "confidence", "y_confidence", "--pred-confidence", "probabilities", "the predicted label's probability", "model"
    ),
    ColumnRole("correct", "correct", "--correct", "labels", "whether each answer was right; needs no truth", "model"),
    ColumnRole("weight", "sample_weight", "--weight", "amounts", "sampling weights; 0 means the row is absent"),
    ColumnRole("count", "count", "--count", "counts", "how many identical rows each row stands for"),
    ColumnRole("cluster", "cluster", "--cluster", "keys", "rows that are not independent, such as one patient's"),
    ColumnRole("fold", "fold", "--fold", "keys", "the fold of cross-validation in which each row was held out"),
    ColumnRole("repeat", "repeat", "--repeat", "keys", "which repetition of cross-validation, or which seed"),
    ColumnRole("within", "within", "--within", "keys", "average each metric over these groups, such as users"),
    ColumnRole("cost_fp", "cost_fp", "--cost-fp", "amounts", "the price of a false alarm", or_number=True),
    ColumnRole("cost_fn", "cost_fn", "--cost-fn", "amounts", "the price of a miss", or_number=True),
    ColumnRole("by", "by", "--by", "keys", "report each segment too", "many"),
    ColumnRole("row_id", "row_id", "--id", "values", "names rows in listings"),
    ColumnRole("features", "features", "--features", "values", "the columns to search", "many", only_for="diagnose"),
)
_TITLES = {"pred": "predicted", "proba": "probabilities", "correct": "right or wrong", "row_id": "id"}
BY_NAME = {role.name: role for role in ROLES}
BY_KEYWORD = {role.keyword: role for role in ROLES}
OUTPUT_ROLES = tuple(role for role in ROLES if role.scope == "model")
