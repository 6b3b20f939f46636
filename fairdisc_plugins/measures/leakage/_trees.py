"""Gradient-boosted trees for two classes, on features that are already bytes.

They are the trees of scikit-learn's `HistGradientBoostingClassifier`, and are tested against it.
Its fixed costs are many times the work of a small fit, and a scan makes hundreds of those.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.compile import kernel, step

type Features = NDArray[np.uint8]
"""Features x rows."""
type Records = NDArray[Any]

LEARNING_RATE, L2_PENALTY = 0.3, 1.0
_LEAST_CURVATURE = 1e-3

_SUMS = np.dtype([("slope", float), ("curvature", float), ("rows", float)])
"""The first and second derivatives of some rows' loss, and their number."""
_NODE = np.dtype(
    [(name, np.intp) for name in ("start", "end", "feature", "last_left", "left")]
    + [(name, float) for name in ("value", "low", "high", "gain", "left_value", "right_value")]
)
"""A node's rows lie from `start` to `end`, and the values below it from `low` to `high`. Its best
split brings `gain`. A leaf's `left` is 0, and a right child follows its left one."""


class _Training(NamedTuple):
    features: Features
    """Transposed, as a histogram takes a row at a time."""
    rises: Flags
    least_rows: int
    bounds: Ints
    """Where each feature starts in a histogram, and last, its length."""
    derivatives: Floats
    """Rows x (slope, curvature)."""
    order: Ints
    """The rows, with each node's together."""
    spare: Ints


class Trees(NamedTuple):
    nodes: Records
    """Trees x nodes, each root first."""

    @classmethod
    def fit(
        cls,
        features: Features,
        labels: Flags,
        weights: Floats,
        rises: Flags,
        *,
        n_trees: int,
        n_leaves: int,
        least_rows: int,
    ) -> Self:
        """The two labels must weigh the same. A feature that `rises` may only raise the score."""
        n, bounds = len(labels), np.append(0, np.cumsum(features.max(axis=1).astype(np.intp) + 1))
        room = np.empty((n, 2)), np.empty(n, np.uint32), np.empty(n, np.uint32)
        training = _Training(features.T.copy(), rises, least_rows, bounds, *room)
        nodes = np.zeros((n_trees, 2 * n_leaves - 1), _NODE)
        histograms = np.empty((nodes.shape[1], bounds[-1]), _SUMS)
        _boost(training, labels, weights, np.zeros(n), histograms, nodes)
        return cls(nodes)

    def scores(self, features: Features) -> Floats:
        """Each row's log odds."""
        scores, places = np.zeros(features.shape[1]), np.zeros(features.shape[1], np.uint8)
        _descend(self.nodes, np.ascontiguousarray(features), places, scores)
        return scores


@step
def _count(training: _Training, node: Any, histogram: Records) -> None:
    for sums in histogram:
        sums.slope = sums.curvature = sums.rows = 0.0
    for row in training.order[node.start : node.end]:
        slope, curvature = training.derivatives[row, 0], training.derivatives[row, 1]
        for feature in range(training.features.shape[1]):
            sums = histogram[np.uint64(training.bounds[feature] + training.features[row, feature])]
            sums.slope += slope
            sums.curvature += curvature
            sums.rows += 1.0


@step
def _find_split(training: _Training, node: Any, histogram: Records) -> None:
    """Note the node's best split, by equation 7 of Chen and Guestrin's XGBoost paper."""
    slope = curvature = 0.0
    for at in range(training.bounds[1]):
        slope, curvature = slope + histogram[at].slope, curvature + histogram[at].curvature
    for feature in range(training.features.shape[1]):
        left_slope = left_curvature = left_rows = 0.0
        for at in range(training.bounds[feature], training.bounds[feature + 1]):
            sums = histogram[at]
            if sums.rows == 0:
                continue
            left_slope, left_curvature = left_slope + sums.slope, left_curvature + sums.curvature
            left_rows += sums.rows
            right_slope, right_curvature = slope - left_slope, curvature - left_curvature
            if (
                min(left_rows, node.end - node.start - left_rows) < training.least_rows
                or min(left_curvature, right_curvature) < _LEAST_CURVATURE
            ):
                continue
            left = min(max(-left_slope / (left_curvature + L2_PENALTY), node.low), node.high)
            right = min(max(-right_slope / (right_curvature + L2_PENALTY), node.low), node.high)
            gain = slope * node.value - left_slope * left - right_slope * right
            if gain > node.gain and not (training.rises[feature] and left > right):
                node.feature, node.last_left = feature, at - training.bounds[feature]
                node.gain, node.left_value, node.right_value = gain, left, right


