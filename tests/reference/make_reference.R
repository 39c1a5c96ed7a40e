# Writes reference.json: what R's packages give on the example data, and on two made-up tables that this writes too.
# Run it from the repository's root: Rscript tests/reference/make_reference.R
# It needs pROC, yardstick, caret, e1071 and jsonlite.

here <- "tests/reference"

# The data ------------------------------------------------------------------------------------------------------------

set.seed(1)
saved <- function(table, file) {
  write.csv(table, file.path(here, file), row.names = FALSE, quote = FALSE)
  read.csv(file.path(here, file))
}

# Two classes, with weak scores of which one is mostly ties.
ill <- runif(150) < 0.35
marker <- round(ill + rnorm(150), 2)
risk <- round(plogis(marker - 1), 3)
screening <- saved(data.frame(
  outcome = ifelse(ill, "ill", "well"), marker = marker, grade = pmin(pmax(round(2.5 + ill + rnorm(150)), 1), 5),
  ill = risk, well = 1 - risk, predicted = ifelse(risk >= 0.5, "ill", "well"), site = sample(c("a", "b"), 150, TRUE)
), "screening.csv")

# Four ordered classes of unequal size. Probabilities are whole thousandths that add up to 1.
classes <- c("none", "mild", "moderate", "severe")
stage <- sample(4, 240, TRUE, c(0.4, 0.3, 0.2, 0.1))
odds <- exp(matrix(rnorm(240 * 4), 240) - abs(outer(stage, 1:4, "-")))
shares <- t(apply(odds, 1, function(row) (1 + rmultinom(1, 996, row)) / 1000))
colnames(shares) <- classes
stages <- saved(data.frame(
  stage = classes[stage], shares, predicted = classes[max.col(shares, "first")], fold = paste0("fold", 1:3)
), "stages.csv")

cancer <- read.csv("examples/breast_cancer.csv")

# R's answers ---------------------------------------------------------------------------------------------------------

value <- function(number) list(value = as.numeric(number))
limits <- function(ends) list(lower = ends[[1]], upper = ends[[length(ends)]])
wilson <- function(hits, rows) limits(suppressWarnings(prop.test(hits, rows, correct = FALSE))$conf.int)
suffixed <- function(answers, ...) setNames(answers, paste0(names(answers), ...))
curve_of <- function(positive, score) pROC::roc(positive, score, levels = c(FALSE, TRUE), direction = "<")
as_event <- function(positive) factor(positive, c(TRUE, FALSE))

of_scores <- function(positive, score) {
  curve <- curve_of(positive, score)
  partial <- function(focus, correct) {
    value(pROC::auc(
      curve,
      partial.auc = c(1, 0.9), partial.auc.focus = focus, partial.auc.correct = correct,
      allow.invalid.partial.auc.correct = TRUE
    ))
  }
  best <- function(miss_cost, prevalence) {
    optima <- pROC::coords(curve, "best", best.weights = c(miss_cost, prevalence), ret = c("tp", "fp", "fn", "tn"))
    optima$lowest_positive_score <- sort(score, decreasing = TRUE)[round(optima$tp + optima$fp)]
    list(optima = optima)
  }
  list(
    auc = value(curve$auc),
    delong_ci = limits(pROC::ci.auc(curve, method = "delong")),
    average_precision = value(yardstick::average_precision_vec(as_event(positive), as.numeric(score))),
    pauc_specificity_raw = partial("specificity", FALSE),
    pauc_specificity_mcclish = partial("specificity", TRUE),
    pauc_sensitivity_raw = partial("sensitivity", FALSE),
    pauc_sensitivity_mcclish = partial("sensitivity", TRUE),
    youden = best(1, 0.5),
    cost_fn5_fp1 = best(5, mean(positive))
  )
}

of_labels <- function(truth, predicted) {
  counts <- table(truth, predicted)
  overall <- caret::confusionMatrix(predicted, truth)$overall
  answers <- list(
    confusion_matrix = list(labels = levels(truth), rows_truth_columns_predicted = unclass(counts)),
    accuracy = value(yardstick::accuracy_vec(truth, predicted)),
    accuracy_exact_ci = limits(overall[c("AccuracyLower", "AccuracyUpper")]),
    no_information_rate = list(p = overall[["AccuracyPValue"]]),
    mcc = value(yardstick::mcc_vec(truth, predicted)),
    kappa = value(yardstick::kap_vec(truth, predicted)),
    kappa_linear = value(yardstick::kap_vec(truth, predicted, weighting = "linear")),
    kappa_quadratic = value(yardstick::kap_vec(truth, predicted, weighting = "quadratic"))
  )
  ratios <- list(precision = yardstick::precision_vec, recall = yardstick::recall_vec, f1 = yardstick::f_meas_vec)
  averages <- c("_macro" = "macro", "_micro" = "micro", "_weighted" = "macro_weighted")
  if (nlevels(truth) == 2) {
    averages <- c(averages, "binary")
    answers <- c(answers, list(
      sensitivity_wilson = wilson(counts[1, 1], sum(counts[1, ])),
      specificity_wilson = wilson(counts[2, 2], sum(counts[2, ])),
      ppv_wilson = wilson(counts[1, 1], sum(counts[, 1])),
      npv_wilson = wilson(counts[2, 2], sum(counts[, 2]))
    ))
  }
  for (name in names(ratios)) {
    each <- lapply(averages, function(how) value(ratios[[name]](truth, predicted, estimator = how)))
    answers <- c(answers, setNames(each, paste0(name, names(averages))))
  }
  answers
}

