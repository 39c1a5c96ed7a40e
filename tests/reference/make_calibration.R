# Writes calibration.json: R's values for the calibration metrics and net benefit. Run it as
#   Rscript tests/reference/make_calibration.R
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

answers <- function(file, truth, positive, score) {
  rows <- read.csv(file.path(here, file))
  # With a multiple of three rows, lowess's span of 2/3 needs no rounding.
  rows <- head(rows, nrow(rows) %/% 3 * 3)
  y <- as.numeric(rows[[truth]] == positive)
  p <- rows[[score]]
  logit <- qlogis(pmin(pmax(p, 2^-52), 1 - 2^-52))
  exact <- glm.control(epsilon = 1e-13, maxit = 200)
  free <- glm(y ~ logit, binomial, control = exact)
  held <- glm(y ~ 1, binomial, offset = logit, control = exact)
  curve <- approx(lowess(p, y, iter = 0), xout = p, ties = mean)$y
  risks <- c(0.05, 0.2, 0.5)
  list(
    input = list(file = file, truth = truth, positive = positive, score = score, rows = nrow(rows)),
    # val.prob leaves out probabilities of 0 and 1.
    val_prob = if (all(p > 0 & p < 1)) as.list(rms::val.prob(p, y, pl = FALSE)[c("Intercept", "Slope", "Brier", "Eavg")]),
    ici_by_loess = mean(abs(predict(loess(y ~ p)) - p)),
    metrics = c(
      list(
        calibration_slope = unname(coef(free)[2]),
        calibration_in_the_large = unname(coef(held)),
        oe_ratio = sum(y) / sum(p),
        ici = mean(abs(curve - p)),
        scaled_brier = 1 - mean((y - p)^2) / (mean(y) * (1 - mean(y)))
      ),
      setNames(lapply(risks, function(t) mean((p >= t) * (y - (1 - y) * t / (1 - t)))), paste0("net_benefit@", risks))
    )
  )
}

cancer <- "../../examples/breast_cancer.csv"
reference <- list(
  versions = list(R = format(getRversion()), rms = format(packageVersion("rms"))),
  cases = list(
    answers("screening.csv", "outcome", "ill", "ill"),
    answers(cancer, "diagnosis", "malignant", "logistic"),
    answers(cancer, "diagnosis", "malignant", "forest")
  )
)
jsonlite::write_json(reference, file.path(here, "calibration.json"), auto_unbox = TRUE, digits = I(15), pretty = TRUE, null = "null")
