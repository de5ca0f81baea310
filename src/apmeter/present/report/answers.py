"""Every question that the page asks, by name."""

from collections.abc import Callable

from apmeter.errors import InputError
from apmeter.present.report import curves, galleries, sections
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.question import Answer, Question
from apmeter.present.report.wording import LONGEST_MESSAGE, name_text

TOPICS: dict[str, Callable[[Exhibit, Question], Answer]] = {
    each.__name__: each
    for each in (
        sections.overview,
        sections.counts,
        sections.errors,
        sections.class_errors,
        sections.confusion,
        sections.slices,
        sections.missing_labels,
        sections.worst_images,
        sections.rivals,
        curves.curve,
        galleries.examples,
        galleries.opened,
    )
}


def answer(exhibit: Exhibit, topic: str, question: Question) -> Answer:
    with exhibit.lock:
        return or_refusal(TOPICS[topic], exhibit, question)


def or_refusal(work: Callable[..., Answer], *arguments: object) -> Answer:
    """Where an analysis doesn't apply, its part of the page says why, and the others stand."""
    try:
        return work(*arguments)
    except InputError as error:
        return refusal(error)


def refusal(error: InputError) -> Answer:
    return {"refusal": name_text(str(error), LONGEST_MESSAGE)}
