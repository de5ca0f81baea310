"""What the name of a column with no role suggests."""

import re
from enum import Enum

ID = "(id|idx|index|no|num|number|name|uid|uuid|key|token)?"
PLACE_WORDS = (
    "dataset",
    "folder|subfolder|dir|directory|subdir|dirname|parent",
    "patient|subject|study|series|slide|scan|volume|document|doc",
    "session|recording|flight|drive|trip|episode|scene|log",
    "camera|cam",
    "video|vid|movie|sequence|seq|clip",
)
"""The widest first, so that both sides build an image's name in one order."""


def place(words: str) -> str:
    return f"(source|src|image|img|file|parent)?({words})(file|path)?{ID}"


class Meaning(Enum):
    """Each is a pattern for the name in lower case and without punctuation. The first that fits counts."""

    PLACE = place("|".join(PLACE_WORDS))
    """Image names may begin again in each."""
    FRAME = f"(frame|page|slice){ID}"
    """One picture of a file that holds many."""
    RUN = (
        "(model|run|exp|experiment|epoch|checkpoint|ckpt|weights|detector|network|arch|architecture|backbone"
        f"|method|algorithm|algo|seed|trial|submission)(version|type|path|file|size)?{ID}"
    )
    SETTING = (
        "(fold|kfold|version|variant|config|(global)?step|iter|iteration|imgsz"
        f"|(conf|score|iou|nms)?thresh(old)?){ID}"
    )
    """It tells runs apart only if an image has several."""
    SPLIT = f"(data|dataset|image|traintest|trainval)?split(type)?{ID}|is(train|training|val|valid|test)"
    PART = f"(set|subset|imageset|partition|phase|stage|mode|usage){ID}"
    """A split, if its values say so."""
    ANGLE = (
        "(bbox|box|obb|rbox)?(r|(rot|rotation|rotate)?(angle|theta)|rot|rotation|ang"
        "|deg|degrees?|rad|radians?)(in)?(deg|degrees|rad|radians|cw|ccw)?"
    )
    ORIGIN = f"(source|origin|domain|batch|annotator|labell?er|user|sensor|device|site|date){ID}"
    """Never the class."""
    HARMLESS = (
        r"|unnamed\d*|(index)?level\d|index|idx|id|uid|uuid|row|track|shard|rank|worker|notes?|comments?|remarks?|licen[cs]e"
        "|(annotation|ann|object|obj|box|bbox|det|detection|instance|track|tracker|tracking|pred|prediction|row)(id|idx|index|no|num|number|uid|uuid)|(is)?(occluded|truncated|depiction|inside|visible|verified|keyframe|interpolated|generated|outside)"
        r"|occlusion|truncation|visibility|difficulty|pose|blur|segmented|zorder|xclick\d[xy]|numkeypoints"
        "|(image|img)?(depth|channels|size)|fps|(num|n)(boxes|objects|detections)|(box|bbox)area"
        "|(inference)?time(stamp)?(ms|s)?|datetime|datecaptured|(created|updated)at|(image|coco|flickr)?url"
    )
    UNKNOWN = ".*"


def plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))


def meaning_of(name: object) -> Meaning:
    spelling = plain(name)
    return next(meaning for meaning in Meaning if re.fullmatch(meaning.value, spelling))


def place_rank(name: object) -> int:
    """Its kind's position in `PLACE_WORDS`. A split comes before them all."""
    fitting = (rank for rank, words in enumerate(PLACE_WORDS) if re.fullmatch(place(words), plain(name)))
    return next(fitting, -1)
