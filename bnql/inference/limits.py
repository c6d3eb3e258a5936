"""What a query may cost, and the refusal when it would cost more."""

import math
import re

from bnql.engine.costs import DEFAULT_COSTS, Costs
from bnql.engine.isolation import FREE_MEMORY
from bnql.engine.running.tasks import Runtime
from bnql.errors import Error, TooExpensive
from bnql.spelling import spell_bytes, spell_count

DEFAULT_MAX_COST = 3e11
# Work this small is allowed under the default memory limit without asking the system for it.
_ALWAYS_FITS = 2**25
# No step takes more room than twenty tables of its own work's size.
_BYTES_PER_OPERATION = 160
_SIZE = re.compile(r"(\d+\.?\d*(?:e\d{1,2})?|\.\d+)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)


def parse_memory(size: float | str) -> int:
    match = _SIZE.fullmatch(f"{size:.0f}" if isinstance(size, float) else str(size).strip())
    if not match or not 0 < float(match[1]) < 1e100:
        raise Error(f"{size!r} is not an amount of memory", "write it like 512M or 4G")
    return int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()))


def _positive(number: float | str, what: str, example: str) -> float:
    try:
        if float(number) > 0 and not isinstance(number, bool):
            return float(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Error(f"{number!r} is not a number of {what}", f"write it like {example}")


def parse_cost(cost: float | str) -> float:
    return _positive(cost, "operations", "1e13")


def parse_seconds(seconds: float | str) -> float:
    return _positive(seconds, "seconds", "2 or 0.5")


class Limits:
    def __init__(
        self,
        memory: float | str | None,
        max_cost: float | str | None,
        runtime: Runtime | None = None,
        costs: Costs | None = None,
        time_limit: float | str | None = None,
    ) -> None:
        self.time_limit = None if time_limit is None else parse_seconds(time_limit)
        self.costs = costs or DEFAULT_COSTS
        self.runtime = runtime or Runtime()
        self._chosen_memory = None if memory is None else parse_memory(memory)
        self.is_memory_measured = memory is None
        self.chosen_cost = None if max_cost is None else parse_cost(max_cost)
        self.max_cost = self.chosen_cost or DEFAULT_MAX_COST
        # So little work is within both limits, whatever its plan.
        room = _ALWAYS_FITS if self._chosen_memory is None else self._chosen_memory
        self.trivial_operations = float(min(self.max_cost, room // _BYTES_PER_OPERATION, 2**40))

    @property
    def memory(self) -> int:
        """The default is measured once for each statement that needs it."""
        if self._chosen_memory is not None:
            return self._chosen_memory
        if (free := FREE_MEMORY.get()) is None:
            from bnql.inference.free_memory import free_memory

            FREE_MEMORY.set(free := free_memory())
        return max(free // 2, _ALWAYS_FITS)

    def __reduce__(self) -> tuple[type["Limits"], tuple[object, ...]]:
        # Another machine works out its own default, and has its own runtime.
        return Limits, (self._chosen_memory, self.chosen_cost, None, None, self.time_limit)

    def fits(self, size: float) -> bool:
        return (self.is_memory_measured and size <= _ALWAYS_FITS) or size <= self.memory

    def with_costs(self, costs: Costs) -> "Limits":
        return Limits(self._chosen_memory, self.chosen_cost, self.runtime, costs, self.time_limit)

    def allowance(self) -> "Allowance":
        """Return the allowance for one statement on rows.

        The default limit bounds each row, so no file is too long.
        """
        return Allowance(self.chosen_cost or math.inf)

    def refusal(self, operations: float, size: float, way_out: str) -> TooExpensive:
        limits, options = [], []
        if operations > self.max_cost:
            limits.append(f"{spell_count(self.max_cost)} operations")
            options.append("--max-cost (max_cost= in Python)")
        if not self.fits(size):
            limits.append(spell_bytes(self.memory))
            options.append("--memory (memory= in Python)")
        return TooExpensive(
            f"this would cost {spell_count(operations)} operations and {spell_bytes(size)} of "
            f"memory, over the limit of {' and '.join(limits) or 'what an array can hold'}",
            way_out + f", or raise {' and '.join(options)}" * bool(options),
        )


class Allowance:
    def __init__(self, operations: float) -> None:
        self._most, self._spent = operations, 0.0
        self.is_bounded = operations < math.inf

    def spend(self, operations: float) -> None:
        """Count work before it is done."""
        self._spent += operations
        if self._spent > self._most:
            raise TooExpensive(
                f"these rows would cost at least {spell_count(self._spent)} operations, "
                f"over the limit of {spell_count(self._most)}",
                "use fewer rows, or raise --max-cost (max_cost= in Python)",
            )
