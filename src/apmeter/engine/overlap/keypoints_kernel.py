"""COCO's object keypoint similarity (OKS)."""

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import F64Rows, F64s, I32s, MutF64Rows, MutF64s, MutI32s, f64, i64
from cython.cimports.libc.math import INFINITY, exp, isfinite, isnan, log

TRUTH_STRIDE = cython.declare(cython.const[i64], 3)  # x, y and visibility
VANISHING_ERROR = cython.declare(cython.const[f64], 746)  # from here on, exp(-error) is 0
ROUNDING_MARGIN = cython.declare(cython.const[f64], 1e-9)
LEAST_SQUARES = cython.declare(F64s, np.array([np.inf, 0]))  # of an unlabelled point, and of a labelled one


def survey(
    points: F64Rows, stride: i64, labelled_only: cython.bint, boxes: MutF64Rows, counts: MutI32s
) -> None:
    """Count and bound each row's points, or its labelled ones. The count is -1 if one is not finite."""
    row: i64
    index: i64
    with cython.nogil:
        for row in range(points.shape[0]):
            left: f64 = INFINITY
            top: f64 = INFINITY
            right: f64 = -INFINITY
            bottom: f64 = -INFINITY
            count: i64 = 0
            for index in range(points.shape[1] // stride):
                x: f64 = points[row, index * stride]
                y: f64 = points[row, index * stride + 1]
                visibility: f64 = points[row, index * stride + 2] if labelled_only else 1
                if visibility <= 0:
                    continue
                if not isfinite(x + y) or isnan(visibility):
                    count = -1
                    break
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                count += 1
            if count <= 0:
                left = top = right = bottom = 0
            boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = left, top, right, bottom
            counts[row] = count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def above_zero(value: f64) -> f64:
    return value if value > 0 else 0.0


@cython.final
@cython.cclass
class Poses:
    """Both sides' keypoints, one flat row a pose."""

    predicted: F64Rows
    stride: i64
    truth: F64Rows
    labelled: I32s
    boxes: F64Rows
    targets: F64Rows
    scale: F64s
    variances: F64s

    def __init__(
        self,
        predicted: F64Rows,
        truth: F64Rows,
        labelled: I32s,
        boxes: F64Rows,
        targets: F64Rows,
        scale: F64s,
        variances: F64s,
    ) -> None:
        """`boxes` hold the predicted points and `targets` the `labelled` ones, as xyxy.

        For truth with no labelled point, distances are to its target itself.
        """
        self.predicted, self.stride = predicted, predicted.shape[1] // max(variances.shape[0], 1)
        self.truth, self.labelled, self.boxes, self.targets = truth, labelled, boxes, targets
        self.scale, self.variances = scale, variances

    def measure(self, rows: I32s, truth_rows: I32s, floor: f64, squares: MutF64s, overlaps: MutF64s) -> None:
        """Give each pair its similarity, or 0 if that is under `floor`. `squares` has room for one pose."""
        pair: i64
        point: i64
        # No point is nearer than its box is, so poses whose boxes are this far apart can't reach the floor.
        too_far: f64 = 0
        for point in range(self.variances.shape[0]):
            too_far = max(too_far, 2 * self.variances[point])
        too_far *= ROUNDING_MARGIN - log(floor) * (1 + ROUNDING_MARGIN) if floor > 0 else INFINITY
        with cython.nogil:
            for pair in range(rows.shape[0]):
                row: i64 = rows[pair]
                truth_row: i64 = truth_rows[pair]
                gap: f64 = self.square_to_target(
                    self.boxes[row, 0], self.boxes[row, 1], self.boxes[row, 2], self.boxes[row, 3], truth_row
                )
                if gap > too_far * self.scale[truth_row]:
                    overlaps[pair] = 0
                    continue
                count: i64 = self.labelled[truth_row]
                if count:
                    self.distances_to_points(row, truth_row, squares)
                else:
                    count = self.distances_to_box(row, truth_row, squares)
                overlaps[pair] = self.similarity(squares, self.scale[truth_row], floor * count) / count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def distances_to_points(self, row: i64, truth_row: i64, squares: MutF64s) -> i64:
        """Each point's squared distance; infinite for an unlabelled one, which then adds nothing."""
        point: i64
        for point in range(self.variances.shape[0]):
            dx: f64 = self.predicted[row, point * self.stride] - self.truth[truth_row, point * TRUTH_STRIDE]
            dy: f64 = (
                self.predicted[row, point * self.stride + 1] - self.truth[truth_row, point * TRUTH_STRIDE + 1]
            )
            # A table and a maximum, in place of a branch that no processor could predict.
            least: f64 = LEAST_SQUARES[self.truth[truth_row, point * TRUTH_STRIDE + 2] > 0]
            square: f64 = dx * dx + dy * dy
            squares[point] = square if square > least else least
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def distances_to_box(self, row: i64, truth_row: i64, squares: MutF64s) -> i64:
        point: i64
        for point in range(self.variances.shape[0]):
            x: f64 = self.predicted[row, point * self.stride]
            y: f64 = self.predicted[row, point * self.stride + 1]
            squares[point] = self.square_to_target(x, y, x, y, truth_row)
        return self.variances.shape[0]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def square_to_target(self, left: f64, top: f64, right: f64, bottom: f64, truth_row: i64) -> f64:
        dx: f64 = above_zero(self.targets[truth_row, 0] - right) + above_zero(
            left - self.targets[truth_row, 2]
        )
        dy: f64 = above_zero(self.targets[truth_row, 1] - bottom) + above_zero(
            top - self.targets[truth_row, 3]
        )
        return dx * dx + dy * dy

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def similarity(self, squares: MutF64s, scale: f64, least: f64) -> f64:
        """The sum of the points' similarities, or 0 if it is under `least`."""
        point: i64
        # exp(-error) is at most 1 / (1 + error), which rules most pairs out without an exponential.
        most: f64 = 0
        for point in range(self.variances.shape[0]):
            spread: f64 = 2 * self.variances[point] * scale
            most += spread / (spread + squares[point])
        if most + ROUNDING_MARGIN < least:
            return 0
        total: f64 = 0
        for point in range(self.variances.shape[0]):
            error: f64 = squares[point] / self.variances[point] / scale / 2
            if error < VANISHING_ERROR:
                total += exp(-error)
        return total
