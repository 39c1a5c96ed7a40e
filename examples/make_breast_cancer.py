"""Write breast_cancer.csv: three models' out-of-fold probabilities that a tumour is malignant.

The data is Breast Cancer Wisconsin (Diagnostic), by William Wolberg, Olvi Mangasarian, Nick Street and
W. Street (UCI Machine Learning Repository, doi:10.24432/C5DW2B, CC BY 4.0), as scikit-learn ships it.
The diagnoses are theirs. The scores are an example, not medical evidence.
"""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(C=0.3)),
    "forest": RandomForestClassifier(200, random_state=4),
    "naive_bayes": GaussianNB(),
}

if __name__ == "__main__":
    data = load_breast_cancer()
    diagnosis = data.target_names[data.target]
    folds = StratifiedKFold(10, shuffle=True, random_state=4)
    scores = [
        cross_val_predict(model, data.data, diagnosis == "malignant", cv=folds, method="predict_proba")[:, 1].tolist()
        for model in MODELS.values()
    ]
    with Path(__file__).with_name("breast_cancer.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "diagnosis", *MODELS])
        table.writerows(zip(range(1, len(diagnosis) + 1), diagnosis, *scores, strict=True))
