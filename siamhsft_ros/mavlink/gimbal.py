"""Gimbal protocol v2: takes control for a target, streams rates, and lets go."""

import math
from enum import Enum, auto

from siamhsft_ros.mavlink.dialect import Address, Message, mav
from siamhsft_ros.mavlink.link import Link
from siamhsft_ros.mavlink.vehicle import Vehicle

NOBODY = Address(0, 0)
UNCHANGED, RELEASE = -1, -3
# The follower's rates are against the scenery, so the gimbal must not also turn with the vehicle.
LOCKED_TO_EARTH = (
    mav.GIMBAL_MANAGER_FLAGS_ROLL_LOCK | mav.GIMBAL_MANAGER_FLAGS_PITCH_LOCK | mav.GIMBAL_MANAGER_FLAGS_YAW_LOCK
)
LEAST_PAN_EFFECT = 0.1  # straight down, panning only spins the picture
STATUS_RATE = 10.0
SEARCH_SECONDS = 1.0
CLAIM_SECONDS = 0.5
STALE_STATUS_SECONDS = 0.3  # a status from before our claim or release may still be on its way
STOPPING_SECONDS = 0.3  # of zeros, since one message may be lost
SOONEST_RATES, LATEST_RATES = 0.025, 0.045  # seconds after the last ones, if they are new and if they are not

Rates = tuple[float, float]  # radians a second, up and to the right
STILL = 0.0, 0.0


def about_gimbal_axes(rates: Rates, roll: float, pitch: float, max_pan_rate: float) -> Rates:
    """From rates about the camera's own axes, given its roll on the gimbal and its pitch.

    A gimbal pans about the vertical, which moves the picture the less the steeper the camera looks.
    """
    up = rates[0] * math.cos(roll) - rates[1] * math.sin(roll)
    right = rates[0] * math.sin(roll) + rates[1] * math.cos(roll)
    pan = min(abs(right) / max(math.cos(pitch), LEAST_PAN_EFFECT), max(max_pan_rate, abs(right)))
    return up, math.copysign(pan, right)


class Phase(Enum):
    SILENT = auto()
    CLAIMING = auto()
    STEERING = auto()
    STOPPING = auto()


