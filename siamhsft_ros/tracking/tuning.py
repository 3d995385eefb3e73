"""Every value that tunes the tracker. Users' own thresholds are in settings.py.

Distances are in sides, the square root of the target's area. Odds are natural logarithms.
A memory is the time constant of a running mean.
"""

import math
from dataclasses import dataclass


def gain_over(seconds: float, memory: float) -> float:
    """How far a running mean moves towards a value that has stood for that long."""
    return -math.expm1(-seconds / memory)


@dataclass(frozen=True)
class CandidateTuning:
    least_score: float = 0.22  # of the network; anything fainter is no object
    solid_score: float = 0.55  # anything fainter is placed and sized only roughly, and may be mere background
    most_per_look: int = 3
    vote_radius: float = 0.2  # of a box's width and height, within which other cells vote on it
    same_object: float = 0.6  # likewise, within which they cannot name another object
    spread: float = 1.0  # sides, of the preference for the expected place
    far_weight: float = 0.3  # what is left of that preference far away
    size_penalty: float = 0.5  # for each squared log of the ratio to the expected width and height


@dataclass(frozen=True)
class MotionTuning:
    measurement_noise: float = 0.08  # sides
    acceleration_noise: float = 0.7  # sides a second by which a velocity wanders in one second
    turning_noise: float = 0.3  # the same, as a share of the speed
    first_speed: float = 3.0  # sides a second: how fast an object may be when it is first seen
    still_speed: float = 0.6  # likewise, if it is taken to stand still, or to keep pace with the target
    agility_memory: float = 0.7  # seconds; agility scales the noises to how well predictions have done
    agility_range: tuple[float, float] = (0.3, 40.0)
    most_surprise: float = 20.0  # that one error may add to it
    escort_speed: float = 0.7  # an object slower in the picture than this share of its own speed is being followed
    parallax: float = 0.1  # the share of the camera's motion that may not hold for an object
    unmeasured_drift: float = 0.03  # of the frame's side in one second, while the camera's motion is unknown
    swerve_share: float = 0.2  # the chance that an object does what its past did not foretell,
    swerve_speed: float = 2.0  # at this many sides a second,
    slip: float = 0.5  # from this many sides off, since a box may have slipped along its object
    escort_share: float = 0.3  # the chance that a camera which kept an object in one place of the picture still does,
    escort_drift: float = 0.05  # within this share of the frame's side, after one second
    course_memory: float = 0.8  # seconds
    flow_memory: float = 0.5  # seconds, of an object's speed through the picture
    least_zoom: float = 0.015  # log scale in one frame; less comes from flying, which leaves a followed object's size
    stray_share: float = 0.01  # the chance that an object is anywhere in the frame, whatever the prediction
    stray_seconds: float = 3.0  # unseen, over which that grows to a certainty


@dataclass(frozen=True)
class AppearanceTuning:
    colour_share: float = 0.45  # of a descriptor; the rest is the network's embeddings
    first_view_share: float = 0.6  # of the first template. Undiluted, it rejects a target that has turned.
    learn_every: float = 0.08  # seconds
    recent_view_gain: float = 0.27  # at each such lesson
    gallery_every: float = 0.4  # seconds
    gallery_size: int = 10
    first_score: float = 0.85  # what the network gives a target that it is sure of
    score_memory: float = 2.0  # seconds
    unclear_score_share: float = 0.5  # of that pace, in frames that are not clear
    first_narrow_shortfall: float = 0.06  # by which a narrow look scores the target lower than a full one does
    most_narrow_shortfall: float = 0.15
    shortfall_gain: float = 0.15  # at each narrow look that finds it where it should be
    sure_score: float = 0.62
    sure_drop: float = 0.08  # a score further under the usual one suggests that something hides the target
    first_change: float = 0.08  # the descriptor distance by which a target's look changes over a second or two
    change_gain: float = 0.25  # at each entry in the gallery
    unresolved_side: float = 14.0  # pixels; a box that is picked smaller than this does not shrink
    size_memory: float = 0.1  # seconds
    least_size_gain: float = 0.35  # in one frame
    most_growth: float = 1.3  # that one frame may claim
    zoom_growth: float = 1.12  # of both width and height, which is taken for a zoom if the camera's motion is unknown,
    zoom_score: float = 0.8  # and the network is this sure
    usual_size_memory: float = 1.2  # seconds
    suspect_size_gains: tuple[float, float] = (0.1, 0.5)  # at a faint sighting of a neighbour, and at a solid one
    size_anchor: float = 0.06  # the pull towards the usual size, which keeps a box from swallowing its neighbours