@step
def _split(training: _Training, node: Any, left: Any, right: Any) -> None:
    """Part the node's rows between its children, keeping their order."""
    order, spare, middle, n_right = training.order, training.spare, node.start, 0
    for row in order[node.start : node.end]:
        goes_left = training.features[row, node.feature] <= node.last_left
        order[middle] = spare[n_right] = row
        middle, n_right = middle + goes_left, n_right + 1 - goes_left
    for i in range(n_right):
        order[middle + i] = spare[i]
    left.start, left.end, right.start, right.end = node.start, middle, middle, node.end
    left.value, right.value = node.left_value, node.right_value
    left.low, left.high, right.low, right.high = node.low, node.high, node.low, node.high
    if training.rises[node.feature]:
        left.high = right.low = (left.value + right.value) / 2


@step
def _grow(training: _Training, histograms: Records, tree: Records) -> None:
    """Split the leaf with the most to gain, until the tree is full or none gains."""
    root = tree[0]
    root.end, root.low, root.high = len(training.order), -math.inf, math.inf
    _count(training, root, histograms[0])
    _find_split(training, root, histograms[0])
    for left in range(1, len(tree), 2):
        best = 0
        for place in range(left):
            best = place if tree[place].gain > tree[best].gain else best
        node = tree[best]
        if node.gain == 0:
            break
        _split(training, node, tree[left], tree[left + 1])
        node.left, node.gain = left, 0.0
        # New rows may have values that none of these has, so the cut lies midway across the gap.
        at, gap = training.bounds[node.feature] + node.last_left, 1
        while histograms[0, at + gap].rows == 0:
            gap += 1
        node.last_left += gap // 2
        if left + 2 == len(tree):
            break
        # Only the smaller child is counted. The other has the rest of its parent's sums.
        small = left + (2 * (tree[left].end - node.start) > node.end - node.start)
        large = 2 * left + 1 - small
        _count(training, tree[small], histograms[small])
        for at in range(histograms.shape[1]):
            whole, part, rest = histograms[best, at], histograms[small, at], histograms[large, at]
            rest.slope, rest.curvature = whole.slope - part.slope, whole.curvature - part.curvature
            rest.rows = whole.rows - part.rows
        for child in range(left, left + 2):
            _find_split(training, tree[child], histograms[child])


@kernel
def _boost(
    training: _Training,
    labels: Flags,
    weights: Floats,
    scores: Floats,
    histograms: Records,
    nodes: Records,
) -> None:
    for tree in nodes:
        for row in range(len(labels)):
            chance = 1 / (1 + math.exp(-scores[row]))
            training.derivatives[row, 0] = weights[row] * (chance - labels[row])
            training.derivatives[row, 1] = weights[row] * chance * (1 - chance)
            training.order[row] = row
        _grow(training, histograms, tree)
        for node in tree:
            if node.left == 0:
                for row in training.order[node.start : node.end]:
                    scores[row] += LEARNING_RATE * node.value


@kernel
def _descend(nodes: Records, features: Features, places: NDArray[np.uint8], scores: Floats) -> None:
    """Each split looks at every row, which the processor does many at a time."""
    for tree in nodes:
        for place in range(len(tree)):
            node, here = tree[place], np.uint8(place)
            values, last_left = features[node.feature], np.uint8(node.last_left)
            left, right = np.uint8(node.left), np.uint8(node.left + 1)
            for row in range(len(scores) if left else 0):
                child = right if values[row] > last_left else left
                places[row] = child if places[row] == here else places[row]
        for row in range(len(scores)):
            scores[row] += LEARNING_RATE * tree[places[row]].value
            places[row] = 0
