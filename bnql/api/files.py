"""Models to and from files."""

from bnql.answers.answer import Answer
from bnql.api.base import Base, warn
from bnql.commands.files.networks import dumps_network, loads_network, read_network
from bnql.errors import Error
from bnql.formats.files import PathLike, as_path, extension, source_given
from bnql.language.loading import refuse_data
from bnql.methods import changes


class Files(Base):
    @changes
    def load(self, path: PathLike) -> list[Answer]:
        """Replace the model with a network file's, or run a `.bnql` script."""
        path = as_path(path)
        if extension(path) == ".bnql":
            return list(self._evaluator().load(path))
        refuse_data(path)
        self.workspace.replace_model(read_network(path, warn, self.workspace.limits))
        return []

    def save(self, path: PathLike) -> None:
        """Write the model in the format that the extension names."""
        from bnql.commands.files.saving import save

        save(self.workspace, as_path(path), warn)

    def dumps(self, format: str = "bnql") -> str:
        """The text that `save` would write to a file of that format."""
        from bnql.commands.files.saving import tell_left_out

        text = dumps_network(self.workspace.solver, format, warn)
        tell_left_out(self.workspace, format, warn)
        return text

    def _loads(self, text: str, format: str) -> None:
        if str(format).lower().lstrip(".") != "bnql":
            self.workspace.replace_model(loads_network(text, format, warn, self.workspace.limits))
            return
        evaluator = self._evaluator()
        evaluator.has_files = False
        list(evaluator.run(source_given(text)))

    def draw(self, path: PathLike, *, moral: bool = False, induced: str | None = None) -> None:
        """Draw the graph with posterior bars, as .svg, .png, .pdf or .dot.

        `moral` draws the moral graph instead, and `induced` the induced graph of a question, such
        as "P(G=1) order A, C, G".
        """
        from bnql.commands.files.drawing import draw, draw_induced, draw_moral

        workspace, path = self.workspace, as_path(path)
        if moral and induced is not None:
            raise Error("a picture shows the moral graph or an induced one", "choose one of them")
        if induced is not None:
            if not isinstance(induced, str):
                raise Error("induced= takes a question, as text", 'for example: induced="P(G=1)"')
            question, workspace = self._evaluator().question(source_given(induced))
            draw_induced(workspace, path, question)
        elif moral:
            draw_moral(workspace, path)
        else:
            draw(workspace, path, warn)
