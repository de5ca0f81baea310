"""PASCAL VOC, as its MATLAB devkits score it."""

from dataclasses import replace

from apmeter.protocols.rules import ALL_POINTS, ELEVEN_POINTS, Protocol

VOC07 = Protocol(
    name="voc07",
    pixel=1.0,
    thresholds=(0.5,),
    # The box with the highest IoU decides, even if it is taken or difficult.
    second_choice=False,
    ignored_last=False,
    iou_tie="first",
    difficult="difficult",
    crowd="difficult",
    score_tie="file",
    integration=ELEVEN_POINTS,
)
"""VOC 2007 to 2009."""

VOC12 = replace(VOC07, name="voc12", integration=ALL_POINTS)
"""VOC 2010 to 2012."""
