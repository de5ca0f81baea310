"""CrowdHuman, as Megvii's evaluator scores full-body boxes."""

from apmeter.protocols.rules import RAW_TRAPEZOIDS, Band, Figure, Protocol, Range

JACCARD_CUTS = tuple(
    Band(f"JI{step}", detections=(Range("score", 0.1 * step, ends="(]"),), pairing="most-overlap")
    for step in range(10)
)

CROWDHUMAN = Protocol(
    name="crowdhuman",
    union_epsilon=1e-6,
    clip_to_image=True,
    strict_threshold=True,
    crowd="region",
    ignore_flag="region",
    bands=(Band("all"), *JACCARD_CUTS),
    integration=RAW_TRAPEZOIDS,
    miss_rate_at="first-reaching",
    figures=(Figure("AP"), Figure("MR", "miss-rate"), Figure("JI", "jaccard")),
)
