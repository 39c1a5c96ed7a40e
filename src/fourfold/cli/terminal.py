"""Writing to the terminal: colour and progress where a person is watching, plain text otherwise."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from fourfold.render.blocks import Section
from fourfold.render.text import WIDTH, lay_out

_STYLES = {"plain": "", "strong": "bold", "faint": "dim", "good": "green", "bad": "red", "warning": "yellow"}
_PATIENCE_SECONDS = 1.0


def show(sections: Sequence[Section], width: int = WIDTH) -> None:
    """Print the sections, in colour if standard output is a terminal."""
    lines = list(lay_out(sections, width))
    if not sys.stdout.isatty():
        print("\n".join(line for line, _ in lines))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text("\n").join(Text(line, _STYLES[tone]) for line, tone in lines), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    """A function to tell of the rows read. The bar appears only once the work has taken a second."""
    if not sys.stderr.isatty():
        yield None
        return
    latest: list[int | None] = [0, None]
    finished = threading.Event()

    def tell(rows: int, total: int | None) -> None:
        latest[:] = rows, total

    def draw() -> None:
        if finished.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        columns = "{task.description}", BarColumn(), "{task.completed:,.0f} rows", TimeRemainingColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            reading = bar.add_task("Reading", total=None)
            working = bar.add_task("Evaluating", total=None, visible=False)
            while not finished.wait(0.1):
                rows, total = latest
                read = bool(rows and total and rows >= total)
                bar.update(reading, completed=rows, total=total, visible=not read)
                bar.update(working, completed=rows, visible=read)

    with ExitStack() as cleanup:
        drawing = threading.Thread(target=draw, daemon=True)
        drawing.start()
        cleanup.callback(drawing.join)
        cleanup.callback(finished.set)
        yield tell
