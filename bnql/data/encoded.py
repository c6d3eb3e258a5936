"""A column's cells, held as a list, an Arrow array or categories, turned into codes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from bnql.data.cells import Coder
from bnql.engine.arrays import Array
from bnql.model.cases import BLANK

# Whether a column's own type makes it categories, and if so whether they have an order.
Order = Literal["ordered", "unordered"] | None


class Categories:
    """Each cell as a position among some values, or as -1 for a blank."""

    def __init__(self, values: Sequence[Any], positions: Array, order: Order = None) -> None:
        self.values, self.positions, self.order = values, positions, order

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice) -> "Categories":
        return Categories(self.values, self.positions[rows], self.order)


def by_identity(objects: Array) -> Categories:
    """A column of objects mostly repeats a few. Their addresses tell them apart without hashing."""
    import pyarrow as pa

    encoded = pa.array(np.frombuffer(objects.tobytes(), np.intp)).dictionary_encode()
    positions = encoded.indices.to_numpy().astype(np.intp)
    examples = np.empty(len(encoded.dictionary), np.intp)
    examples[positions] = np.arange(len(positions))
    return Categories(objects[examples].tolist(), positions)


def distinct(cells: Any) -> tuple[Any, Array]:
    """Return the values, as a list or an Arrow array, and each cell's place among them or -1."""
    if isinstance(cells, Categories):
        return cells.values, cells.positions
    if hasattr(cells, "dictionary_encode"):
        import pyarrow as pa

        try:
            encoded = cells.dictionary_encode()
            encoded = encoded.combine_chunks() if hasattr(encoded, "chunks") else encoded
        except pa.ArrowNotImplementedError:
            cells = values_of(cells)
        else:
            indices = encoded.indices.cast(pa.int32())
            indices = indices.fill_null(-1) if indices.null_count else indices
            return encoded.dictionary, indices.to_numpy()
    places: dict[tuple[type, str], tuple[int, Any]] = {}  # by kind too, since True == 1
    positions = [places.setdefault((type(one), str(one)), (len(places), one))[0] for one in cells]
    return [value for _, value in places.values()], np.array(positions, np.intp)


def order_of(cells: Any) -> Order:
    if isinstance(cells, Categories):
        return cells.order
    is_ordered = getattr(getattr(cells, "type", None), "ordered", None)
    return None if is_ordered is None else "ordered" if is_ordered else "unordered"


def values_of(cells: Any) -> Sequence[Any]:
    if isinstance(cells, Categories):
        return [None if at < 0 else cells.values[at] for at in cells.positions.tolist()]
    if not hasattr(cells, "to_pylist"):
        return list(cells)
    import pyarrow as pa

    if pa.types.is_dictionary(cells.type):
        values, positions = distinct(cells)
        return values_of(Categories(values_of(values), positions))
    if cells.type in (pa.float16(), pa.float32()):  # as a Python float, 0.1 would gain digits
        return list(cells.to_numpy(zero_copy_only=False))
    return list(cells.to_pylist())


def codes_of(coder: Coder, cells: Any) -> Array:
    """Where it can, it looks at only the distinct cells in Python."""
    if isinstance(cells, Categories):
        return coder.codes([*cells.values, None]).take(cells.positions)
    if not hasattr(cells, "dictionary_encode"):
        return coder.codes(cells)
    chunks = getattr(cells, "chunks", [cells])
    parts = [codes_of(coder, _categories(chunk)) for chunk in chunks]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([np.empty(0, coder.dtype), *parts])


def _categories(chunk: Any) -> Categories | Sequence[Any]:
    import pyarrow as pa

    try:
        is_encoded = pa.types.is_dictionary(chunk.type)
        encoded = chunk if is_encoded else chunk.dictionary_encode(null_encoding="encode")
    except pa.ArrowNotImplementedError:
        return values_of(chunk)
    indices = encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(BLANK)
    return Categories(values_of(encoded.dictionary), indices.to_numpy())
