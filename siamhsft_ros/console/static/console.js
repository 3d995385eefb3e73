// The link to the server, and everything that shows the tracker's state.

import { Picture } from "./picture.js";

const STALE = 1.0; // seconds without news, after which nothing on screen is to be trusted
const GIVE_UP = 5.0; // seconds without news, after which the link is opened anew
const HISTORY_SECONDS = 10;
const BAD_TOKEN = 4401;

const element = (id) => document.getElementById(id);
const now = () => performance.now() / 1000;
const picture = new Picture(element("picture"), element("selection"), (box, stamp) =>
  send({ type: "select", box, stamp, label: element("label").value }));

let socket, status = null, refused = false, answerTimer;
let heardAt = 0, askedAt = 0, openedAt = 0, delay = 0;
let scores = [];

function connect() {
  if (socket) {
    socket.onmessage = socket.onclose = null;
    socket.close();
  }
  const address = new URL("live", location.href.replace(/^http/, "ws"));
  address.searchParams.set("token", new URLSearchParams(location.hash.slice(1)).get("token") ?? "");
  socket = new WebSocket(address);
  openedAt = now();
  status = null;
  socket.onopen = askForNext;
  socket.onclose = (event) => {
    refused = event.code === BAD_TOKEN;
    status = null;
    render();
  };
  socket.onmessage = ({ data }) => (data instanceof Blob ? takePicture(data) : takeMessage(JSON.parse(data)));
}

function send(command) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(command));
  else if (command.type !== "next") showRefusal("there is no link");
}

function askForNext() {
  askedAt = now();
  send({ type: "next" });
}

function takeMessage(message) {
  if (message.type === "answer") return showRefusal(message.success ? "" : message.message);
  if (message.id !== status?.id) {
    scores = [];
    element("thumbnail").width += 0; // clears it
  }
  status = message;
  heardAt = now();
  refused = false;
  if (status.id) scores.push({ time: heardAt, score: status.score, state: status.state });
  if (!status.picture_follows) askForNext();
  render();
}

async function takePicture(jpeg) {
  const { stamp, box } = status.frame;
  heardAt = now();
  delay += 0.2 * (Math.max(heardAt - askedAt - status.waited, 0) - delay);
  try {
    const bitmap = await createImageBitmap(jpeg);
    picture.show(bitmap, stamp);
    if (box && status?.id) drawThumbnail(bitmap, box);
    bitmap.close();
  } finally {
    askForNext();
  }
}

function showRefusal(reason) {
  const answer = element("answer");
  answer.textContent = `Refused: ${reason}`;
  answer.hidden = !reason;
  clearTimeout(answerTimer);
  answerTimer = setTimeout(() => (answer.hidden = true), 6000);
}

function drawThumbnail(bitmap, [x, y, width, height]) {
  const canvas = element("thumbnail"), context = canvas.getContext("2d"), side = 1.3 * Math.max(width, height);
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, x + (width - side) / 2, y + (height - side) / 2, side, side, 0, 0, canvas.width, canvas.height);
}

function drawHistory() {
  const canvas = element("history"), context = canvas.getContext("2d"), start = now() - HISTORY_SECONDS;
  const across = (time) => Math.round(((time - start) / HISTORY_SECONDS) * canvas.width);
  scores = scores.filter(({ time }) => time > start);
  context.clearRect(0, 0, canvas.width, canvas.height);
  scores.forEach(({ time, score, state }, index) => {
    const from = across(Math.max(scores[index - 1]?.time ?? time, time - STALE));
    context.fillStyle = { TRACKING: "#3ce66e", COASTING: "#ffbe28" }[state] ?? "#ff5c5c";
    context.fillRect(from, canvas.height, across(time) - from, -Math.max(score * canvas.height, 4));
  });
}

// Why the screen cannot be trusted, as a title and advice.
function outage() {
  if (refused) return ["Token needed", "Open the address that the console printed, with its #token= part."];
  if (!status) return ["No link", "Reconnecting…"];
  if (now() - heardAt > STALE) return ["Link stale", `Nothing has arrived for ${(now() - heardAt).toFixed(0)} s.`];
  if (status.status_age === null) return ["No video", "The tracker is not running, or has had no frame yet."];
  if (status.stalled) return ["Camera stalled", "The tracker receives no frames."];
  if (status.status_age > STALE) return ["Tracker silent", "It has stopped reporting."];
  if (status.picture_age === null || status.picture_age > STALE) return ["No video", "Waiting for the tracker's picture."];
  return null;
}

function render() {
  const trouble = outage(), live = !trouble;
  const alarm = trouble ?? {
    COASTING: ["Target not seen", "Its position is a prediction."],
    LOST: ["Target lost", "Searching. Drag a box to pick it again."],
  }[status.state];
  document.body.dataset.state = live ? status.state : "OFFLINE";
  picture.enabled = live;
  element("alarm").hidden = !alarm;
  alarm?.forEach((text, index) => write(element("alarm").children[index], text));
  const texts = {
    state: live ? status.state : trouble[0].toUpperCase(),
    name: live && (status.id ? status.label || "Unnamed" : "None"),
    identity: live && (status.id ? `Track ${status.id}` : "Drag a box around one"),
    score: live && status.id && status.score.toFixed(2),
    rate: live && `${status.frame_rate.toFixed(0)} fps`,
    latency: live && `${(1000 * status.processing_time).toFixed(1)} ms`,
    delay: live && `${(1000 * delay).toFixed(0)} ms`,
    dropped: live && `${status.frames_dropped}`,
  };
  for (const [id, text] of Object.entries(texts)) write(element(id), text || "–");
  drawHistory();
}

// Screen readers announce every write to an alert, changed or not.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

element("clear").onclick = () => send({ type: "clear" });
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat && !picture.cancelDrag()) send({ type: "clear" });
});
setInterval(() => {
  const patience = socket.readyState === WebSocket.CLOSED ? 1 : GIVE_UP;
  if (now() - Math.max(heardAt, openedAt) > patience) connect();
  render();
}, 200);
connect();
