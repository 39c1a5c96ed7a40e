# Writes folds.csv, a repeated cross-validation of a logistic regression, and cvAUC's values for it in folds.json.
# Run it in this folder.
library(cvAUC)
set.seed(1)
n <- 90
data <- data.frame(truth = rep(c(0, 0, 1), n / 3), x = rnorm(n), z = rnorm(n))
data$x <- data$x + data$truth
rows <- do.call(rbind, lapply(1:2, function(repetition) {
  fold <- ave(seq_len(n), data$truth, FUN = function(at) sample(rep_len(1:5, length(at))))
  score <- numeric(n)
  for (k in 1:5) {
    model <- glm(truth ~ x + z, binomial, data[fold != k, ])
    score[fold == k] <- round(predict(model, data[fold == k, ], type = "response"), 1) # rounded, so that scores tie
  }
  data.frame(truth = data$truth, score = score, fold = fold, "repeat" = repetition, check.names = FALSE)
}))
write.csv(rows, "folds.csv", row.names = FALSE, quote = FALSE)
found <- cvAUC(rows$score, rows$truth, folds = split(seq_len(nrow(rows)), rows$fold + 5 * rows[["repeat"]]))
cat(sprintf(
  '{"cvAUC": "%s", "cv_auc": %.17g, "fold_auc": [%s]}\n', packageVersion("cvAUC"), found$cvAUC,
  paste(sprintf("%.17g", found$fold.AUC), collapse = ", ")
), file = "folds.json")
