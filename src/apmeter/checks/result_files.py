"""KITTI's results have a file for each image that was run, even an empty one, so they say what to score."""

from dataclasses import replace

from apmeter.base.phrases import counted, examples
from apmeter.checks.misreading.report import join_checked
from apmeter.data.columns import Objects, Scene
from apmeter.errors import InputError, Notice
from apmeter.join.join import Join
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option


def join_by_files(join: Join, predictions: Objects, protocol: Protocol) -> Scene:
    scene = join_checked(join.with_hints(unpredicted_images="skip"), predictions, protocol)
    every, scored = join.images.index.images, set(scene.images.ids)
    if not (lacking := [every.name(place) for place, key in enumerate(every.ids) if key not in scored]):
        return scene
    fact = f"{predictions.source} has no file for {counted(len(lacking), 'image')} ({examples(lacking)})"
    missed = f"If the model ran on them and found nothing, pass {option('unpredicted_images', 'missed')}"
    if listed := join.hints.images:
        raise InputError(
            f"{fact} of {listed.source}. {missed}. To leave them out, pass "
            f"{option('unpredicted_images', 'skip')}.",
            "images-without-predictions",
        )
    message = (
        f"{fact} of {join.truth.side.source}, so only the other {len(scored):,} were scored. To be sure of "
        f"the split, pass {option('images', 'val.txt')}. {missed}."
    )
    return replace(scene, notices=(Notice("images-left-out", message), *scene.notices))
