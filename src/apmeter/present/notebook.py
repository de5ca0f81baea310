"""Shows a picture in a notebook from any line of a cell, and only once."""

import sys
from typing import Any


class ShownAfterCell:
    was_shown = False

    def notebook_content(self) -> dict[str, Any]:
        """By media type."""
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        self.was_shown = True
        sys.modules["IPython"].display.display(self.notebook_content(), raw=True)

    def show_after_cell(self) -> None:
        """As pyplot's figures are, with any later changes. One that the cell has shown isn't repeated."""
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if shell is None:
            return

        def show_once() -> None:
            shell.events.unregister("post_execute", show_once)
            if not self.was_shown:
                self._ipython_display_()

        shell.events.register("post_execute", show_once)
