"""Which version of the tables is read, and which of its scenes."""

import os
from collections.abc import Collection
from typing import NamedTuple

from apmeter.base.phrases import counted, examples, quoted
from apmeter.errors import InputError, Notice
from apmeter.formats.nuscenes.recognition import version_folders
from apmeter.formats.request import Request
from apmeter.parsing.files import is_file, is_folder, read_json
from apmeter.spelling import option

OWN_SPLITS = "splits.json"
EVERY_SCENE = "all"
_TRAIN_DETECT = (
    "1-2 41-76 161-168 170-176 190-196 199-200 202-204 206-214 254-264 283-306 315-318 321 323-324 347-375 "
    "382 420-439 457-459 461-465 467-469 471-472 474-480 566 568 570-578 580 582-583 665-679 681 683-689 "
    "739-741 744 746-747 749-752 757-765 767-769 868-873 875-878 880 882-903 945 947 949 952-953 955-961 "
    "975-984 988-991 1011-1025 1074-1102 1104-1105"
)
_TRAIN_TRACK = (
    "4-11 19-34 120-135 138-139 149-152 154-155 157-160 177-185 187-188 218-220 222 224-253 328 376-381 "
    "383-386 388-403 405-408 410-419 440-456 499-502 504-515 517-518 525-539 541-546 584-600 639-664 695-698 "
    "700-701 703-719 726-728 730-731 733-738 786-787 789-792 803-806 808-813 815-817 819-822 847-856 858 "
    "860-866 992 994-1010 1044-1058 1106-1110"
)
SCENE_NUMBERS = {
    "val": (
        "3 12-18 35-36 38-39 92-110 221 268-278 329-332 344-346 519-524 552-565 625-627 629-630 632-638 "
        "770-771 775 777-778 780-784 794-800 802 904-917 919-931 962-963 966-969 971-972 1059-1073"
    ),
    "mini_val": "103 916",
    "test": (
        "77-91 111-119 140 142-148 265-266 279-282 307-314 333-343 481-498 547-551 601-604 606-624 827-831 "
        "833-842 844-846 932-933 935-943 1026-1043"
    ),
    "train": f"{_TRAIN_DETECT} {_TRAIN_TRACK}",
    "mini_train": "61 553 655 757 796 1077 1094 1100",
    "train_detect": _TRAIN_DETECT,
    "train_track": _TRAIN_TRACK,
}
"""The official splits. The data doesn't hold them."""


class Split(NamedTuple):
    scenes: Collection[str]
    is_custom: bool = False
    notices: tuple[Notice, ...] = ()


def official_scenes(split: str) -> set[str]:
    runs = (list(map(int, run.split("-"))) for run in SCENE_NUMBERS[split].split())
    return {f"scene-{number:04}" for run in runs for number in range(run[0], run[-1] + 1)}


def choose_version(path: str, request: Request) -> str:
    """The only one, or else the one that the split is of."""
    versions = version_folders(path, request) if is_folder(path) else []
    ending = _version_of(str(request.options.get("split") or "val"))
    fitting = versions if len(versions) == 1 else [each for each in versions if each.endswith(ending)]
    if len(fitting) == 1:
        return fitting[0]
    found = f", of {examples(map(os.path.basename, versions))}" * bool(versions)
    raise InputError(
        f"{path} isn't one folder of nuScenes' tables. Give the one to read{found}: it has "
        "sample_annotation.json and scene.json.",
        "need-split" if versions else "missing-file",
    )


def choose_split(folder: str, present: Collection[str], request: Request) -> Split:
    """The user's, or else the version's validation split."""
    is_mini = os.path.basename(os.path.abspath(folder)).endswith("mini") or (
        set(present) == official_scenes("mini_val") | official_scenes("mini_train")
    )
    usual = "mini_val" if is_mini else "test" if set(present) <= official_scenes("test") else "val"
    name = str(request.options.get("split") or usual)
    own = {} if name in SCENE_NUMBERS else _own_splits(folder)
    if name == EVERY_SCENE and name not in own:
        return Split(present)
    scenes = official_scenes(name) if name in SCENE_NUMBERS else set(own.get(name, ()))
    # The mini version has a few scenes of the full splits, and a figure for those would pass for the whole.
    if scenes.isdisjoint(present) or (is_mini and name in SCENE_NUMBERS and _version_of(name) != "mini"):
        held = [each for each in SCENE_NUMBERS if official_scenes(each) <= set(present)]
        raise InputError(
            f"{folder} has no {quoted(name)} split. Pass {option('split')} with one that it has "
            f"({examples([*held, *_own_splits(folder), EVERY_SCENE], 10)}), or list the scenes under a name "
            f"of your own in its {OWN_SPLITS}.",
            "need-split",
        )
    notices = []
    if not request.options.get("split"):
        notices.append(Notice("split-chosen", f"Read the {name} split of {folder}. See {option('split')}."))
    if absent := sorted(scenes.difference(present)):
        message = (
            f"{folder} lacks {len(absent):,} of the {counted(len(scenes), 'scene')} of the {quoted(name)} "
            f"split ({examples(absent)}). The figures are those of the rest."
        )
        notices.append(Notice("split-incomplete", message))
    return Split(scenes, name in own, tuple(notices))


def _version_of(split: str) -> str:
    return "mini" if split.startswith("mini_") else "test" if split == "test" else "trainval"


def _own_splits(folder: str) -> dict[str, list[str]]:
    splits = read_json(path) if is_file(path := os.path.join(folder, OWN_SPLITS)) else {}
    if not isinstance(splits, dict) or not all(
        isinstance(scenes, list) and all(isinstance(scene, str) for scene in scenes)
        for scenes in splits.values()
    ):
        raise InputError(
            f'{path} must give each split a list of scene names, as in {{"night": ["scene-1059"]}}.',
            "malformed-file",
        )
    return splits
