"""Edits of a variable with time, which reach all of its steps."""

from collections.abc import Sequence

from bnql.errors import Error
from bnql.model.network import Model
from bnql.model.time.steps import NOW, Timed, require_no_clash, split_name
from bnql.model.variable import Replacements, Variable


def whole_name(model: Model, name: str) -> str:
    """Where no step is needed, Rain stands for Rain[t]."""
    is_base = isinstance(name, str) and isinstance(model.by_name.get(f"{name}{NOW}"), Timed)
    return f"{name}{NOW}" if is_base else name


def _forms(model: Model, variable: Timed) -> list[Timed]:
    return [one for one in model.variables if isinstance(one, Timed) and one.base == variable.base]


def renamed(model: Model, variable: Variable, name: str) -> Variable:
    if isinstance(variable, Timed):
        base, inside = split_name(name)
        if variable.lag != 0 or inside not in (None, "t"):
            general = model.by_name[f"{variable.base}{NOW}"]
            raise Error("all steps share one name", f"write rename {general} to NEW")
        name = base
    new = variable.altered(name=name)
    others = {own: one for own, one in model.by_name.items() if one is not variable}
    require_no_clash(new, others, model.lookalikes(new))
    if new.name in others:
        raise Error(f"there is already a variable {new}", "choose another name")
    return new


def with_all_forms(model: Model, replacements: Replacements) -> Replacements:
    """A new name or state for one of Rain[t], Rain[t-1] and Rain[0] is one for all."""
    widened = dict(replacements)
    for old, new in replacements.items():
        if isinstance(old, Timed) and isinstance(new, Timed):
            for one in _forms(model, old):
                widened[one] = Timed(one.index, new.base, one.when, new)
    return widened


def to_remove(model: Model, variables: Sequence[Variable]) -> list[Variable]:
    """Rain[t] goes with all its forms. Of Rain[3], only the table goes, and at once."""
    going: list[Variable] = []
    for one in variables:
        if not isinstance(one, Timed):
            going.append(one)
        elif one.lag == 0:
            going += _forms(model, one)
        elif model.tables[one.index]:
            model.drop_table(one)
        else:
            general = model.by_name[f"{one.base}{NOW}"]
            raise Error(f"{one} has no table of its own", f"to drop all steps, remove {general}")
    return going
