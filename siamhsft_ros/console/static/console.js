// Joins the page's parts, and redraws them when anything changes.

import { Commands } from "./commands.js";
import { element, now, write } from "./common.js";
import { GroundPanel } from "./ground-panel.js";
import { HealthPanel } from "./health-panel.js";
import { Label } from "./label.js";
import { Link } from "./link.js";
import { Picker } from "./picker.js";
import { Question } from "./question.js";
import { situation } from "./situation.js";
import { Stage } from "./stage.js";
import { showTarget } from "./target-panel.js";
import { Token } from "./token.js";
import { connectTools } from "./tools.js";
import { Video } from "./video.js";

const NOTICE_SECONDS = { urgent: 6, plain: 2 };

let notice = { until: 0 };

const token = new Token(() => link.reopen());
const link = new Link(token, render);
const stage = new Stage(() => picker.gestures.cancel() && tell("The screen changed shape, so that pick was dropped.", true));
const video = new Video(token, () => ({ ...stage.viewport.wish, round_trip: link.state ? link.roundTrip : 0 }), takePicture);
const commands = new Commands(link, tell);
const question = new Question(commands, tell, render);
const label = new Label(commands);
const picker = new Picker({ stage, link, commands, question, label, tell, canPick, onChange: render });
const ground = new GroundPanel();
const health = new HealthPanel();

function canPick() {
  return situation(link, video.newest).hasPictures;
}

function takePicture(picture) {
  stage.show(picture);
  if (document.body.dataset.state === "OFFLINE") render();
}

function tell(text, isUrgent) {
  const kind = isUrgent ? "urgent" : "plain";
  notice = { text, kind, until: now() + NOTICE_SECONDS[kind] };
}

// What awaits the operator comes first, then what has just happened, and else advice.
function showMessage(advice) {
  const waiting = stage.isHeld ? "The picture is held while you pick." : (question.text ?? commands.pendingText);
  if (waiting) notice.until = 0;
  const { text, kind } = now() < notice.until ? notice : { text: waiting ?? advice, kind: waiting ? "urgent" : "plain" };
  write("message", text);
  element("message").dataset.kind = kind;
}

function render() {
  const { name, headline, advice, hasPictures } = situation(link, video.newest), live = name !== "OFFLINE";
  commands.expire();
  question.expire(link.state);
  document.body.dataset.state = name;
  write("state", headline);
  showMessage(advice);
  element("sign-in").hidden = !link.isRefused;
  write("zoom-reset", `${Number(stage.viewport.zoom.toFixed(1))}×`);
  stage.state = hasPictures ? link.state : null;
  if (commands.canSend) label.show(link.state, !!commands.pendingText);
  showTarget(link, video.closeUp, live, commands);
  ground.show(link.state, live);
  health.show(link, video.rate, live);
}

function askToClear() {
  if (commands.canSend && link.state.id) question.ask("clear", link.state.id);
  render();
}

element("clear").onclick = askToClear;
element("undo").onclick = () => {
  commands.send("restore", link.state?.id);
  render();
};
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.repeat) return;
  if (picker.gestures.cancel() || question.dismiss()) render();
  else askToClear();
});
setInterval(() => {
  link.revive();
  if (link.state) video.revive();
  picker.renewHold();
  render();
}, 200);
connectTools((...movement) => {
  picker.gestures.cancel();
  stage.viewport.move(...movement);
  render();
});