class GimbalControl:
    def __init__(self, link: Link, vehicle: Vehicle, device_id: int) -> None:
        self._link, self._vehicle = link, vehicle
        self.device_id = device_id
        self.phase = Phase.SILENT
        self._manager: int | None = None
        self._owner: Address | None = None
        self._owner_before: Address | None = None  # whom a stale status would name
        self._is_owner_outdated = False  # somebody may have taken over since our release, or while the link was lost
        self._target_id = ""
        self._may_take_over = False  # a new pick is the operator's word; resuming after a pause is not
        self._barred = ""  # why this target is not steered after
        self._is_enabled = self._has_claimed = False
        self._restarts = 0
        self._sent = STILL
        self._phase_began = self._searched_at = self._claimed_at = self._sent_at = -math.inf

    def update(self, is_enabled: bool, target_id: str, rates: Rates | None, now: float) -> None:
        """`rates` is None when there is nothing to steer by."""
        if target_id != self._target_id or (is_enabled and not self._is_enabled):
            self._may_take_over, self._barred = True, ""
        self._target_id, self._is_enabled = target_id, is_enabled
        if is_enabled:
            self._keep_in_touch(now)
        if self._owner and not self._vehicle.is_heard(self._manager, now):
            self._is_owner_outdated = True
        if rates is None or not is_enabled or self._barred or not self._vehicle.is_heard(self._manager, now):
            self._wind_down(now)
        elif self.phase in (Phase.STEERING, Phase.STOPPING):
            if self.phase is Phase.STOPPING:
                self.phase, self._owner_before = Phase.STEERING, self._link.address
            self._may_take_over = False
            self._stream(rates, now)
        else:
            self._claim(now)

    def handle(self, message: Message, arrival: float, now: float) -> None:
        sender = message.get_srcComponent()
        if message.id == mav.MAVLINK_MSG_ID_COMMAND_ACK:
            is_to_us = Address(message.target_system, message.target_component) in (self._link.address, NOBODY)
            if is_to_us and sender == self._manager and message.command == mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
                self._on_answer(message.result, now)
            return
        if self._manager is None and self.device_id in (0, message.gimbal_device_id):
            self._manager = sender
        if sender == self._manager:
            self.device_id = self.device_id or message.gimbal_device_id  # PX4 says 0 until it has found its gimbal
            if message.id == mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS and message.gimbal_device_id in (
                0,
                self.device_id,
            ):
                self._vehicle.time_of(message, arrival)  # which notices a reboot
                self._on_status(Address(message.primary_control_sysid, message.primary_control_compid), now)

    def close(self) -> None:
        if self.phase is not Phase.SILENT:
            for _ in range(0 if self.phase is Phase.CLAIMING else 3):
                self._send_rates(STILL)
            self._configure(RELEASE, RELEASE)
            self.phase = Phase.SILENT

    def problem(self, now: float) -> str:
        if not self._is_enabled:
            return ""
        if self._manager is None:
            return "No gimbal manager answers. Check the autopilot's mount settings, and gimbal_device_id"
        if not self._vehicle.is_heard(self._manager, now):
            return "The link to the gimbal manager is lost"
        if self.phase is Phase.CLAIMING and now - self._phase_began > 2 * CLAIM_SECONDS:
            return "The gimbal manager does not answer the request for control"
        return self._barred and f"{self._barred}. Pick the target again to steer"

    def _keep_in_touch(self, now: float) -> None:
        self._vehicle.want(self._manager, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS, STATUS_RATE, now)
        if self._manager is None and now - self._searched_at >= SEARCH_SECONDS:
            self._searched_at = now
            everyone = Address(self._link.address.system, mav.MAV_COMP_ID_ALL)
            self._link.command(everyone, mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION)

    def _claim(self, now: float) -> None:
        if self.phase is Phase.SILENT:
            if not self._may_take_over and self._is_owner_outdated:
                return
            if not self._may_take_over and self._owner not in (None, NOBODY, self._link.address):
                self._barred = f"{self._owner} has control of the gimbal"
                return
            self._enter(Phase.CLAIMING, now)
            self._owner_before, self._claimed_at, self._has_claimed = self._owner, -math.inf, True
        if now - self._claimed_at >= CLAIM_SECONDS:
            self._claimed_at = now
            self._configure(*self._link.address)  # PX4 would read "the sender", -2, as itself

    def _on_answer(self, result: int, now: float) -> None:
        if self.phase is not Phase.CLAIMING:
            return
        if result == mav.MAV_RESULT_ACCEPTED:
            self._enter(Phase.STEERING, now)
        elif result not in (mav.MAV_RESULT_IN_PROGRESS, mav.MAV_RESULT_TEMPORARILY_REJECTED):
            self._barred = f"The gimbal manager refused control with result {result}"
            self._enter(Phase.SILENT, now)

    def _on_status(self, owner: Address, now: float) -> None:
        assert self._manager is not None
        restarts, self._restarts = self._restarts, self._vehicle.restarts_of(self._manager)
        self._owner, self._is_owner_outdated = owner, False
        is_recent = now - self._phase_began < STALE_STATUS_SECONDS
        if owner == self._link.address:
            self._owner_before = owner
            if self.phase is Phase.CLAIMING:
                self._enter(Phase.STEERING, now)
            elif self.phase is Phase.SILENT and not is_recent and (self._is_enabled or self._has_claimed):
                self._enter(Phase.STOPPING, now)  # our release was lost, or we were killed while steering
        elif self.phase is Phase.SILENT:
            return
        elif restarts != self._restarts and owner == NOBODY:
            self._enter(Phase.SILENT, now)  # and the next update claims anew
        elif self._owner_before in (None, owner) and (is_recent or self.phase is Phase.CLAIMING):
            self._owner_before = owner
        elif owner != NOBODY or self.phase is not Phase.CLAIMING:
            self._yield_to(owner, now)

    def _yield_to(self, owner: Address, now: float) -> None:
        """With no release: PX4 compares each half of the address alone, and would wipe the new owner's."""
        if self._sent != STILL:
            self._send_rates(STILL)  # ArduPilot would otherwise keep turning at our last rates
        self._barred = "Our control of the gimbal was removed" if owner == NOBODY else f"{owner} took over the gimbal"
        self._enter(Phase.SILENT, now)

    def _wind_down(self, now: float) -> None:
        if self.phase is Phase.STEERING:
            self._enter(Phase.STOPPING, now)
            self._sent_at = -math.inf
        if self.phase is Phase.STOPPING and now - self._phase_began < STOPPING_SECONDS:
            self._stream(STILL, now)
        elif self.phase is not Phase.SILENT:
            self._configure(RELEASE, RELEASE)
            self._enter(Phase.SILENT, now)
            self._is_owner_outdated = self._owner is not None

    def _enter(self, phase: Phase, now: float) -> None:
        self.phase, self._phase_began = phase, now

    def _stream(self, rates: Rates, now: float) -> None:
        if now - self._sent_at >= (LATEST_RATES if rates == self._sent else SOONEST_RATES):
            self._sent_at = now
            self._send_rates(rates)

    def _send_rates(self, rates: Rates) -> None:
        """ArduPilot drops a message that has both an attitude and rates."""
        self._sent = rates
        to = self._link.address.system, self._manager
        no_attitude = [math.nan] * 4
        self._link.send(
            mav.MAVLink_gimbal_manager_set_attitude_message(
                *to, LOCKED_TO_EARTH, self.device_id, no_attitude, 0, *rates
            )
        )

    def _configure(self, system: int, component: int) -> None:
        assert self._manager is not None
        manager, command = Address(self._link.address.system, self._manager), mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE
        self._link.command(manager, command, system, component, UNCHANGED, UNCHANGED, 0, 0, self.device_id)
