"""Sums over clusters of the products of their masses, from which their variances follow."""

import numpy as np

from fourfold.inputs.rows import Rows, amounts_of
from fourfold.summaries.aggregate import add_up, factorize
from fourfold.summaries.confusion import Counts, binary_cell
from fourfold.summaries.score_counts import dot
from fourfold.types import Array


def cluster_products(cell: Array, size: int, rows: Rows) -> Array:
    """The sum over clusters of the outer product of their masses in each cell."""
    assert rows.cluster is not None
    clusters = rows.clusters
    index = cell.astype(np.intp) * clusters + rows.cluster
    table = add_up(index, size * clusters, amounts_of(rows.weights)).reshape(size, clusters).astype(float)
    return np.asarray(np.einsum("ic,jc->ij", table, table))


def class_products(rows: Rows) -> Array:
    """`cluster_products` for each class, touching only the clusters in which it is present or predicted."""
    assert rows.cluster is not None
    assert rows.predicted is not None
    classes, clusters = len(rows.classes.labels), rows.clusters
    if rows.task == "multilabel":
        flags = ((rows.is_class(k), Rows(rows.classes, rows.predicted).is_class(k)) for k in range(classes))
        return np.stack([cluster_products(binary_cell(*pair), 4, rows) for pair in flags], -1)
    amounts = np.ones(len(rows)) if rows.weights is None else rows.weights.total.astype(float)
    right, base = amounts * (rows.truth == rows.predicted), rows.cluster.astype(np.intp) * classes
    pairs, index = factorize(np.concatenate([base + rows.truth, base + rows.predicted]), clusters * classes)
    as_truth, as_predicted = np.split(index, 2)
    tp, fp, fn = (
        add_up(where, len(pairs), each)
        for where, each in ((as_truth, right), (as_predicted, amounts - right), (as_truth, amounts - right))
    )
    whole = add_up(rows.cluster, clusters, amounts)
    touched, label = whole[pairs // classes], pairs % classes
    table = Counts(tp, fp, fn, touched - tp - fp - fn)
    products = np.array([[add_up(label, classes, left * right) for right in table] for left in table])
    products[3, 3] += (whole * whole).sum() - add_up(label, classes, touched * touched)
    return products


def cluster_squares(rows: Rows, cluster: Array, classes: int) -> tuple[Array, Array, float]:
    """The squares of the clusters' masses: in each class, outside it, and in all."""
    amounts = amounts_of(rows.weights)
    clusters = rows.clusters
    whole = add_up(cluster, clusters, amounts).astype(float)
    if rows.task == "binary":
        inside = add_up(cluster, clusters, rows.truth if amounts is None else rows.truth * amounts).astype(float)
        return (
            np.array([dot(inside, inside)]),
            np.array([dot(whole - inside, whole - inside)]),
            float(dot(whole, whole)),
        )
    if rows.task == "multiclass":
        member, label = np.arange(len(rows)), rows.truth
    else:
        member, label = rows.truth.nonzero()
    pairs, index = factorize(cluster[member].astype(np.intp) * classes + label, clusters * classes)
    inside = add_up(index, len(pairs), None if amounts is None else amounts[member]).astype(float)
    own, cross = (add_up(pairs % classes, classes, inside * each) for each in (inside, whole[pairs // classes]))
    total = float(dot(whole, whole))
    return own, total - 2 * cross + own, total
