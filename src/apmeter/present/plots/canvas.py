"""The look that all plots share. Importing this imports matplotlib, and never pyplot or a window."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from apmeter.base.output import write_whole
from apmeter.errors import InputError, import_extra
from apmeter.options import PathLike
from apmeter.present.notebook import ShownAfterCell
from apmeter.present.shown import shortened

matplotlib = import_extra("matplotlib", "plot", "Plotting")

from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.font_manager import fontManager  # noqa: E402

BLUE, GREEN, RED, ORANGE, GREY, INK = "#2b6cb0", "#0f8b6d", "#d1432f", "#e09112", "#8a94a3", "#1f2733"
FAINT, LIGHT_BLUE = "#e6e9ee", "#8fb4dc"
LONGEST_LABEL = 32
FILE_KINDS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",  # the only name that older matplotlib reads from the collection
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
)
STYLE: dict[str, Any] = {
    "text.usetex": False,
    "text.parse_math": True,  # `label` escapes for it
    "text.color": INK,
    "font.size": 10,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.titlepad": 10,
    "grid.color": FAINT,
    "legend.frameon": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


class Plot(ShownAfterCell, Figure):
    """A matplotlib figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return _encoded(self, "png", 100)

    def notebook_content(self) -> dict[str, Any]:
        return {"image/png": self._repr_png_(), "text/plain": repr(self)}


@contextmanager
def canvas(width: float, height: float, ax: Axes | None = None) -> Iterator[Axes]:
    """The user's axes, or a new figure's of this size in inches, to draw on inside the block.

    The user's matplotlib settings stay as they are.
    """
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *[name for name in CHINESE_FONTS if name in installed][:1]]
    with matplotlib.rc_context(STYLE | {"font.family": fonts}):
        yield ax or Plot(figsize=(width, height), layout="constrained").add_subplot()


def legend(axes: Axes, columns: int, *, is_own: bool) -> None:
    """Under a figure of our own. On the user's axes it stays inside them."""
    # Left to itself, matplotlib would skip a name that begins with _.
    drawn = (*axes.lines, *axes.collections)
    lines = [each for each in drawn if not str(each.get_label()).startswith("_child")]
    names = [str(each.get_label()) for each in lines]
    if lines and is_own:
        axes.figure.legend(
            lines, names, loc="outside lower center", ncols=columns, columnspacing=1.2, handlelength=1.5
        )
    elif lines:
        axes.legend(lines, names, loc="lower left", fontsize=8)


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """A user's text, cut short, and kept from being read as a formula."""
    return shortened(text, longest).replace("$", r"\$")


def file_kind(path: PathLike) -> str:
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in FILE_KINDS:
        raise InputError(f"Can't tell how to write {path}. End its name in .png, .svg or .pdf.", "bad-output")
    return kind


def saved(axes: Axes, path: PathLike | None) -> Figure:
    """The axes' figure, after writing it to `path`. Without a path, a notebook shows a new figure."""
    figure = axes.figure.figure  # past any subfigure
    if path is not None:
        write_whole(path, _encoded(figure, file_kind(path), 150))
    elif isinstance(figure, Plot):
        figure.show_after_cell()
    return figure


def _encoded(figure: Figure, kind: str, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi)
    return content.getvalue()
