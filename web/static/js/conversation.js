// The current conversation: which one it is, its socket, and what each frame does to the panel.

import { openShownApp } from "./app_screen.js";
import { byId, toast } from "./dom.js";
import * as outbox from "./outbox.js";
import { setFolded } from "./panel_size.js";
import { call, LastingSocket } from "./server.js";
import * as transcript from "./transcript.js";
import { showUsage } from "./usage.js";
import { viewing } from "./work_area.js";

// These refuse a message before it is stored. The numbers pick it out of the outbox.
const REFUSED_MESSAGE = { REPLAY_ENDED: [0, 1], INVALID_FRAME: [-1], LIMIT_EXCEEDED: [-1] };

const panel = byId("chat");
let socket;
let backlog = null; // the conversation so far, gathered until `ready`
let messagesSeen = 0;
let connection = Promise.withResolvers();
let connected = false;
let replying = false;
let reported; // what this socket last said was open

export const currentId = () => sessionStorage.getItem("conversation") ?? localStorage.getItem("conversation");
export const isConnected = () => connected;
export const whenConnected = () => connection.promise;

/** Opens the conversation `id`, or a new one if the server does not list it. */
export function open({ id = null, tour = false }) {
  if (socket && !connected) outbox.giveBack();
  else if (socket) outbox.forget(); // the server has them, and takes them in turn
  socket?.close();
  disconnected();
  let created = false;
  const findPath = async () => {
    // This also notices an ended session, which a refused handshake does not reveal.
    const { conversations } = await call("list_conversations", { limit: 1000 });
    if (!created && !conversations.some((each) => each.id === id)) {
      ({ id } = await call("create_conversation", { tour }));
      created = true;
    }
    return `/ws/chat/${id}?html=true`;
  };
  socket = new LastingSocket(findPath, {
    opened() {
      for (const storage of [sessionStorage, localStorage]) storage.setItem("conversation", id);
      backlog = [];
      messagesSeen = 0;
    },
    received: (data) => receive(JSON.parse(data)),
    lost: disconnected,
  });
  transcript.follow();
}

/** Says whether the frame went out. */
export function send(frame) {
  if (!connected) {
    toast({ message: "The chat is not connected, so nothing was sent.", hint: "Try again once it is back." });
    return false;
  }
  socket.send(frame);
  setFolded(false);
  transcript.follow();
  return true;
}

export function say(text, attachments = []) {
  if (!send({ type: "message", text, attachments, viewing: viewing() })) return;
  reported = JSON.stringify(viewing());
  outbox.add(text, messagesSeen);
  setBusy(true);
}

function reportViewing() {
  const now = viewing();
  if (!connected || JSON.stringify(now) === reported) return;
  reported = JSON.stringify(now);
  socket.send({ type: "viewing", ...now });
}

document.addEventListener("viewing-changed", reportViewing);

function disconnected() {
  if (connected) connection = Promise.withResolvers();
  connected = false;
  setBusy(false);
}

function setBusy(busy) {
  panel.classList.toggle("busy", busy);
  byId("stop").hidden = !busy;
  byId("entries").ariaBusy = busy; // screen readers then read a reply once, when it is whole
}

function receive(frame) {
  if (frame.type === "message") outbox.echoed(frame.text, messagesSeen++);
  if (frame.type === "ready") return ready(frame);
  if (backlog) return frame.html && backlog.push(frame.html);

  if (frame.type !== "decision") byId("activity").replaceChildren();
  if (frame.type === "error" && isShownOnCard(frame)) return setBusy(false);
  if (["proposal", "error"].includes(frame.type) || (frame.type === "text" && !replying)) setFolded(false);
  replying = frame.type === "text"; // the panel can be folded in the middle of a reply
  if (frame.html) transcript.show(frame.html);
  document.dispatchEvent(new CustomEvent("frame-shown", { detail: frame }));
  if (frame.type === "tool" && frame.name === "show_app" && frame.result) openShownApp();
  if (frame.code in REFUSED_MESSAGE) outbox.giveBack(...REFUSED_MESSAGE[frame.code]);
  if (frame.request === "message") outbox.giveBack(-1);
  if (["message", "text", "working"].includes(frame.type)) setBusy(true);
  if (frame.type === "turn_end") waitForPerson(frame);
  // No turn starts for a frame that is refused, so none will end.
  if (frame.request || frame.code === "INVALID_FRAME" || frame.code === "PROPOSAL_NOT_FOUND") setBusy(false);
}

const isShownOnCard = (detail) => !document.dispatchEvent(new CustomEvent("refused", { detail, cancelable: true }));

function ready(frame) {
  transcript.showAll(backlog);
  backlog = null;
  document.dispatchEvent(new Event("reopened"));
  waitForPerson(frame);
  if (frame.busy) setBusy(true);
  else outbox.giveBack();
  panel.classList.add("opened");
  connected = true;
  connection.resolve();
  reported = "{}";
  reportViewing();
}

function waitForPerson({ tour, usage }) {
  setBusy(false);
  showUsage(usage);
  byId("replay").hidden = !tour;
  byId("tour-over").hidden = !tour?.over;
  Object.assign(byId("tour-next"), { hidden: !tour?.next, textContent: tour?.next ?? "" });
}

/** What is done on a card starts a turn, unless the card shows that it was refused. */
export function decide(frame) {
  const sent = send(frame);
  if (sent) setBusy(true);
  return sent;
}
