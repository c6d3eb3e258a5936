"""Chow–Liu trees, naive Bayes, and the two combined."""

from collections.abc import Sequence

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.learning.rules import Allowed, reaches
from bnql.learning.sample import Graph, Sample
from bnql.learning.scores import bic_penalty, x_log_x

_BLOCK_STATES = 1024
_BLOCK_ROWS = 4096


def pair_information(sample: Sample, given: int | None = None) -> Array:
    """Mutual information in nats, summed over the rows in which both columns are filled."""
    sizes = np.array(sample.sizes, int)
    information = np.zeros((len(sizes), len(sizes)))
    if given is not None:
        for state in range(sizes[given]):
            weights = sample.weights * (sample.columns[given] == state)
            information += pair_information(sample.weighted(weights))
        return information
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // _BLOCK_STATES)) + 1
    blocks = np.split(np.arange(len(sizes)), cuts) if len(sizes) else []
    for at, left in enumerate(blocks):
        for right in blocks[at:]:
            counts = _pair_counts(sample, left, right)
            down, across = (sizes[one].cumsum() - sizes[one] for one in (left, right))
            by_right = np.add.reduceat(counts, down)
            block = (
                np.add.reduceat(np.add.reduceat(x_log_x(counts), down), across, 1)
                - np.add.reduceat(x_log_x(by_right), across, 1)
                - np.add.reduceat(x_log_x(np.add.reduceat(counts, across, 1)), down)
                + x_log_x(np.add.reduceat(by_right, across, 1))
            )
            information[np.ix_(left, right)] = block
    information = np.triu(information, 1).round(7)  # so that rounding breaks no tie
    return np.asarray(information + information.T)


def _pair_counts(sample: Sample, left: Array, right: Array) -> Array:
    weights = sample.weights
    exact = sample.total < 2**24 and (weights == np.floor(weights)).all()
    kind = np.float32 if exact else np.float64

    def marks(block: Array, rows: slice) -> Array:
        states = [sample.columns[one][rows] == _states(sample, one) for one in block]
        return np.concatenate(states, dtype=kind)

    counts = np.zeros([sum(sample.sizes[one] for one in block) for block in (left, right)])
    for start in range(0, len(weights), _BLOCK_ROWS):
        check_deadline()
        rows = slice(start, start + _BLOCK_ROWS)
        counts += (marks(left, rows) * weights[rows].astype(kind)) @ marks(right, rows).T
    return counts


def _states(sample: Sample, column: int) -> Array:
    return np.arange(sample.sizes[column], dtype=sample.columns[column].dtype)[:, None]


def pair_gains(sample: Sample) -> Array:
    """Return what an arc between two lone columns adds to the BIC."""
    free = np.array(sample.sizes) - 1
    return np.asarray(pair_information(sample) - bic_penalty(sample) * np.outer(free, free))


def naive(allowed: Allowed, target: int, features: Sequence[int]) -> Graph:
    graph = list(allowed.required)
    for feature in features:
        _add(graph, allowed, target, feature)
    return graph


def with_tree(start: Graph, allowed: Allowed, gains: Array, members: Sequence[int]) -> Graph:
    """Join the members by the forest of the greatest gain that the rules allow.

    Required arcs among them are part of it. Where it is free to, it grows from the first member.
    """
    graph, count = start.copy(), len(members)
    offers = gains[np.ix_(members, members)].reshape(count, count)
    may_add = [
        [len(start[child]) < allowed.most and allowed.may_add(parent, child) for parent in members]
        for child in members
    ]
    is_open = np.array(may_add, bool).reshape(count, count) & (offers > 0)
    # Whole numbers make ties exact, and leave room for a slight wish for early roots.
    offers = np.ceil(offers.clip(0) / offers.max(initial=1e-300) * 2.0**28) * (count + 1)
    offers = np.column_stack([np.where(is_open, offers, -np.inf), np.arange(count, 0, -1)])
    place = {member: at for at, member in enumerate(members)}
    for at, child in enumerate(members):
        if held := [place[parent] for parent in start[child] if parent in place]:
            offers[at] = -np.inf
            offers[at, held] = 0.0
    for child, parent in zip(members, _best_parents(offers)):
        if parent < count:
            _add(graph, allowed, members[parent], child)
    return graph


def _best_parents(offers: Array) -> list[int]:
    """Return each node's parent in the best tree, by the method of Chu, Liu and Edmonds.

    `offers` has a row for each child and a column for each parent, and the last is the root's.
    """
    count = len(offers)
    into = {node: (offers[node], np.full(count + 1, node)) for node in range(count)}
    group = np.append(np.arange(count), -1)  # the node or merged cycle that each lies in
    chosen: dict[int, tuple[int, int]] = {}  # the arc into each of those
    merged_into: dict[int, int] = {}
    for start in range(count):
        path, node = list[int](), int(group[start])
        while node >= 0 and node not in chosen:
            check_deadline()
            gains, heads = into[node]
            parent = int(gains.argmax())
            chosen[node], into[node] = (parent, int(heads[parent])), (gains - gains[parent], heads)
            path.append(node)
            if (node := int(group[parent])) in path:
                path, cycle = path[: path.index(node)], path[path.index(node) :]
                node = 2 * count + len(chosen)
                merged_into.update(dict.fromkeys(cycle, node))
                group[np.isin(group, cycle)] = node
                gains, heads = map(np.array, zip(*map(into.pop, cycle)))
                best = gains.argmax(axis=0), np.arange(count + 1)
                into[node] = np.where(group == node, -np.inf, gains[best]), heads[best]
    parents, broken = [count] * count, set[int]()
    for node, (parent, child) in reversed(chosen.items()):
        if node not in broken:
            parents[child] = parent
            while child != node:
                broken.add(child)
                child = merged_into[child]
    return parents


def _add(graph: Graph, allowed: Allowed, parent: int, child: int) -> None:
    has_room = len(graph[child]) < allowed.most and parent not in graph[child]
    if has_room and allowed.may_add(parent, child) and not reaches(graph, child, [parent]):
        graph[child] = tuple(sorted((*graph[child], parent)))
