// What the headline says, and what to do about it.

import { duration } from "./common.js";

const OLD_PICTURE_SECONDS = 2.5; // behind the state

const TRACKER_TROUBLES = {
  sought: ["CONNECTING", "Looking for the tracker…"],
  absent: ["NO TRACKER", "The tracker is not running."],
  silent: ["TRACKER SILENT", "The tracker has stopped reporting."],
  inactive: ["TRACKER OFF", "The tracker is switched off."],
  stalled: ["CAMERA STALLED", "The tracker gets no pictures from the camera."],
};

// Why the screen cannot be trusted, or null if it can.
function outage(link, picture) {
  const { state } = link;
  if (link.isRefused) return ["TOKEN NEEDED", "Type the console's token, or open the whole address that it printed."];
  if (!state) return ["NO LINK", "Trying to reach the aircraft…"];
  if (!link.isLive) return ["LINK STALE", link.silence > 1 ? `Nothing has arrived for ${duration(link.silence)}.` : "News is arriving late."];
  if (state.tracker !== "running") return TRACKER_TROUBLES[state.tracker];
  if (picture && Math.abs(state.clock - picture.clock) < OLD_PICTURE_SECONDS) return null;
  const tracker = { IDLE: "There is no target.", TRACKING: "The tracker last reported TRACKING." }[state.state];
  return ["NO VIDEO", `No pictures are arriving. ${tracker ?? "The target is not seen."}`];
}

export function situation(link, picture) {
  const trouble = outage(link, picture);
  if (trouble) return { name: "OFFLINE", headline: trouble[0], advice: trouble[1], hasPictures: false };
  if (link.state.dead_input) {
    // Picks stay possible: a simulator's picture stands still until the gimbal moves.
    const advice = "The camera's pictures are frozen or late, so nothing steers.";
    return { name: "OFFLINE", headline: "VIDEO NOT LIVE", advice, hasPictures: true };
  }
  const { state: name, unseen_seconds: seconds } = link.state;
  const [headline, advice] = {
    IDLE: ["IDLE", "Tap a target, or drag a box around it."],
    TRACKING: ["TRACKING", "Check that Picked and Now show the same object."],
    COASTING: [`COASTING ${duration(seconds)}`, "The target is not seen. The ring is where it should be."],
    LOST: [`LOST ${duration(seconds)}`, "Searching. If you see the target, pick it again."],
  }[name];
  return { name, headline, advice, hasPictures: true };
}
