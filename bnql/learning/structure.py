"""From columns of codes to a graph, with what the rows say of each arc."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from bnql.engine.arrays import Array
from bnql.errors import Error
from bnql.learning.directions import Arcs, compelled, ruled
from bnql.learning.filling import Filler
from bnql.learning.rules import Allowed, Rules, order_of
from bnql.learning.sample import Column, Graph, Sample, sample_of
from bnql.learning.scores import Score, Scorer
from bnql.learning.searching import Search
from bnql.learning.strengths import Strengths
from bnql.learning.trees import naive, pair_gains, pair_information, with_tree
from bnql.learning.width import narrowed

Method = Literal["search", "tree", "naive", "tan"]
Progress = Callable[[float], None]  # is told the share done so far
NO_RULES = Rules()
_FILLING_ROUNDS = 3


class Arc(NamedTuple):
    parent: str
    child: str
    strength: float  # what the score would lose without it
    directed: bool  # whether it points this way in every equivalent graph within the rules


class Structure(NamedTuple):
    parents: dict[str, tuple[str, ...]]  # every column, after its parents
    arcs: list[Arc]  # from the strongest down
    score: float
    dropped: int  # arcs left out to keep within the limits


def quietly(share: float) -> None:
    pass


def learn_structure(
    columns: Mapping[str, Column],
    weights: Array | None = None,
    *,
    method: Method = "search",
    score: Score = "bic",
    target: str | None = None,
    rules: Rules = NO_RULES,
    progress: Progress = quietly,
) -> Structure:
    """Ties are broken by the columns' names, and never by their order."""
    names, sample = sample_of(columns, weights)
    if not sample.total:
        raise Error("there are no rows to learn from")
    allowed = Allowed(rules, names, sample.sizes)
    members = sorted(range(len(names)), key=lambda one: names[one] != target)
    strengths = Strengths(sample, score)
    if method == "search":
        graph, strengths = searched(sample, allowed, score, 1.0, progress)
    elif method == "tree":
        graph = with_tree(allowed.required, allowed, pair_information(sample), members)
    elif target not in columns:
        raise Error(f"method {method} needs a target")
    else:
        graph = naive(allowed, members[0], members[1:])
        if method == "tan":
            graph = with_tree(graph, allowed, pair_information(sample, members[0]), members[1:])
    # Arcs that were chosen to predict a target say nothing of their direction.
    directed = ruled(graph, allowed) if method in ("naive", "tan") else None
    structure = described(names, graph, allowed, strengths, directed)
    progress(1.0)
    return structure


def searched(
    sample: Sample, allowed: Allowed, score: Score, effort: float, progress: Progress = quietly
) -> tuple[Graph, Strengths]:
    """Blanks are first drawn from a tree, which needs only pairs, and then from each new graph.

    The draws only propose arcs. An arc stays if the rows that fill its family support it.
    """
    if not sample.blank_columns():
        scorer = Scorer(sample, score)
        return Search(scorer, allowed).run(effort, progress), Strengths(sample, score, scorer)
    filler, strengths = Filler(sample), Strengths(sample, score)
    graph = with_tree(allowed.required, allowed, pair_gains(sample), range(len(sample.sizes)))
    for number in range(_FILLING_ROUNDS):

        def report(share: float, done: int = number) -> None:
            progress((done + share) / _FILLING_ROUNDS)

        scorer = Scorer(filler.filled(graph), score)
        is_last = number == _FILLING_ROUNDS - 1
        graph = Search(scorer, allowed).run(effort if is_last else effort / 4, report)
        graph = strengths.supported(graph, allowed.required, scorer)
    return graph, strengths


def described(
    names: list[str], wide: Graph, allowed: Allowed, strengths: Strengths, directed: Arcs | None
) -> Structure:
    """Describe the arcs.

    Without a list of the `directed` ones, those follow from the graph and the rules.
    """
    graph = narrowed(wide, allowed, strengths)
    if directed is None:
        directed = compelled(graph, ruled(graph, allowed))
    arcs = [
        Arc(
            names[parent],
            names[child],
            strengths.of(child, parents, parent),
            (parent, child) in directed,
        )
        for child, parents in enumerate(graph)
        for parent in parents
    ]
    return Structure(
        {names[child]: tuple(names[one] for one in graph[child]) for child in order_of(graph)},
        sorted(arcs, key=lambda arc: -round(arc.strength, 6)),
        strengths.total(graph),
        sum(map(len, wide)) - len(arcs),
    )
