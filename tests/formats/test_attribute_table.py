import pytest

import apmeter

NAMES = {1: "0002.jpg", 2: "0001.jpg", 3: "0007.jpg"}
CAMERAS = {"front": [1, 3], "rear": [2]}


@pytest.fixture(scope="module")
def result():
    boxes = [{"image_id": image, "category_id": 1, "bbox": [0, 0, 9, 9]} for image in NAMES]
    truth = {"images": [{"id": key, "file_name": name} for key, name in NAMES.items()], "annotations": boxes}
    return apmeter.evaluate(truth, [box | {"score": 0.5} for box in boxes])


@pytest.fixture
def sliced(result, tmp_path):
    def by(text, **options):
        (tmp_path / "images.csv").write_bytes(text.encode())
        return result.by("camera", attributes=tmp_path / "images.csv", **options)

    return by


def ids_of(slices):
    return {value: list(part.matches.images.ids) for value, part in slices.items()}


@pytest.mark.parametrize(
    "text",
    [
        "image_id,camera\n1,front\n2,rear\n3,front\n",
        "id,camera\n1.0,front\n2.0,rear\n3.0,front\n3.0,front\n",
        ",id,file_name,camera\n0,0,0002.jpg,front\n1,1,0001.jpg,rear\n2,2,0007.jpg,front\n",
        "\ufeffOur images\r\n\r\nCamera;File name\r\nfront ;val/0002.JPG\r\n"
        ";\r\nrear;val/0001.JPG\r\nfront;val/0007.JPG",
        "stem\tcamera\n0002\tfront\n0001\trear\n0007\tfront\n",
    ],
)
def test_tables_as_people_save_them(sliced, text):
    assert ids_of(sliced(text)) == CAMERAS


def test_tables_in_memory(result):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"image": NAMES.values(), "camera": ["front", "rear", "front"]})
    by_name = frame.set_index("image")
    for table in (frame, by_name, by_name["camera"], by_name.to_dict("index"), frame.to_dict("list")):
        assert ids_of(result.by("camera", attributes=table)) == CAMERAS


def test_no_image_or_row_is_dropped_in_silence(sliced):
    slices = sliced("image_id,camera\n1,front\n2,\n9,rear\n")
    assert ids_of(slices) == {"front": [1], None: [2, 3]}
    codes = [notice["code"] for notice in slices.to_dict()["notices"]]
    assert codes[-2:] == ["images-without-attributes", "attributes-unused"]
    assert "'0007.jpg'" in str(slices)


def test_spellings(sliced):
    assert list(sliced("image_id,camera\n1,caf\u00e9\n2,cafe\u0301\n3,caf\u00e9 \n")) == ["caf\u00e9"]
    assert "look alike: 'Rear', 'rear'" in str(sliced("image_id,camera\n1,front\n2,rear\n3,Rear\n"))


def test_numbers(sliced):
    assert list(sliced("image_id,camera\n1,1.1\n2,1.10\n3,2\n")) == ["1.1", "1.10", "2"]
    assert ids_of(sliced("image_id;camera\n1;0,5\n2;12\n3;\n", bins=[1.0])) == {
        "< 1": [1],
        ">= 1": [2],
        None: [3],
    }


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("image,camera\n1,front\n2,rear\n", "ambiguous-image"),
        ("image_id,camera\n1,front\n1,rear\n", "bad-row"),
        ("image,camera\nx.jpg,front\n", "unknown-images"),
        ("where,camera\n1,front\n", "missing-column"),
        ("image_id,camera,Camera\n1,front,rear\n", "unused-column"),
        ("image_id,lens\n1,wide\n", "unknown-attribute"),
    ],
)
def test_refusals(sliced, text, code):
    with pytest.raises(apmeter.InputError) as caught:
        sliced(text)
    assert caught.value.code == code


def test_the_table_is_not_overwritten(sliced, tmp_path):
    with pytest.raises(apmeter.InputError):
        sliced("image_id,camera\n1,front\n").to_csv(tmp_path / "images.csv")
    assert (tmp_path / "images.csv").read_text() == "image_id,camera\n1,front\n"
