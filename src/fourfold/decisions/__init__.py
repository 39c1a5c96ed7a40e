"""From scores to a decision: costs, thresholds, prevalence, calibration and dominance."""
