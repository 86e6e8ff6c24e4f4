// Pointing at the chart and dragging over it, with a mouse or a finger.

// `timeAt(x)` gives the time at a position in the viewport. `point` gets the time under the pointer, or null.
// `drag` gets both ends while they move, and null when that is over. `drop` gets the last ones.
export function watchPointer(area, { timeAt, canDrag, point, drag, drop }) {
  let anchor = null;
  const ends = ({ clientX }) => [anchor, timeAt(clientX)].sort((a, b) => a - b);
  const stop = () => {
    anchor = null;
    drag(null);
  };

  area.addEventListener("pointerdown", (event) => {
    if (event.button === 0 && canDrag()) {
      anchor = timeAt(event.clientX);
      area.setPointerCapture(event.pointerId);
    }
  });
  area.addEventListener("pointermove", (event) => {
    point(timeAt(event.clientX));
    if (anchor !== null) {
      drag(ends(event));
    }
  });
  area.addEventListener("pointerup", (event) => {
    if (anchor !== null) {
      const last = ends(event);
      stop();
      point(null);
      drop(last);
    }
  });
  area.addEventListener("pointerleave", () => point(null));
  area.addEventListener("pointercancel", stop);
  addEventListener("keydown", ({ key }) => key === "Escape" && stop());
}
