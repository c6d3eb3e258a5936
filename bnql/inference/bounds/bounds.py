"""The best bounds so far on a product's sum or maximum."""

import math

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.inference.bounds.product import Product


class Bounds:
    """They hold at every moment, so the work may be stopped at any."""

    def __init__(self, product: Product, wanted: Scope, ceiling: float) -> None:
        self.product = product
        self.wanted = tuple([variable for variable in wanted if variable in product.holders])
        summed = product.holders.keys() - product.maximised
        most = sum([float(logs.max()) for logs in product.logs])
        self.upper = most + sum([math.log(product.sizes[v]) for v in summed]) + product.rounding
        self.upper, self.lower = min(self.upper, ceiling), -math.inf
        self.states = [0] * len(product.sizes)  # the maximised variables' that reach `lower`
        self.splits: dict[int, int] = {}  # how many parts each split bucket has
        self.cut: list[int] = []
        # For each wanted variable: a lower bound for each of its states, and a guess at them.
        self.floors = {v: np.full(product.sizes[v], -math.inf) for v in self.wanted}
        self.beliefs: dict[int, Array] = {}
        self.offer_lower(sum([float(logs.flat[0]) for logs in product.logs]), self.states)

    @property
    def is_closed(self) -> bool:
        return self.upper == -math.inf or self.upper - self.lower < 10 * self.product.rounding

    @property
    def is_unfloored(self) -> bool:
        return self.lower == -math.inf < self.upper

    def offer_lower(self, weight: float, states: list[int]) -> bool:
        if is_better := weight - self.product.rounding > self.lower:
            self.states, self.lower = states, weight - self.product.rounding
        return is_better

    def offer_upper(self, weight: float) -> bool:
        if is_better := weight + self.product.rounding < self.upper:
            self.upper = weight + self.product.rounding
        return is_better
