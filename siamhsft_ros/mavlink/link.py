"""Messages to and from bytes, under the camera's address, and signed if there is a key."""

from collections.abc import Callable, Container
from types import SimpleNamespace

from siamhsft_ros.mavlink.dialect import Address, Message, mav
from siamhsft_ros.mavlink.framing import Framer, Packet
from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.signing import is_signed_with, timestamp_now

NOISE_BYTES = 64  # a link that is opened in the middle of a packet is no cause for alarm


class Link:
    def __init__(
        self, write: Callable[[bytes], None], address: Address, key: bytes | None, incidents: Incidents
    ) -> None:
        self.address, self.incidents = address, incidents
        self._output = SimpleNamespace(write=write)
        self._framer = Framer()
        self._signing = mav.MAVLinkSigning()
        self._signing.secret_key, self._signing.sign_outgoing = key, key is not None
        self._codecs: dict[int, mav.MAVLink] = {}

    def send(self, message: Message, as_system: int | None = None) -> None:
        self._signing.timestamp = max(self._signing.timestamp, timestamp_now())
        self._codec(as_system or self.address.system).send(message)

    def command(self, to: Address, command: int, *parameters: float) -> None:
        self.send(mav.MAVLink_command_long_message(*to, command, 0, *(*parameters, *[0.0] * 7)[:7]))

    def receive(self, data: bytes, wanted: Container[int]) -> list[Message]:
        """The messages with those ids that the bytes complete."""
        packets = [packet for packet in self._framer.feed(data) if packet.message_id in wanted]
        if self._framer.skipped_bytes > NOISE_BYTES:
            self._framer.skipped_bytes = 0
            self.incidents.add("Skipping garbage that is not MAVLink. Check the baud rate, and what else sends here")
        return [message for packet in packets if (message := self._decode(packet))]

    def _codec(self, system: int) -> mav.MAVLink:
        """Each sender numbers its own packets."""
        if system not in self._codecs:
            self._codecs[system] = mav.MAVLink(self._output, system, self.address.component)
            self._codecs[system].signing = self._signing
        return self._codecs[system]

    def _decode(self, packet: Packet) -> Message | None:
        key = self._signing.secret_key
        if key is None and packet.signed:
            self.incidents.add("Signed messages arrive, so ours may be ignored. Set signing_key_file")
        if key is not None and not packet.signed:
            return self._refuse(packet, "it is unsigned, and signing_key_file is set")
        # pymavlink notes the timestamp before it checks the signature, so a wrong key could lock out the right one.
        if key is not None and not is_signed_with(key, packet.data):
            return self._refuse(packet, "its signature is from another key")
        try:
            return self._codec(self.address.system).decode(packet.data)
        except mav.MAVError:
            return self._refuse(packet, "its signature's timestamp is old: a replay, or the sender's clock is behind")

    def _refuse(self, packet: Packet, reason: str) -> Message | None:
        at = 5 if packet.data[0] == mav.PROTOCOL_MARKER_V2 else 3
        self.incidents.add(f"Refused a message from {Address(*packet.data[at : at + 2])}: {reason}")
        return None