@dataclass(frozen=True)
class IdentityTuning:
    score_weight: float = 10.0  # odds for each unit of the network's score
    score_margin: float = 0.11  # this far under its usual value, the score speaks neither for nor against
    faint_score: float = 0.6  # under this, whatever the usual score, each unit counts this much more:
    faint_weight: float = 5.0
    usual_drop: float = 0.15  # of the score from one frame to the next; each unit beyond it costs these odds:
    drop_weight: float = 12.0
    unbroken_leniency: float = 0.75  # a target's look changes less between frames than behind cover
    distance_weight: float = 4.5  # odds for each log ratio of descriptor distances
    distance_floor: float = 0.02  # added to every distance, for the noise between two views of one thing
    stranger_distance: float = 0.12  # an unknown look-alike is expected this far from the target's views,
    stranger_change: float = 1.0  # and this many of the target's usual changes further
    stranger_growth: float = 0.05  # the share by which that distance grows in each second, as the target's look does,
    most_stranger_growth: float = 0.3  # up to this
    size_spread: float = 0.3  # log ratio of sides, right after the target was seen
    size_spread_growth: float = 0.12  # in each second
    most_by_looks: float = 3.5  # odds; looks alone never prove it, since twins exist
    most_by_looks_anew: float = 2.5  # against a twin that has not been met; between two suspects, all counts
    most_beside_twin: float = 1.3  # where one is known to be about,
    twin_reach: float = 2.0  # within this many times its size and the deviation of its place
    most_by_place: float = 5.0  # for a track that is unbroken
    doubt_rate: float = 2.0  # odds that this loses in each second without a certain frame, down to the next
    most_by_place_anew: float = 2.5  # for one that is taken up again
    by_course_range: tuple[float, float] = (-4.0, 1.0)  # odds for moving as the target did
    course_weight: float = 1.7  # turning back is rarer than the filter's even spread of velocities makes it
    companions: float = 0.2  # further unknown look-alikes, which keep the target company
    company_spread: float = 3.5  # sides
    lone_share: float = 0.5  # of those strangers, in a scene that has shown no look-alike,
    crowd_share: float = 0.4  # and this many more for each that it has shown,
    largest_crowd: int = 4  # up to this many
    stranger_seconds: float = 3.0  # without the target, after which ever more strangers have had the time to arrive
    most_strangers: float = 0.01  # unknown look-alikes in a square side; otherwise one in the frame is assumed
    kin_distance: float = 1.25  # another of a neighbour's kind is expected this many times as far off as it is
    most_likeness: float = 10.0  # by which looks may outweigh place, in telling which neighbour a candidate is
    rival_lead: float = 2.0  # how many times better a neighbour must explain a candidate, to be given it
    clear_likeness: float = 0.7  # the distance to the target, as a share of that to a neighbour
    same_object_distance: float = 0.25  # two descriptors further apart are not of one neighbour


@dataclass(frozen=True)
class TrackTuning:
    looks_per_frame: int = 2  # passes of the network, at most; an easy frame takes one
    full_look_every: float = 1.0  # seconds, at most; easy frames between take a narrow one
    narrow_seconds: float = 0.35  # after a frame that left no doubt, for which such a look is taken on trust
    narrow_seconds_resizing: float = 0.15  # likewise, while the box is not of its usual size
    narrow_fill: float = 0.8  # of the narrow window, which a box may span
    narrow_distance: float = 0.45  # sides from the prediction, within which a narrow look is believed
    second_look_distance: float = 0.7  # a candidate that is further off is looked at again, centred
    unsure_second_look_distance: float = 0.25  # likewise, if its score is low
    just_seen: float = 1.5  # steps ago, at most
    resume_seconds: float = 0.5  # a track that was unseen for longer, or is further off than the next, counts as broken
    resume_distance: float = 1.2
    leap_distance: float = 0.5  # so does one that leaps this far just after a poor sighting,
    leap_deviations: float = 3.0  # and this many deviations of its prediction more
    longest_step: float = 1.0  # seconds; a longer one may be a jump of the clock
    whole_size: tuple[float, float] = (0.86, 1.25)  # of a box's side: to the usual one, and to the last
    continuity_drop: float = 0.2  # a score further under the usual one breaks the chain from one look to the next
    sure_odds: float = 3.0  # nothing is learnt below these
    glimpse_odds: float = -7.0  # too low to report, but still the best guess
    glimpse_patience: float = 0.75  # the share of the time that a glimpse keeps off the clock
    faint_rim: float = 6.0  # pixels, added in quadrature to reported sizes: the network boxes a blurred object's core
    velocity_memory: float = 0.07  # seconds, of the reported velocity


