"""Run each block of recipes.md against the real library: ``pytest docs/check_recipes.py``, with the extra `recipes`.

Nothing here skips. The models are tiny and random, and nothing is downloaded or sent.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn.metrics as sk
import torch
import yaml
from sklearn.datasets import make_classification

import fourfold as ff

DOCS = Path(__file__).parent
SECTIONS = re.findall(r"^## (.*?)\n.*?^```\w+\n(.*?)^```", (DOCS / "recipes.md").read_text("utf-8"), re.M | re.S)
RECIPES = dict(SECTIONS)
WORDS = ["[PAD]", "good", "bad", "fine", "poor", "film"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    shutil.copytree(DOCS.parent / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    torch.manual_seed(0)


def run(heading, **names):
    exec(RECIPES[heading], names)
    return names


def tiny_bert(kind, labels):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=len(WORDS), id2label=dict(enumerate(labels)), initializer_range=1.0, **sizes
    )
    return getattr(transformers, kind)(config).eval()


def test_every_recipe_is_run():
    source = Path(__file__).read_text("utf-8")
    assert len(RECIPES) == (DOCS / "recipes.md").read_text("utf-8").count("```") // 2
    assert [heading for heading in RECIPES if f'"{heading}"' not in source] == []


def test_pipeline():
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[PAD]"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]")
    model = tiny_bert("BertForSequenceClassification", ["NEGATIVE", "POSITIVE"])
    ids = torch.cartesian_prod(*[torch.arange(1, len(WORDS))] * 2)
    texts = [" ".join(WORDS[at] for at in row) for row in ids]
    truth = ["POSITIVE" if "good" in text else "NEGATIVE" for text in texts]
    report = run("A Hugging Face pipeline", model=model, tokenizer=tokenizer, texts=texts, truth=truth)["report"]
    expected = sk.log_loss(truth, model(ids).logits.double().softmax(1).detach())
    assert report["log_loss"].value == pytest.approx(expected, rel=1e-4)


def test_trainer():
    import transformers

    model = tiny_bert("BertForTokenClassification", ["O", "B", "I"])
    ids, tags = torch.randint(1, len(WORDS), (20, 7)), torch.randint(3, (20, 7))
    tags[::2, 4:] = -100
    dataset = [{"input_ids": each, "labels": own} for each, own in zip(ids, tags, strict=True)]
    arguments = transformers.TrainingArguments("out", report_to=[], use_cpu=True)
    logged = run("A Hugging Face Trainer", model=model, arguments=arguments, dataset=dataset)["logged"]
    guesses, kept = model(ids).logits.argmax(-1), tags != -100
    assert logged["eval_f1"] == pytest.approx(sk.f1_score(tags[kept], guesses[kept], labels=[1, 2], average="macro"))


def test_lightning():
    network, images, masks = torch.nn.Conv2d(3, 4, 1), torch.randn(6, 3, 8, 9), torch.randint(4, (6, 8, 9))
    masks[:, 0] = 255
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images, masks), batch_size=4)
    logged = run("Lightning", network=network, loader=loader)["logged"]
    rows = masks[masks != 255], network(images).argmax(1)[masks != 255]
    assert logged["val/miou"] == pytest.approx(sk.jaccard_score(*rows, average="macro"))
    assert logged["val/dice"] == pytest.approx(sk.f1_score(*rows, average="macro"))


def test_lightgbm():
    import lightgbm

    X, y = make_classification(900, flip_y=0.1, random_state=0)
    training, validation = (lightgbm.Dataset(X[rows], y[rows]) for rows in (slice(300), slice(300, 600)))
    names = run("LightGBM", training=training, validation=validation, X_test=X[600:], y_test=y[600:])
    booster = names["booster"]
    fpr, recall, _ = sk.roc_curve(y[300:600], booster.predict(X[300:600]), drop_intermediate=False)
    assert booster.best_score["valid_0"]["recall_at_fpr"] == pytest.approx(recall[fpr <= 0.05].max())
    assert names["report"]["log_loss"].value == pytest.approx(sk.log_loss(y[600:], booster.predict(X[600:])))


def test_mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import mlflow

    truth = np.arange(30) % 3
    report = ff.evaluate(truth, y_logits=np.random.default_rng(0).normal(size=(30, 3)))
    run_id = run("MLflow", report=report)["run"].info.run_id
    assert mlflow.get_run(run_id).data.metrics["test/top_k_accuracy_at_2"] == report["top_k_accuracy@2"].value
    assert ff.load(mlflow.artifacts.download_artifacts(run_id=run_id, artifact_path="report.json")).rows == 30


def test_duckdb():
    table = np.genfromtxt("examples/breast_cancer.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
    expected = sk.roc_auc_score(table["diagnosis"] == "malignant", table["logistic"] + table["forest"])
    assert run("DuckDB")["report"]["roc_auc"].value == pytest.approx(expected)


@pytest.mark.parametrize(("bound", "status"), [("0.95", 0), ("0.99999", 1)])
def test_the_steps_of_the_gate(bound, status, tmp_path):
    steps = yaml.safe_load(RECIPES["A gate in GitHub Actions"])["jobs"]["gate"]["steps"]
    gate, summary = (step["run"].replace("=0.95", f"={bound}") for step in steps if "name" in step)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    statuses = [subprocess.run(["bash", "-ec", step], env=variables).returncode for step in (gate, summary)]
    assert statuses == [status, 0]
    assert "roc_auc" in (tmp_path / "summary").read_text("utf-8")
