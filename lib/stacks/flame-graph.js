// A click on a frame widens it to the whole graph. A click on one below it, or Escape, goes back.

const HINT = "Click a frame to zoom in, and the bottom one to zoom out.";
const ROUNDING = 0.001;
const LABEL_PIXELS_MIN = 24;
const details = document.getElementById("details");
const frames = [...document.querySelectorAll(".frame")].map((node) => {
  const [x, y, width] = ["x", "y", "width"].map((name) => parseFloat(node.getAttribute(name)));
  return { node, x, y, width };
});
let chosen = frames[0];

function holds(outer, inner) {
  return inner.x >= outer.x - ROUNDING && inner.x + inner.width <= outer.x + outer.width + ROUNDING;
}

function zoom(target) {
  chosen = target;
  for (const frame of frames) {
    const below = frame.y > target.y;
    const width = below ? 100 : (frame.width / target.width) * 100;
    frame.node.classList.toggle("hidden", !(below ? holds(frame, target) : holds(target, frame)));
    frame.node.classList.toggle("below", below);
    frame.node.classList.toggle("narrow", (width / 100) * innerWidth < LABEL_PIXELS_MIN);
    frame.node.setAttribute("x", `${below ? 0 : ((frame.x - target.x) / target.width) * 100}%`);
    frame.node.setAttribute("width", `${width}%`);
  }
}

for (const frame of frames) {
  frame.node.addEventListener("click", () => zoom(frame));
  frame.node.addEventListener("mouseenter", () => { details.textContent = frame.node.firstChild.textContent; });
  frame.node.addEventListener("mouseleave", () => { details.textContent = HINT; });
}
addEventListener("keydown", ({ key }) => key === "Escape" && zoom(frames[0]));
addEventListener("resize", () => zoom(chosen));
details.textContent = frames.length > 0 ? HINT : "";
zoom(chosen);
