"""The model as another library's object."""

from typing import Any

from bnql.api.base import Base, warn


class Bridges(Base):
    def to_pgmpy(self) -> Any:
        """The model as a pgmpy network, with rules and gates as full tables."""
        from bnql.commands.files.bridges import to_pgmpy

        return to_pgmpy(self.workspace.solver, warn)

    def to_pyagrum(self) -> Any:
        """The model as a pyAgrum network, with rules and gates as full tables."""
        from bnql.commands.files.bridges import to_pyagrum

        return to_pyagrum(self.workspace.solver, warn)
