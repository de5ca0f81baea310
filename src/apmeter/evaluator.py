"""The front door for training loops."""

from collections.abc import Mapping
from typing import Any, Self, Unpack

from apmeter.api.evaluate import pipeline_for
from apmeter.base.phrases import counted, quoted
from apmeter.batches.intake import Intake
from apmeter.batches.known_truth import KnownTruth
from apmeter.batches.scorer import Scorer
from apmeter.batches.state import Tally
from apmeter.data.columns import Key
from apmeter.errors import InputError
from apmeter.options import Options
from apmeter.protocols.rules import Protocol
from apmeter.result import Result
from apmeter.stored.plain import from_state, to_state


class Evaluator:
    """Scores a detector batch by batch, with the result that `evaluate` gives for all the batches at once.

    It keeps a small record of each detection's outcome, and none of the caller's arrays. With an
    `image_id` for each image, the result is the same in any order and a repeated image counts once.
    It may be updated from several threads.

    Args:
        protocol: A benchmark's name, or a `Protocol` of your own. By default "coco".
        iou_type: "bbox", "segm", "boundary", "keypoints" or "obb". By default the protocol's own.
        truth: The whole truth, in any form that `evaluate` reads. `update` then needs no targets.
        keep_shapes: Keep a copy of every box, mask or pose, so that the result has every analysis.
        **options: As for `evaluate`. Boxes are "xyxy" unless `box_format` says otherwise.

    Examples:
        >>> evaluator = Evaluator(protocol="voc12")
        >>> found = {"boxes": [[0, 0, 10, 8]], "scores": [0.9], "labels": [3]}
        >>> evaluator.update([found], [{"boxes": [[0, 0, 10, 10]], "labels": [3], "image_id": 7}])
        >>> evaluator.compute().map
        1.0
    """

    def __init__(
        self,
        protocol: str | Protocol | None = None,
        iou_type: str | None = None,
        *,
        truth: Any = None,
        keep_shapes: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self._intake = Intake(Scorer.of(pipeline_for(truth, protocol, iou_type, options), keep_shapes))

    @property
    def protocol(self) -> Protocol:
        return self._intake.scorer.protocol

    @property
    def image_count(self) -> int:
        """The number of different images so far."""
        return max(len(stream.tally.object_counts) for stream in self._intake.streams)

    @property
    def nbytes(self) -> int:
        """The size of the match records, and of any shapes that are kept."""
        return sum(
            sum(part.records.nbytes for part in tally.parts) + sum(batch.nbytes for batch in tally.batches)
            for tally in self._intake.tallies()
        )

    def update(self, predictions: Any, targets: Any = None) -> None:
        """Add a batch: two lists with a dict for each image, or two dicts of padded arrays.

        Ultralytics' `Results` or supervision's `Detections` may stand for an image's dict.

        Args:
            predictions: `scores`, `labels`, and `boxes`, `masks`, `keypoints` or `corners`.
            targets: `labels` and the same shapes; optionally `image_id`, `iscrowd`, `area`, `difficult`.
                With `truth=`, only `image_id` is read, and it may be in the predictions instead.

        Raises:
            InputError: The batch can't be scored. Nothing of it is kept.
        """
        self._intake.add(predictions, targets)
        self._warn()

    def compute(self, *, seen_only: bool = False) -> Result:
        """Score the batches so far. More may follow.

        Args:
            seen_only: With `truth=`, leave out the images that `update` hasn't had. Otherwise their
                objects count as missed, as in `evaluate`.
        """
        result = Result.of(self._intake.scorer.result(self._intake.tallies(), seen_only))
        self._warn()
        return result

    def reset(self) -> None:
        """Forget every batch. The rules and a loaded truth stay."""
        self._intake = Intake(self._intake.scorer)

    def merge(self, other: "Evaluator") -> Self:
        """Add another evaluator's images, apart from those that this one has. The other is unchanged.

        Raises:
            InputError: The two have different rules, classes or loaded truth.
        """
        if not isinstance(other, Evaluator):
            raise TypeError(f"Only an Evaluator can be merged, not {quoted(other)}.")
        self._absorb(other._intake.scorer.rules(), other._intake.tallies())
        return self

    def gather(self, group: Any = None) -> Self:
        """A new evaluator with the images of every rank of `torch.distributed`. This one is unchanged.

        Every rank must call it, even one that had no batch. Outside a process group it gives a copy.

        Args:
            group: A process group, if not the default one.
        """
        from apmeter.batches.ranks import from_every_rank

        shares = from_every_rank((self._intake.scorer.rules(), self._intake.tallies()), group)
        gathered = self._empty()
        for rules, tallies in shares:
            gathered._absorb(rules, tallies)
        return gathered

    def __copy__(self) -> Self:
        return self._empty().merge(self)

    def __getstate__(self) -> dict[str, Any]:
        scorer = self._intake.scorer
        return to_state(
            {
                "protocol": scorer.protocol,
                "options": scorer.options,
                "hints": scorer.hints,
                "truth": scorer.truth and scorer.truth.as_read,
                "is_default": scorer.is_default,
                "keep_shapes": scorer.keep_shapes,
                "may_turn": scorer.may_turn,
                "tallies": self._intake.tallies(),
            }
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = from_state(state)
        truth = None if state["truth"] is None else KnownTruth(state["truth"], state["hints"])
        scorer = Scorer(
            state["protocol"],
            state["options"],
            state["hints"],
            truth,
            state["is_default"],
            state.get("keep_shapes", False),
            state.get("may_turn", False),
        )
        self._intake = Intake(scorer, state["tallies"])

    def __repr__(self) -> str:
        images = counted(self.image_count, "image")
        return f"<Evaluator {self.protocol.name}, {self.protocol.iou_type}: {images}>"

    def _empty(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _intake=Intake(self._intake.scorer))
        return other

    def _compute_as(self, ids: Mapping[Key, Key]) -> Result:
        """For these images alone, under other ids."""
        (tally,) = self._intake.tallies()
        result = Result.of(self._intake.scorer.result([tally.only(ids)], seen_only=False))
        self._warn()
        return result

    def _number_images(self) -> list[Key] | None:
        """Go on without ids. Returns those so far, as they came."""
        (tally,) = self._intake.tallies()
        self._intake = Intake(self._intake.scorer, [tally.numbered(0)])
        return list(tally.object_counts) if tally.has_ids else None

    def _absorb(self, rules: dict[str, object], tallies: list[Tally]) -> None:
        ours = self._intake.scorer.rules()
        if differing := [name for name, value in ours.items() if rules.get(name) != value]:
            raise InputError(
                f"These evaluators can't be merged, because they differ in: {', '.join(differing)}. "
                "Create them with the same arguments.",
                "different-rules",
            )
        self._intake.absorb(tallies)

    def _warn(self) -> None:
        with self._intake.lock:
            if len(streams := self._intake.streams) == 1:  # Otherwise one of them must look misread.
                streams[0].warn(stacklevel=3)