@dataclass(frozen=True)
class NeighbourTuning:
    most: int = 24
    worth_per_second: float = 0.02  # of score, lost for up to `stale_after`; the least worth is forgotten first
    stale_after: float = 10.0  # seconds unseen
    proven_worth: float = 0.3  # for having been seen beside the target
    first_survey_seconds: float = 0.7  # for which every frame is surveyed,
    first_surveys: int = 8  # up to this many
    survey_every: float = 0.45  # seconds
    lonely_survey_every: float = 0.95  # while there are no neighbours
    close_survey_every: float = 0.19  # while a look-alike is close
    close: float = 4.0  # sides
    confusable: float = 1.5  # sides, within which a narrow look cannot be trusted to tell them apart
    revisit_after: float = 0.15  # seconds
    alike_score: float = 0.7  # of the network, from which a neighbour is a look-alike
    second_sighting_within: float = 0.7  # seconds, in which a new one is looked at again to learn its velocity
    forget_place_after: float = 3.0  # seconds unseen, after which a neighbour is no longer revisited
    margin: float = 1.15  # by which the target's box is widened to paint it out
    adjoining: float = 1.2  # sides, within which something faint may be a part of the target
    touching: float = 0.1  # IoU
    snapshot_every: float = 0.5  # seconds


@dataclass(frozen=True)
class SearchTuning:
    map_cells: int = 16_000  # at most
    least_reach: float = 2.5  # sides from the likeliest place at which another is half as promising
    far_priority: float = 0.03  # of a place far from there
    colourless_priority: float = 0.04  # of a place without the target's colours
    least_contrast: float = 0.05  # of a patch's colours with its surroundings, that can earn the full priority
    first_staleness: float = 1.0  # seconds since the last visit, for places that have had none
    widening: float = 1.15  # a wider window covers the frame sooner
    edge: float = 0.06  # crop sides at the limit of a model's reach, in which it is unsure
    urgent_frames: int = 45  # unseen, for which every frame takes all its looks; about one sweep of the picture
    one_size_seconds: float = 1.5  # after these, the target may well be nearer or further than it was
    later_sizes: tuple[float, ...] = (1.0, 0.55, 1.0, 1.7)


@dataclass(frozen=True)
class RecoveryTuning:
    hopeful_odds: float = -7.0  # a suspect is looked at again from these odds
    promising_odds: float = -1.0  # and from these in every frame, however long the search has lasted
    impatience: float = 0.5  # odds that a suspect loses, as the one to look at, in each second since it first showed
    most_impatience: float = 1.5
    waiting_credit: float = 8.0  # odds that it gains for each second unseen, so that close rivals take turns
    faint_place_memory: float = 1.0  # seconds; what is faint may have slipped, so its place is judged anew
    contest_after: float = 0.6  # seconds for which a neighbour must have been unseen, for the target to contest it
    hopeless_odds: float = -5.0  # under which a contested suspect's course is not waited for
    verdict_odds: float = -1.0  # under which a contested suspect is taken to be the neighbour
    course_seconds: float = 1.2  # of a suspect's first movement, which is compared with the target's last
    evidence_sightings: int = 3  # over which its looks are averaged
    rival_seconds: float = 0.5  # for which a suspect that was seen counts against the others
    faint_suspect_seconds: float = 2.0  # unseen, after which a suspect is forgotten
    solid_suspect_seconds: float = 6.0  # longer, or a stranger would come back with a clean record
    forgive_after: float = 12.0  # seconds without the target, from which a suspect's place and course count ever less
    forgiving_seconds: float = 3.0  # for each unit of odds
    trial_seconds: float = 1.0  # after a recovery: nothing is learnt, and every frame is searched
    probation_seconds: float = 15.0  # after a recovery: a better claim takes the track
    trial_credit: float = 1.5  # odds added to a claim on trial, so that one weak frame does not end it
    alibi_odds: float = -3.0  # from which a suspect is looked for in the snapshot
    expected_within: float = 1.5  # sides of deviation, within which the prediction is looked at in every frame
    least_by_looks: float = -1.0  # of a claim that is taken up; scenery where the target vanished has the best place
    after_cut_odds: float = 0.7  # for a target that was not seen to go: only the picture changed
    after_exit_odds: float = -1.2  # for a target that has left the picture, at whose edges strangers arrive too
    switch_margin: float = 1.5  # odds by which a claim must be better


