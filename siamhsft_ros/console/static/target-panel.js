// The first view beside the present one, and the buttons that act on the target.

import { element, write } from "./common.js";

const OLD_CLOSE_UP_SECONDS = 3;

function showImage(id, source) {
  const image = element(id);
  image.hidden = !source;
  if (source && image.src !== source) image.src = source;
}

export function showTarget({ state, views }, closeUp, isLive, { canSend, canUndo }) {
  const isSeen = isLive && state.state === "TRACKING";
  const hasCloseUp = isSeen && closeUp?.id === state.id && state.clock - closeUp.clock < OLD_CLOSE_UP_SECONDS;
  const canvas = element("present-view"), previous = state?.previous;
  showImage("first-view", views.get(state?.id));
  canvas.hidden = !hasCloseUp;
  if (hasCloseUp) canvas.getContext("2d").drawImage(closeUp.bitmap, 0, 0, canvas.width, canvas.height);
  write("unseen", isLive && state.id && !isSeen ? "Not seen" : "");

  element("clear").disabled = !(canSend && state.id);
  element("undo").disabled = !(canUndo && previous);
  showImage("previous-view", views.get(previous?.id));
  const sight = previous?.state === "TRACKING" ? "" : "unseen, ";
  write("previous", canSend && previous ? `${sight}${previous.seconds_left} s left` : "");
}
