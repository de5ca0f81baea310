"""The page's one template, for the server and for the report."""

import base64
from importlib.resources import files
from typing import Any

from apmeter.errors import import_extra
from apmeter.present.pictures.drawing import COLOURS
from apmeter.present.report.wording import name_text


def page_html(title: str, **stored: Any) -> bytes:
    """With nothing `stored` in it, the page asks the server that it came from."""
    jinja = import_extra("jinja2", "report", "The report")
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    # An import map lets modules import each other inside one file.
    scripts = sorted(files(__package__).joinpath("templates", "scripts").iterdir(), key=str)
    modules = {
        f"page/{script.name}": "data:text/javascript;base64," + base64.b64encode(script.read_bytes()).decode()
        for script in scripts
    }
    template = environment.get_template("page.html")
    text: str = template.render(stored, title=name_text(title, 300), modules=modules, colours=COLOURS)
    return text.encode(errors="replace")
