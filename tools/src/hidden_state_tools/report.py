"""One self-contained HTML report, with its figures also saved as files."""

import base64
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from jinja2 import Template
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from hidden_state_tools.files import atomic, write_text

_FIGURE_STYLE: Any = {
    "text.parse_math": False,  # A label such as "$x$" stays text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Report:
    """Blocks in reading order. All text is escaped."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder = folder
        self._title = title
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    def caution(self, text: str) -> None:
        self._blocks.append({"kind": "caution", "text": text})

    def facts(self, facts: Mapping[str, Any]) -> None:
        self._blocks.append({"kind": "facts", "facts": facts})

    def table(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self._blocks.append({"kind": "table", "rows": rows})

    def settings(self, settings: Mapping[str, Any]) -> None:
        """Folded away, without those that are not set."""
        given = {name.replace("_", "-"): _plain(own) for name, own in settings.items() if own not in (None, "", (), [])}
        self._blocks.append({"kind": "settings", "facts": given})

    @contextmanager
    def figure(self, name: str, caption: str, size: tuple[float, float]) -> Iterator[Figure]:
        """Yield a figure of `size` inches to draw on. It is saved as `figures/NAME.png`."""
        path = self._folder / "figures" / f"{name}.png"
        # From matplotlib's defaults, since a user's own could hand the labels to LaTeX.
        with matplotlib.style.context(_FIGURE_STYLE, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font|constrained_layout not applied")
            figure = Figure(figsize=size, layout="constrained")
            yield figure
            with atomic(path) as partial:
                figure.savefig(partial, dpi=130)
        image = base64.b64encode(path.read_bytes()).decode()
        self._blocks.append({"kind": "figure", "name": name, "text": caption, "image": image, "width": size[0] * 96})

    def confusion(self, counts: NDArray[Any], classes: Sequence[str], caption: str) -> None:
        side = min(2.6 + 0.4 * len(classes), 12)
        with self.figure("confusion", caption, (side + 0.8, side)) as figure:
            axes = figure.subplots()
            figure.colorbar(draw_confusion(axes, counts, classes), label="Share of the true class", shrink=0.7)
            axes.set(xlabel="Predicted", ylabel="True")

    def write(self) -> Path:
        source = files("hidden_state_tools").joinpath("report.html.jinja").read_text(encoding="utf-8")
        path = self._folder / "report.html"
        earlier = re.findall(rb'<figure id="([\w-]+)">', path.read_bytes()) if path.exists() else []
        write_text(path, Template(source, autoescape=True).render(title=self._title, blocks=self._blocks))
        for name in set(map(bytes.decode, earlier)) - {block.get("name") for block in self._blocks}:
            (self._folder / "figures" / f"{name}.png").unlink(missing_ok=True)
        return path


def draw_confusion(axes: Axes, counts: NDArray[Any], classes: Sequence[str]) -> AxesImage:
    """A confusion matrix, coloured by each row's shares and labelled with counts."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    return axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)


def _plain(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
