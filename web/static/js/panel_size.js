// The chat panel's width, and folding it away. preferences.js brings both back.

import { byId, clamp, on } from "./dom.js";

const STEP_PX = 32;
const [NARROWEST_PX, LEAST_WORK_PX] = [340, 560]; // as in work.css
const root = document.documentElement;
const handle = byId("chat-handle");

const isFolded = () => root.dataset.chat === "folded";

export function setFolded(folded) {
  if (folded !== isFolded()) localStorage.setItem("chat", (root.dataset.chat = folded ? "folded" : ""));
}

export function focusChat() {
  setFolded(false);
  byId("message").focus();
}

function resize(pixels) {
  const width = pixels === null ? "" : `${Math.round(clamp(pixels, NARROWEST_PX, innerWidth - LEAST_WORK_PX))}px`;
  root.style.setProperty("--chat-width", width);
  localStorage.setItem("chat-width", width);
}

on("click", "[data-focus-chat]", focusChat);
on("click", "[data-fold-chat]", () => {
  setFolded(true);
  byId("unfold-chat").focus();
});

handle.onpointerdown = (event) => {
  event.preventDefault(); // or dragging selects text
  handle.setPointerCapture(event.pointerId);
};
handle.onpointermove = ({ pointerId, clientX }) => handle.hasPointerCapture(pointerId) && resize(innerWidth - clientX);
handle.ondblclick = () => resize(null);
handle.onkeydown = (event) => {
  const width = byId("chat").offsetWidth;
  const wanted = { ArrowLeft: width + STEP_PX, ArrowRight: width - STEP_PX, Home: 0, End: innerWidth, Enter: null }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  resize(wanted);
};
new ResizeObserver(() => (handle.ariaValueNow = Math.round((100 * byId("chat").offsetWidth) / innerWidth))).observe(byId("chat"));
