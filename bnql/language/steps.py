"""What a name stands for in a model with time, alike in statements and in Python calls."""

from bnql.inference.time.mentions import Mentions
from bnql.model.time.editing import whole_name
from bnql.model.time.steps import split_name
from bnql.model.time.timeline import mention, read_name


def for_table(mentions: Mentions, name: str) -> list[str]:
    """A step or a lag joins the template as a table first names it."""
    model = mentions.workspace.model
    if not (found := read_name(model, name)):
        return [name]
    names = [name] if found[1].last is None else mentions.names(name)
    return [mention(model, one).name for one in names]


def to_forget(mentions: Mentions, name: str) -> list[str]:
    """Rain and Rain[t] stand for every step."""
    name = whole_name(mentions.workspace.model, name)
    return [name] if split_name(name)[1] == "t" else mentions.names(name)