@dataclass(frozen=True)
class AuditTuning:
    memory: float = 4.0  # seconds; views at least this old are trusted
    record_every: float = 0.5  # seconds
    every: float = 0.45  # seconds, while the track has drifted from those views by the next
    least_drift: float = 0.14  # descriptor distance
    distance_share: float = 0.85  # of that drift, under which another object is the better match
    same_box: float = 0.6  # IoU
    stuck_drift: float = 0.3  # from which a track that the operator's view cannot see, and that moves at
    stopped_speed: float = 0.8  # fewer sides a second than this, is on the ground
    findings: int = 2  # in a row, which move the track
    beside: float = 2.0  # sides; a neighbour first met this close to the track may be the target that it left


@dataclass(frozen=True)
class SceneryTuning:
    plates: int = 8  # pictures of the target's surroundings that are kept
    plate_sides: float = 6.0
    plate_pixels: int = 120
    plate_every: float = 0.19  # seconds, at least,
    plate_spacing: float = 0.3  # and sides that the target has moved
    most_zoom: float = 3.0  # log scale since the first of them, from which all are dropped
    compared_pixels: int = 20  # along each side of a box
    searched_pixels: int = 44  # the rest allows for parallax
    same_object: float = 0.1  # IoU with the earlier target, from which a match is that and no scenery
    least_contrast: float = 1.0  # grey levels of standard deviation in a box
    most_speed: float = 1.6  # sides a second; a faster track is not on scenery
    doubtful: float = 0.85  # correlation, from which nothing is learnt from a box,
    certain: float = 0.95  # and from which it is not reported


@dataclass(frozen=True)
class PickingTuning:
    least_score: float = 0.6  # of an object that a loose box may close onto
    least_area: float = 0.15  # that object's, as a share of the box's
    most_area: float = 0.62
    kept_margin: float = 0.1  # the share of what closing would cut off that stays, since wings and limbs are faint
    blur: float = 2.7  # pixels of width and height by which an object may be larger than it looks
    usual_looseness: float = 1.35  # a loose box's side, over its object's
    inside: float = 0.8  # the share of it that must lie in the box
    smallest_side: float = 11.0  # pixels; the sizes at which a click is tried run from this,
    largest_share: float = 0.3  # to this share of the frame's shorter side,
    size_step: float = 1.7  # each at most this many times the last
    score_power: float = 4.0  # how much a sure answer outweighs an unsure one
    size_power: float = 0.3  # and a whole object one of its parts
    same_object: float = 0.55  # IoU, from which answers are averaged
    blind_side: float = 32.0  # pixels, for a click on nothing
    least_distinctness: float = 0.27  # the descriptor distance from a pick to the ground beside it


AUDIT = AuditTuning()
SCENERY = SceneryTuning()
PICKING = PickingTuning()
CANDIDATES = CandidateTuning()
MOTION = MotionTuning()
APPEARANCE = AppearanceTuning()
IDENTITY = IdentityTuning()
TRACK = TrackTuning()
NEIGHBOURS = NeighbourTuning()
SEARCH = SearchTuning()
RECOVERY = RecoveryTuning()
