"""Tells the order of a UAI file's tables from its comments, as pyAgrum departs from the format."""

import re

import numpy as np

from bnql.engine.arrays import Array
from bnql.errors import Error
from bnql.model.variable import Variable

_STATED = re.compile(r"^[ \t]*+#[ \t]*+(first|last) parent fastest\b", re.MULTILINE | re.IGNORECASE)
_NAMED_SCOPE = re.compile(r"^[ \t]*+\d++[ \t]++\d[\d \t]*+#[ \t]*+\S", re.MULTILINE)
_FACTOR_ORDER = re.compile(r"^\d++ # \{([\d, ]*+)\}", re.MULTILINE)


class TableOrder:
    def __init__(self, text: str, is_bayes: bool, tables: int) -> None:
        self._is_reversed = self._is_in_doubt = False
        self._factor_orders: list[str] = []
        if "#" not in text:
            return
        if not is_bayes:
            if "# nbr Factors" in text:
                self._factor_orders = _FACTOR_ORDER.findall(text)
        elif stated := _STATED.search(text):
            self._is_reversed = stated[1].lower() == "first"
        else:
            self._is_in_doubt = len(_NAMED_SCOPE.findall(text)) >= tables

    def axes(self, table: int, scope: list[Variable], numbers: Array) -> list[Variable]:
        """Return the variables of a table, from the slowest to the fastest."""
        if self._factor_orders:
            return self._as_listed(table, scope)
        if self._is_reversed:
            return scope[:-1][::-1] + scope[-1:]
        if self._is_in_doubt and _depends_on_order(scope, numbers):
            raise Error(
                f"the table of variable {scope[-1].index} can be read in two ways: a name after "
                "every scope suggests pyAgrum, which changes the first parent fastest, and UAI "
                "specifies the last",
                "add the line `# first parent fastest` if pyAgrum wrote this file, "
                "or else `# last parent fastest`",
            )
        return scope

    def _as_listed(self, table: int, scope: list[Variable]) -> list[Variable]:
        """pyAgrum shuffles a factor's scope, and lists it fastest first beside the table."""
        names = re.findall(r"\d+", "".join(self._factor_orders[table : table + 1]))
        if sorted(names) != sorted(one.name for one in scope):
            raise Error(
                "pyAgrum wrote this file, and no comment gives the order of this table",
                "list its variables after its size, the fastest first, as in `6 # {0, 1}`",
            )
        return sorted(scope, key=lambda one: -names.index(one.name))


def _depends_on_order(scope: list[Variable], numbers: Array) -> bool:
    sizes = [one.size for one in scope[:-1] if one.size > 1]
    if len(sizes) < 2:
        return False
    rows = numbers.reshape(-1, scope[-1].size)
    reordered = np.arange(len(rows)).reshape(sizes[::-1]).T.ravel()
    return not np.array_equal(rows, rows[reordered])
