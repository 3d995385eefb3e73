"""Cameras switch between colour and grey, and a target looks quite different in each."""

from dataclasses import replace

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.tracking.appearance import Appearance
from siamhsft_ros.tracking.model import Model


class ColourModes:
    def __init__(self, model: Model, picked: Appearance, context: FrameContext) -> None:
        self._model = model
        self._in_colour = None if context.is_grey else picked
        self._in_grey = picked if context.is_grey else None

    def match(self, context: FrameContext) -> tuple[Appearance, FrameContext]:
        """The appearance that suits a frame. A target that was picked in grey is always sought in grey."""
        if self._in_colour and not context.is_grey:
            return self._in_colour, context
        if not self._in_grey:
            assert self._in_colour
            self._in_grey = self._in_colour.in_grey(self._model, context.time)
        return self._in_grey, replace(context, is_grey=True)
