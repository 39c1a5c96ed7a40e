"""Four kinds of learner, each fitted to all the training sets of one sample at once.

The study fits over a million models, which takes minutes this way and hours with one scikit-learn call for each.
A learner takes the features, the truth, and `fold`, whose line for each repeat gives each row's fold. It returns
each row's probability from the model that did not see it, in the shape of `fold`.
"""

import numpy as np

CUTS = np.linspace(-2.25, 2.25, 10)


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def training_sets(fold):
    """A line for each fit, with 1 at the rows that it trains on; and which fit predicts each row of each repeat."""
    folds = fold.max() + 1
    train = (fold[:, None, :] != np.arange(folds)[:, None]).reshape(-1, fold.shape[1])
    return train.astype(np.float32), fold + folds * np.arange(len(fold))[:, None]


def linear(features, truth, fold):
    """Linear discriminant analysis."""
    train, fit = training_sets(fold)
    members = [train * ~truth, train * truth]
    sizes = [each.sum(1, keepdims=True) for each in members]
    means = [each @ features / size for each, size in zip(members, sizes, strict=True)]
    width = features.shape[1]
    scatter = (train @ (features[:, :, None] * features[:, None, :]).reshape(len(truth), -1)).reshape(-1, width, width)
    for mean, size in zip(means, sizes, strict=True):
        scatter -= (size * mean)[:, :, None] * mean[:, None, :]
    slope = np.linalg.solve(scatter, (means[1] - means[0])[:, :, None])[:, :, 0] * (sizes[0] + sizes[1] - 2)
    intercept = np.log(sizes[1] / sizes[0])[:, 0] - (slope * (means[0] + means[1]) / 2).sum(1)
    return sigmoid((slope[fit] * features).sum(-1) + intercept[fit])


def neighbours(features, truth, fold, voters=5):
    """The share of positives among the five nearest training rows."""
    distance = (features**2).sum(1) - 2 * features @ features.T
    near = distance.argpartition(30, axis=1)[:, :30]
    near = np.take_along_axis(near, np.take_along_axis(distance, near, 1).argsort(1), 1)
    usable = fold[:, near] != fold[:, :, None]
    votes = usable & (usable.cumsum(-1, dtype=np.int8) <= voters)
    return (votes & truth[near]).sum(-1) / votes.sum(-1)


def tree(features, truth, fold, depth=4):
    """A tree of depth four, split by Gini impurity at fixed cuts."""
    train, fit = training_sets(fold)
    bins, fits = CUTS.searchsorted(features).T, np.arange(len(train))[:, None]
    node, kind, rows = np.zeros(train.shape, np.intp), (train * (1 + truth)).astype(np.intp), np.arange(len(truth))
    for level in range(depth):
        own, nodes = node + (fits << level), len(train) << level
        cell = (3 * own + kind) * (len(CUTS) + 1)
        counts = [np.bincount((cell + each).ravel(), minlength=nodes * 3 * (len(CUTS) + 1)) for each in bins]
        left = np.stack([each.reshape(nodes, 3, -1)[:, 1:] for each in counts], 2).cumsum(-1)
        impurity = sum(side.prod(1) / np.maximum(side.sum(1), 1) for side in (left, left[..., -1:] - left))
        # Among equal splits the last is taken, which sends every row one way: a pure node stays whole.
        best = impurity[0].size - 1 - impurity.reshape(nodes, -1)[:, ::-1].argmin(1)
        feature, cut = np.divmod(best, len(CUTS) + 1)
        node = 2 * node + (bins.take((feature * len(truth))[own] + rows) > cut[own])
    leaf = node + (fits << depth)
    counts = np.bincount((3 * leaf + kind).ravel(), minlength=3 * len(train) << depth).reshape(-1, 3)
    return (counts[:, 2] / np.maximum(counts[:, 1:].sum(1), 1))[leaf[fit, rows]]


def boosting(features, truth, fold, rounds=20, rate=0.4):
    """Gradient boosting of stumps under log loss, with Newton steps."""
    train, fit = training_sets(fold)
    below = (features[:, :, None] <= CUTS).reshape(len(truth), -1).astype(np.float32)
    by_cut, fits, outcome = below.T.copy(), np.arange(len(train)), truth.astype(np.float32)
    share = train @ outcome / train.sum(1)
    logits = np.zeros_like(train) + np.log(share / (1 - share))[:, None]
    for _ in range(rounds):
        forecast = sigmoid(logits)
        slope, curve = train * (outcome - forecast), train * forecast * (1 - forecast)
        left = slope @ below, curve @ below
        right = slope.sum(1, keepdims=True) - left[0], curve.sum(1, keepdims=True) - left[1]
        best = sum(each[0] ** 2 / (each[1] + 1) for each in (left, right)).argmax(1)
        low, high = (rate * (each[0] / (each[1] + 1))[fits, best, None] for each in (left, right))
        logits += high + (low - high) * by_cut[best]
    return sigmoid(logits[fit, np.arange(len(truth))])


LEARNERS = {"linear": linear, "neighbours": neighbours, "tree": tree, "boosting": boosting}
