"""The server's guards and answers, without a browser."""

import io
import socket
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from browsing import colour_of, data_set, viewer
from PIL import Image

import apmeter
from apmeter.cli.main import main
from apmeter.present.pictures.copies import Pictures
from apmeter.present.report.answers import TOPICS
from apmeter.present.report.exhibit import Exhibit, WantedSlices

pytest.importorskip("flask")
pytest.importorskip("waitress")

from apmeter.viewer.app import create_app
from apmeter.viewer.marks import MarkedShapes


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("set"))


@pytest.fixture
def client(paths):
    result = apmeter.evaluate(*paths, as_is=True)
    exhibit = Exhibit({"model": (result, Pictures.of(result))}, None, None, WantedSlices())
    return create_app(exhibit, MarkedShapes(exhibit), "title", "token", "ticket").test_client()


@pytest.mark.parametrize("route", ["", "ask/overview", "picture?image=0", "marks", "marks.csv"])
def test_every_route_needs_the_token_and_a_local_host(route, client):
    for host in ("localhost", "localhost:9", "127.0.0.1:65000", "[::1]:80"):
        assert client.get(f"/token/{route}", headers={"Host": host}).status_code == 200
    for host in ("site.example", "localhost.site.example:80", "127.0.0.1.site.example"):
        assert client.get(f"/token/{route}", headers={"Host": host}).status_code == 400
    for start in ("/", "/toke/", "/tokens/", "/猫/"):
        refused = client.get(start + route)
        assert refused.status_code == 403 and b"/token" not in refused.data


def test_the_browsers_ticket_works_once(client):
    assert client.get("/ticket", headers={"Host": "site.example"}).status_code == 400
    assert client.get("/ticket").location == "/token/"
    assert client.get("/ticket").status_code == 403


def test_pictures_go_by_position_only(client):
    picture = Image.open(io.BytesIO(client.get("/token/picture?image=2&crop=0,0,0.5,1").data))
    assert picture.size == (32, 48)
    name = client.get("/token/ask/opened?image=2").json["name"]
    assert picture.getpixel((5, 5)) == pytest.approx(colour_of(int(name.split()[1].split("&")[0])), abs=4)
    for words in (
        "",
        "image=-1",
        "image=12",
        "image=../truth.json",
        "image=0&model=1",
        "image=0&crop=0,0,9,9",
    ):
        assert client.get(f"/token/picture?{words}").status_code == 400
    assert client.get("/token/../truth.json").status_code == client.get("/token/ask/x").status_code == 404


@pytest.mark.parametrize("value", ["x", "-7", "9" * 400, "nan", "1,2,3", "99,99", "d²"])
def test_a_wrong_word_in_the_address_is_refused_by_name(value, client):
    for word in ("model", "iou", "class", "kind", "cell", "slice", "against", "page", "focus", "image"):
        topic = "opened" if word in ("focus", "image") else "examples"
        assert "refusal" in client.get(f"/token/ask/{topic}", query_string={word: value}).json, word
    for topic in TOPICS:
        words = dict.fromkeys(("score", "scores", "by", "curve"), value)
        assert client.get(f"/token/ask/{topic}", query_string=words).status_code == 200


def test_pages_list_every_example_once(client):
    answers = [client.get(f"/token/ask/examples?kind=FP&all=1&page={page}").json for page in range(9)]
    ids = [tile["shapes"][0]["id"] for answer in answers for tile in answer["tiles"]]
    assert len(ids) == len(set(ids)) == answers[0]["total"] > 24


def test_a_mark_can_be_taken_off(client):
    assert client.put("/token/marks?focus=d3", data="why").json == {"0:d3": "why"}
    assert client.delete("/token/marks?focus=d3").json == {}


def test_the_command_listens_on_loopback_and_prints_unsaved_marks(paths):
    with viewer(*paths, "--as-is") as server:
        assert urlsplit(server.address).hostname == "127.0.0.1"
        request = Request(f"{server.address}marks?focus=o1", b"relabel \x1b[31m", method="PUT")
        build_opener(ProxyHandler({})).open(request).close()
    assert "relabel \\x1b[31m" in server.complained


def test_a_port_in_use_is_refused_before_any_work(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["view", "absent", "absent", "--port", str(taken.getsockname()[1])]) == 2
    assert "Can't listen on port" in capsys.readouterr().err
