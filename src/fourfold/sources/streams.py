"""Opening a query, a data set or an Arrow stream as a table, without holding all of it in memory."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from fourfold.errors import InputError
from fourfold.forks import polars_is_unsafe
from fourfold.output import PathName

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable, Progress

_FRAME_LIBRARIES = {"pandas", "modin", "cudf", "dask", "narwhals"}


def is_stream(data: object) -> bool:
    """Return whether `open_stream` reads this. Frames that are already in memory are not streams."""
    kind = type(data)
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "polars" in libraries:
        return hasattr(kind, "sink_parquet")
    if "pyarrow" in libraries:
        return hasattr(kind, "count_rows") or hasattr(kind, "read_next_batch")
    if "datasets" in libraries and hasattr(kind, "with_format"):
        return hasattr(kind, "iter")
    return hasattr(kind, "__arrow_c_stream__") and libraries.isdisjoint(_FRAME_LIBRARIES)


@contextmanager
def open_stream(
    data: object,
    *,
    named: Collection[str] | None = None,
    spill_dir: PathName | None = None,
) -> Iterator["FileTable"]:
    """Open a DuckDB relation, a lazy Polars frame, a PyArrow or Hugging Face data set, or any Arrow stream.

    A table is read in several passes, and a stream may allow only one, or change its order. So the wanted columns
    are copied, a batch at a time, to a file under `spill_dir`. One that cannot select columns is copied whole.
    `named` is as for `open_table`.
    """
    from fourfold.sources.spill import Spill

    is_remote = polars_is_unsafe()
    if is_remote and hasattr(type(data), "sink_parquet"):
        raise InputError(
            "A lazy Polars frame would hang in this forked process. Pass the path of its file, "
            "or start workers with multiprocessing.get_context('spawn')."
        )
    from fourfold.sources.queries import QueryReader, query_of
    from fourfold.sources.stack import StackedFiles
    from fourfold.sources.table import FileTable

    with ExitStack() as cleanup:
        spill = Spill(spill_dir, cleanup)
        query = query_of(data, spill)
        if query.can_select and not is_remote:
            yield FileTable(StackedFiles([QueryReader(query, named)]), [], None)
            return
        from fourfold.sources.remote import open_remotely

        opener = partial(_open_copy, query.copy(None), named, query.title)
        yield cleanup.enter_context(open_remotely(opener, None) if is_remote else opener(None))


@contextmanager
def _open_copy(
    path: str, named: Collection[str] | None, title: str, progress: "Progress | None"
) -> Iterator["FileTable"]:
    from fourfold.sources.columnar import Parquet
    from fourfold.sources.paths import File
    from fourfold.sources.stack import StackedFiles
    from fourfold.sources.table import FileTable

    yield FileTable(StackedFiles([Parquet(File("data", path), named, title)]), [], progress)