of_probabilities <- function(truth, probabilities) {
  list(
    auc_hand_till = value(yardstick::roc_auc_vec(truth, probabilities, estimator = "hand_till")),
    auc_ovr_macro = value(yardstick::roc_auc_vec(truth, probabilities, estimator = "macro")),
    auc_ovr_weighted = value(yardstick::roc_auc_vec(truth, probabilities, estimator = "macro_weighted")),
    average_precision_macro = value(yardstick::average_precision_vec(truth, probabilities, estimator = "macro")),
    log_loss = value(yardstick::mn_log_loss_vec(truth, probabilities)),
    brier_halved = value(yardstick::brier_class_vec(truth, probabilities))
  )
}

# Each score alone, each pair of scores, and the first two scores cut at `cuts`. The positive class is named first.
of_two_classes <- function(table, file, truth, labels, scores, cuts) {
  positive <- table[[truth]] == labels[1]
  answers <- list("_input" = list(file = file, truth = truth, positive = labels[1]))
  for (score in scores) answers <- c(answers, suffixed(of_scores(positive, table[[score]]), ":", score))
  for (pair in combn(scores, 2, simplify = FALSE)) {
    test <- pROC::roc.test(curve_of(positive, table[[pair[1]]]), curve_of(positive, table[[pair[2]]]), method = "delong")
    answers[[paste("delong_paired", pair[1], pair[2], sep = ":")]] <-
      c(list(difference = -diff(unname(test$estimate)), p = test$p.value), limits(test$conf.int))
  }
  rules <- paste0(scores[1:2], ">=", cuts)
  flagged <- lapply(1:2, function(k) table[[scores[k]]] >= cuts[k])
  as_labels <- function(flags) factor(flags, c(TRUE, FALSE), labels)
  answers <- c(answers, suffixed(of_labels(as_labels(positive), as_labels(flagged[[1]])), ":", rules[1]))
  differ <- flagged[[1]] != flagged[[2]]
  answers[[paste("mcnemar_exact_two_models", rules[1], rules[2], sep = ":")]] <-
    list(p = binom.test(sum(differ & flagged[[1]] == positive), sum(differ))$p.value)
  answers
}

reference <- list(
  "_meta" = list(versions = c(
    list(R = format(getRversion())),
    sapply(c("pROC", "yardstick", "caret"), function(name) format(packageVersion(name)), simplify = FALSE)
  )),
  breast_cancer = of_two_classes(
    cancer, "../../examples/breast_cancer.csv", "diagnosis", c("malignant", "benign"), c("logistic", "forest"), c(0.3, 0.5)
  )
)

outcome <- factor(screening$outcome, c("ill", "well"))
answers <- c(
  of_two_classes(screening, "screening.csv", "outcome", levels(outcome), c("marker", "grade"), c(0.5, 4)),
  suffixed(of_labels(outcome, factor(screening$predicted, levels(outcome))), ":predicted"),
  list(
    "brier:ill" = value(yardstick::brier_class_vec(outcome, screening$ill)),
    "log_loss:ill" = value(yardstick::mn_log_loss_vec(outcome, screening$ill))
  )
)
for (rows in split(screening, screening$site)) {
  answers[[paste0("delong_ci:marker:site=", rows$site[1])]] <- of_scores(rows$outcome == "ill", rows$marker)$delong_ci
}
answers[["_input"]]$predicted <- "predicted"
reference$screening <- answers

of_stages <- function(rows) of_probabilities(factor(rows$stage, classes), as.matrix(rows[classes]))
answers <- c(
  list("_input" = list(file = "stages.csv", truth = "stage", classes = classes, predicted = "predicted", group = "fold")),
  suffixed(of_labels(factor(stages$stage, classes), factor(stages$predicted, classes)), ":predicted"),
  of_stages(stages)
)
for (rows in split(stages, stages$fold)) answers <- c(answers, suffixed(of_stages(rows), ":fold=", rows$fold[1]))
for (class in classes) {
  own <- stages$stage == class
  answers[[paste0("auc_ovr:class=", class)]] <- value(curve_of(own, stages[[class]])$auc)
  answers[[paste0("sensitivity_wilson:predicted:class=", class)]] <- wilson(sum(stages$predicted[own] == class), sum(own))
}
reference$stages <- answers

jsonlite::write_json(reference, file.path(here, "reference.json"), auto_unbox = TRUE, digits = I(17), pretty = TRUE)
