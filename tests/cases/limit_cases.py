"""Inputs at and past the limits. Each writes its files in a folder, and gives the arguments of `eval`."""

import gzip
import json
import struct
import tarfile
import zipfile

from format_cases import write

CASES = {}
"""By name: the writer, and the error's code or the mAP."""
BOX = [10, 10, 20, 20]
SQUARE = [[10, 10, 30, 10, 30, 30, 10, 30]]
YOLO_LINE = "0 0.5 0.5 0.2 0.2"
HEADER = "image,class,xmin,ymin,xmax,ymax,score"
HUGE = 10**12


def case(outcome):
    def register(writer):
        CASES[writer.__name__] = writer, outcome
        return writer

    return register


def coco(folder, size=(100, 100), image=1, category=1, **fields):
    record = {"image_id": image, "category_id": category, "bbox": BOX, **fields}
    truth = {
        "images": [{"id": image, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": category, "name": "cat"}],
        "annotations": [record],
    }
    return [
        write(folder / "truth.json", json.dumps(truth)),
        write(folder / "found.json", json.dumps([record | {"score": 0.9}])),
        *(["--iou-type", "segm"] if "segmentation" in fields else []),
    ]


def yolo(folder, settings="", line=YOLO_LINE):
    write(folder / "labels" / "a.txt", line)
    found = write(folder / "found" / "a.txt", f"{line} 0.9").parent
    return [write(folder / "data.yaml", f"val: images\n{settings}"), found]


def against_coco(folder, name, text):
    return [coco(folder)[0], write(folder / name, text)]


def bomb(folder, name, start, filling, megabytes=4096):
    packed = gzip.compress(filling * ((1 << 20) // len(filling)))
    (folder / name).write_bytes(gzip.compress(start) + packed * megabytes)
    return [coco(folder)[0], folder / name]


def cvat(folder, shape, side=100):
    image = f'<image id="1" name="a.jpg" width="{side}" height="{side}">{shape}</image>'
    return write(folder / "cvat.xml", f"<annotations>{image}</annotations>")


@case("too-large")
def nested_coco(folder):
    return against_coco(
        folder, "p.json", '[{"image_id":1,"category_id":1,"bbox":[1,1,1,1],"x":' + "[" * 10**6
    )


@case("bad-json")
def nested_labelme(folder):
    return against_coco(folder, "a.json", '{"shapes":' + "[" * 10**6)


@case("too-large")
def nested_yaml(folder):
    return yolo(folder, "names: " + "[" * 500 + "]" * 500)


@case(0)
def nested_xml(folder):
    return against_coco(folder, "a.xml", f"<annotation>{'<a>' * 10**5}{'</a>' * 10**5}</annotation>")


@case("too-large")
def xml_entities(folder):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    return against_coco(
        folder, "a.xml", f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e12;</annotation>'
    )


def doubling(levels):
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


@case("too-large")
def yaml_aliases(folder):
    return yolo(folder, doubling(500))


@case("bad-class-list")
def yaml_aliases_as_names(folder):
    return yolo(folder, doubling(45) + "names: *a45")


@case(1)
def yaml_aliases_as_another_split(folder):
    return yolo(folder, doubling(45) + "train: *a45")


@case("too-large")
def gzip_csv(folder):
    return bomb(folder, "p.csv.gz", f"{HEADER}\n".encode(), b"\n")


@case("too-large")
def gzip_xml(folder):
    return bomb(folder, "p.xml.gz", b"<annotations>", b"<a/>")


@case("too-large")
def gzip_json_spaces(folder):
    return bomb(folder, "p.json.gz", b"[", b" ")


@case("too-large")
def gzip_json_string(folder):
    return bomb(folder, "p.json.gz", b'[{"a":"', b"a")


@case("too-large")
def gzip_json_records(folder):
    return bomb(folder, "p.json.gz", b"[", b'{"image_id":1,"category_id":1,"bbox":[1,1,1,1],"score":1},')


@case("too-large")
def gzip_json_utf16(folder):
    return bomb(folder, "p.json.gz", "[".encode("utf-16"), b" \0")


def tar_bomb(folder, name, kind):
    header = tarfile.TarInfo(name)
    header.size, header.type = 4096 << 20, kind
    return bomb(folder, "p.tar.gz", header.tobuf(), b" ")


@case("too-large")
def tar_member(folder):
    return tar_bomb(folder, "p.json", tarfile.REGTYPE)


@case("too-large")
def tar_picture(folder):
    return tar_bomb(folder, "a.jpg", tarfile.REGTYPE)


@case("too-large")
def tar_header(folder):
    return tar_bomb(folder, "name", tarfile.GNUTYPE_LONGNAME)


def zip_with(folder, **stated):
    with zipfile.ZipFile(folder / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("p.csv", f"{HEADER}\n" + "\n" * (1 << 20))
        for name, value in stated.items():
            setattr(archive.filelist[0], name, value)
    return [coco(folder)[0], folder / "p.zip"]


@case("too-large")
def zip_member(folder):
    return zip_with(folder, file_size=HUGE)


@case("unreadable-file")
def zip_member_that_states_less(folder):
    return zip_with(folder, file_size=100)


@case("too-large")
def zip_members(folder):
    truth, path = zip_with(folder)
    data = path.read_bytes()
    end = struct.pack("<4sQ12xQQ16x4s16x", b"PK\6\6", 44, HUGE, HUGE, b"PK\6\7")
    path.write_bytes(data[:-22] + end + data[-22:])
    return [truth, path]


@case(1)
def huge_coco_ids(folder):
    return coco(folder, image=10**30, category=HUGE)


@case(1)
def huge_yolo_class(folder):
    return yolo(folder, line=f"{HUGE} 0.5 0.5 0.2 0.2")


@case(1)
def huge_class_count(folder):
    return yolo(folder, "nc: 1000000000")


@case(1)
def huge_class_index_in_names(folder):
    return yolo(folder, f"names: {{0: cat, {HUGE}: dog}}")


@case(1)
def huge_keypoint_count(folder):
    return yolo(folder, "kpt_shape: [1000000000, 3]")


@case(1)
def huge_ids_in_a_table(folder):
    rows = "".join(f"{key},{key},1,1,9,9,0.9\n" for key in (0, HUGE))
    return [write(folder / "t.csv", f"{HEADER}\n{rows}")] * 2


@case(1)
def huge_frame_number(folder):
    box = f'<box frame="{HUGE}" xtl="1" ytl="1" xbr="9" ybr="9" score="1"/>'
    return [write(folder / "a.xml", f'<annotations><track label="cat">{box}</track></annotations>')] * 2


@case(1)
def huge_image_with_boxes(folder):
    return coco(folder, (10**9, 10**9))


@case("too-large")
def huge_image_with_polygons(folder):
    return coco(folder, (10**9, 10**9), segmentation=SQUARE)


@case("too-large")
def wide_image_with_a_wide_polygon(folder):
    return coco(folder, (10**9, 2), segmentation=[[0, 0, 10**9, 0, 10**9, 2, 0, 2]])


@case("too-large")
def huge_rle(folder):
    return coco(folder, (10**9, 10**9), segmentation={"size": [10**9, 10**9], "counts": [0, 10**18]})


@case("bad-mask")
def far_polygon(folder):
    return coco(folder, segmentation=[[0, 0, HUGE, 0, HUGE, HUGE]])


@case("bad-mask")
def long_polygon(folder):
    zigzag = [value for step in range(20_000) for value in (step % 2 * 30_000, step)]
    return coco(folder, (30_000, 30_000), segmentation=[zigzag])


@case("bad-record")
def huge_cvat_mask(folder):
    mask = f'<mask label="cat" rle="0, {10**18}" left="0" top="0" width="{10**9}" height="{10**9}"/>'
    return [cvat(folder, mask, 10**9), *coco(folder, segmentation=SQUARE)[1:]]


@case(1)
def largest_cvat_masks(folder):
    mask = f'<mask label="cat" rle="0, {8000**2}" left="0" top="0" width="8000" height="8000" score="1"/>'
    return [*[cvat(folder, mask * 10, 8000)] * 2, "--iou-type", "segm"]


@case(1)
def long_yolo_line(folder, size=200_000):
    return yolo(folder, line="0" + " 0.1 0.1 0.9 0.1 0.9 0.9" * size)


@case("unknown-format")
def long_line_of_words(folder, size=200_000):
    return [coco(folder)[0], write(folder / "p" / "a.txt", "cat " * size).parent]


@case("bad-class-list")
def long_gap_in_a_class_list(folder, size=200_000):
    lines = f"1 n00000001 cat\n2 n00000002 dog\n3{' ' * size}x"
    return [*yolo(folder), "--classes", write(folder / "names.txt", lines)]


@case("bad-row")
def long_number(folder, size=100_000):
    return against_coco(folder, "p.csv", f"{HEADER}\na,cat,{'1' * size}x,1,2,2,0.5\n")


@case(1)
def many_columns(folder, size=100_000):
    names = "".join(f",c{n}" for n in range(size))
    return against_coco(folder, "p.csv", f"{HEADER}{names}\na,cat,10,10,30,30,0.9{',0' * size}\n")


@case(1)
def many_files(folder, size=2_000):
    for n in range(size):
        write(folder / "labels" / f"{n}.txt", YOLO_LINE)
        write(folder / "found" / f"{n}.txt", f"{YOLO_LINE} 0.9")
    return [folder / "labels", folder / "found"]


@case(1)
def many_equal_file_names(folder, size=20_000):
    def table(name, extension):
        return write(
            folder / name, HEADER + "".join(f"\n{n}/a{extension},cat,1,1,9,9,1" for n in range(size))
        )

    return [table("t.csv", ".jpg"), table("p.csv", "")]


@case(1)
def many_equal_class_names(folder, size=20_000):
    def side(name, first, **score):
        categories = [{"id": first + n, "name": "cat"} for n in range(size)]
        record = {"image_id": 1, "category_id": first, "bbox": BOX, **score}
        value = {"images": [{"id": 1}], "categories": categories, "annotations": [record]}
        return write(folder / name, json.dumps(value))

    return [side("t.json", 0), side("p.json", size, score=0.9)]
