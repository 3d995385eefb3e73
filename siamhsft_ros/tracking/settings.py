"""The thresholds that users may change. The node offers each as a parameter."""

from pydantic import Field, model_validator

from siamhsft_ros.core.schema import Schema


class Settings(Schema):
    lose_score: float = Field(0.55, ge=0, le=1, description="Below this chance that it is the target, TRACKING ends.")
    regain_score: float = Field(0.7, ge=0, le=1, description="The chance that a target needs to be taken up again.")
    confirm_frames: int = Field(3, ge=1, le=30, description="Sightings that confirm a target found anew.")
    coast_seconds: float = Field(
        1.0, ge=0, le=60, description="How long an unseen target is COASTING; up to 4 times this if glimpsed."
    )

    @model_validator(mode="after")
    def _has_hysteresis(self) -> "Settings":
        if self.regain_score < self.lose_score:
            raise ValueError(f"regain_score ({self.regain_score}) must be at least lose_score ({self.lose_score})")
        return self
