"""The server's routes. All are under the token, and none takes a path."""

import re
import secrets
from typing import Any, cast

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

from apmeter.analysis.examples.query import Rectangle
from apmeter.errors import InputError
from apmeter.present.blocks import encodable
from apmeter.present.export.markup import csv_text
from apmeter.present.report.answers import TOPICS, answer, refusal
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.page import page_html
from apmeter.present.report.question import Question, json_text
from apmeter.viewer.marks import MarkedShapes

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""With any port, since a tunnel has its own. Another name may be a site that has pointed itself here."""
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
WHOLE_SIDE, CROP_SIDE = 4096, 640
MOST_REQUEST_BYTES = 100_000


def create_app(exhibit: Exhibit, marks: MarkedShapes, title: str, token: str, ticket: str) -> Flask:
    """The `ticket` leads to the token once. A browser starts with it, since others can read its command."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    page, tickets = page_html(title), [ticket]

    @app.before_request
    def admit() -> AnyResponse | None:
        if not LOCAL_HOST.fullmatch(request.headers.get("Host", "")):
            abort(
                400, "The viewer answers only at 127.0.0.1 or localhost. From elsewhere, use an SSH tunnel."
            )
        given = request.path.split("/")[1].encode(errors="replace")
        if any(secrets.compare_digest(given, each.encode()) for each in tickets):
            tickets.clear()
            return redirect(f"/{token}/")
        if not secrets.compare_digest(given, token.encode()):
            abort(403, "Open the whole address that apmeter view printed, with its token.")
        return None

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[Response, int]:
        return _json(refusal(error)), 400

    @app.get(f"/{token}/")
    def index() -> Response:
        return Response(page)

    @app.get(f"/{token}/ask/<topic>")
    def ask(topic: str) -> Response:
        if topic not in TOPICS:
            abort(404)
        return _json(answer(exhibit, topic, _question()))

    @app.get(f"/{token}/picture")
    def picture() -> Response:
        question = _question()
        model, crop = exhibit.model(question), question.several("crop", float, 4)
        image = question.place("image", model.evaluation.image_count)
        if image is None or (crop and not (0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1)):
            raise question.refusal("crop" if crop else "image")
        copy = model.pictures.jpeg(image, cast(Rectangle | None, crop), CROP_SIDE if crop else WHOLE_SIDE, 88)
        return Response(copy or abort(404), mimetype="image/jpeg")

    @app.route(f"/{token}/marks", methods=["GET", "PUT", "DELETE"])
    def mark() -> Response:
        with exhibit.lock:
            if request.method in ("PUT", "DELETE"):
                marks.set(_question(), request.get_data(as_text=True) if request.method == "PUT" else None)
            return _json(marks.notes())

    @app.get(f"/{token}/marks.csv")
    def save_marks() -> Response:
        with exhibit.lock:
            text, marks.is_saved = encodable(csv_text(marks.table())), True
        headers = {"Content-Disposition": "attachment; filename=marks.csv"}
        return Response(text.encode("utf-8-sig"), mimetype="text/csv", headers=headers)

    return app


def _question() -> Question:
    return Question(request.args.to_dict())


def _json(content: Any) -> Response:
    return Response(json_text(content), mimetype="application/json")
