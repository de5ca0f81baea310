"""The look that all plots share. Importing this imports matplotlib, and never pyplot or a window."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from apmeter.base.output import write_whole
from apmeter.errors import InputError, import_extra
from apmeter.options import PathLike
from apmeter.present.shown import shortened

matplotlib = import_extra("matplotlib", "plot", "Plotting")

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


class Plot(Figure):
    """A matplotlib figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return _encoded(self, "png", 100)


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, to draw on inside the block. The user's matplotlib settings stay as they are."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *[name for name in CHINESE_FONTS if name in installed][:1]]
    with matplotlib.rc_context(STYLE | {"font.family": fonts}):
        yield Plot(figsize=(width, height), layout="constrained")


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """A user's text, cut short, and kept from being read as a formula."""
    return shortened(text, longest).replace("$", r"\$")


def file_kind(path: PathLike) -> str:
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in FILE_KINDS:
        raise InputError(f"Can't tell how to write {path}. End its name in .png, .svg or .pdf.", "bad-output")
    return kind


def saved(figure: Figure, path: PathLike | None) -> Figure:
    """The figure, after writing it to `path` if there is one."""
    if path is not None:
        write_whole(path, _encoded(figure, file_kind(path), 150))
    return figure


def _encoded(figure: Figure, kind: str, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi)
    return content.getvalue()
