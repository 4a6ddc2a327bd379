"""What every result can do: print itself, write its report and write its trace."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from thalweg import _core

if TYPE_CHECKING:
    from thalweg._model import Model
    from thalweg._records import FilePath
    from thalweg._settings import Settings


def solve(subject: Any, settings: Settings) -> _core.Model:
    """One run. A method with its own options, such as "adam:lr=0.1", is a comparison of one."""
    if ":" in settings.get("method", "") and _core.run_count(settings) == 1:
        return _core.solve(subject, settings, 0)
    return _core.solve(subject, settings)


class Report:
    """A self-contained page. It shows itself in a notebook, and `str` gives its HTML."""

    def __init__(self, page: str) -> None:
        self._page = page

    def __str__(self) -> str:
        return self._page

    def _repr_html_(self) -> str:
        import html

        style = "width: 100%; height: 900px; border: 0"
        frame = f'style="{style}" sandbox="allow-scripts allow-downloads"'
        return f'<iframe {frame} srcdoc="{html.escape(self._page)}"></iframe>'


class Runs:
    """One or more runs on one problem."""

    # What was fitted, and how: the report draws the loss surface and the residuals from them.
    _subject: Any = None
    _settings: Settings | None = None

    def _handles(self) -> tuple[_core.Model, ...]:
        raise NotImplementedError

    def report(self, path: FilePath | None = None, *, data: bool = True) -> Report | None:
        """Writes the interactive HTML report to `path`; without one, returns it for a notebook.

        It reads the training data again, so call it before changing that in place. With
        `data=False` the page holds no rows of it.
        """
        settings = {k: v for k, v in (self._settings or {}).items() if k != "callback"}
        if not data:
            settings["no_report_data"] = "true"
        destination = () if path is None else (os.fsencode(path),)
        page = _core.report(self._handles(), self._subject, settings, *destination)
        return None if page is None else Report(page)

    def save_trace(self, path: FilePath) -> None:
        """Writes the kept iterates as CSV."""
        _core.save_trace(self._handles(), os.fsencode(path))

    def _write(self, report: FilePath | None, trace: FilePath | None) -> None:
        if trace is not None:
            self.save_trace(trace)
        if report is not None:
            self.report(report)

    def _repr_html_(self) -> str:
        import html

        return f"<pre>{html.escape(str(self))}</pre>"


class Comparison(Runs):
    """The models of `compare`, in order. Index it by position or by label."""

    def __init__(self, runs: Sequence[Model]) -> None:
        self.runs = tuple(runs)
        self._subject = runs[0]._subject
        self._settings = runs[0]._settings

    def _handles(self) -> tuple[_core.Model, ...]:
        return tuple(run._handle for run in self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[Model]:
        return iter(self.runs)

    def __getitem__(self, key: int | str) -> Model:
        if isinstance(key, str):
            return {run.label: run for run in self.runs}[key]
        return self.runs[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self.runs,)

    def __repr__(self) -> str:
        return _core.runs_summary(self._handles()).rstrip()
