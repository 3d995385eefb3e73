"""Draws a result on a frame."""

import cv2

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.result import Result, State

COLOURS = {
    State.IDLE: (200, 200, 200),
    State.TRACKING: (110, 230, 60),
    State.COASTING: (40, 190, 255),
    State.LOST: (80, 80, 255),
}


def draw_result(canvas: Array, result: Result, caption: str = "", measure: str = "") -> Array:
    """In place, on BGR. A LOST target gets no box: nobody should steer by it.

    `measure` names the number, if it is not the tracker's score.
    """
    colour, scale = COLOURS[result.state], max(min(canvas.shape[:2]) / 900, 0.4)
    thickness = max(round(2 * scale), 1)
    if result.state in (State.TRACKING, State.COASTING):
        x, y, width, height = map(round, result.box)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, thickness)
    score = "" if result.state is State.IDLE else f"{result.score:.2f}"
    text = " ".join(filter(None, (result.state.name, measure, score, caption)))
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, thickness)
    margin = height // 2
    cv2.rectangle(canvas, (0, 0), (width + 2 * margin, height + 2 * margin), (20, 20, 20), cv2.FILLED)
    cv2.putText(
        canvas, text, (margin, height + margin), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA
    )
    return canvas
