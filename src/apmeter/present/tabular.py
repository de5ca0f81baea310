"""How a result or an analysis becomes Markdown, LaTeX, CSV, Parquet or a pandas frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from apmeter.base.phrases import examples, quoted
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.present.blocks import TextTable

SUFFIXES = {"md": ".md", "csv": ".csv", "latex": ".tex", "parquet": ".parquet"}
"""By the format's name."""


class Tabular(ABC):
    """In each method, `table` is one of `table_names`: by default the first."""

    @abstractmethod
    def blocks(self) -> list[str | TextTable]:
        """Printable paragraphs, and tables."""

    @abstractmethod
    def evaluations(self) -> Iterable[Evaluation]:
        """What this was read from."""

    def tables(self) -> list[TextTable]:
        """The main one first. Override this if `blocks` leaves out rows, or mixes words with numbers."""
        return [block for block in self.blocks() if isinstance(block, TextTable)]

    @property
    def table_names(self) -> list[str]:
        return list(self._by_name())

    def to_pandas(self, table: str | None = None) -> Any:
        """A `DataFrame` with every row and every digit."""
        from apmeter.present.export.frames import data_frame

        return data_frame(self._whole(table))

    def to_markdown(self, path: PathLike | None = None, *, table: str | None = None) -> str:
        """All that is printed, or else the table named. With `path`, it is also written there."""
        from apmeter.present.export.markup import markdown

        text = markdown(self.document() if table is None else [self._whole(table)])
        self._write(path, text)
        return text

    def to_latex(self, path: PathLike | None = None, *, table: str | None = None) -> str:
        """A `tabular`. With `path`, it is also written there."""
        from apmeter.present.export.markup import latex

        text = latex(self._whole(table))
        self._write(path, text)
        return text

    def to_csv(
        self, path: PathLike | None = None, *, table: str | None = None, for_terminal: bool = False
    ) -> str:
        """Every row and every digit. With `path`, it is also written there."""
        from apmeter.present.export.markup import csv_text

        text = csv_text(self._whole(table), for_terminal=for_terminal)
        self._write(path, text, "utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the BOM for Chinese
        return text

    def to_parquet(self, path: PathLike, *, table: str | None = None) -> None:
        """Write the rows of `to_pandas`."""
        from apmeter.present.export.frames import parquet

        self._write(path, parquet(self._whole(table)))

    def document(self) -> list[str | TextTable]:
        """The blocks for a page."""
        return self.blocks()

    def _by_name(self) -> dict[str, TextTable]:
        tables: dict[str, TextTable] = {}
        for table in self.tables():
            name = table.name or table.header[0].lower()
            tables[f"{name}-{len(tables) + 1}" if name in tables else name] = table
        return tables

    def _whole(self, name: str | None) -> TextTable:
        tables = self._by_name()
        chosen = next(iter(tables), "") if name is None else str(name).lower()
        if chosen not in tables:
            raise InputError(
                f"There is no table {quoted(chosen)}. The tables are {examples(tables, 20)}.", "bad-option"
            )
        return replace(tables[chosen], most=None)

    def _write(self, path: PathLike | None, content: str | bytes, encoding: str = "utf-8") -> None:
        from apmeter.base.output import refuse_overwriting, write_whole

        if path is None:
            return
        refuse_overwriting(path, [source for each in self.evaluations() for source in sources(each)])
        write_whole(
            path, content.encode(encoding, "backslashreplace") if isinstance(content, str) else content
        )


def sources(evaluation: Evaluation) -> list[str]:
    """Where the truth and the predictions were read from, if that is known."""
    scene = evaluation.scene
    return [] if scene is None else [scene.truth.source, scene.predictions.source]
