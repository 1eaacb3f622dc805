// Dragging, pinching, the wheel and the keys, on the stage.

const MIN_DRAG_PX = 5; // a shorter move is a tap
const WHEEL_PX = [1, 30, 300]; // by deltaMode: pixels, lines and pages
const SCROLL_PAUSE_MS = 300;
const ZOOM_PER_PX = 0.002;
const PINCH_PER_PX = 0.01; // a trackpad's pinch arrives as the wheel with Ctrl, in small steps

// How far a key moves the view, as a fraction of its width.
export const PAN_FRACTIONS = { ArrowLeft: -0.1, ArrowRight: 0.1, PageDown: -0.9, PageUp: 0.9 };
const ZOOM_FACTORS = { "+": 0.5, "=": 0.5, "-": 2 };

export function connectGestures(stage, view) {
  const { node } = stage;
  const pointers = new Map();
  const toFraction = (x) => (x - stage.mapBounds.left) / stage.mapBounds.width;
  const panByPixels = (pixels) => view.pan((pixels / stage.mapBounds.width) * view.span);

  // Returns the midpoint and the separation of the one or two pointers that are down.
  function measurePointers() {
    const [first, second = first] = pointers.values();
    return { x: (first.x + second.x) / 2, distance: Math.hypot(first.x - second.x, first.y - second.y) };
  }

  node.onpointerdown = ({ pointerId, clientX: x, clientY: y, button }) => button || pointers.set(pointerId, { x, y });
  for (const type of ["pointerup", "pointercancel"])
    addEventListener(type, ({ pointerId }) => pointers.delete(pointerId));

  node.onpointermove = ({ pointerId, clientX: x, clientY: y }) => {
    if (!pointers.has(pointerId)) return;
    const isDragging = node.hasPointerCapture(pointerId) || pointers.size > 1;
    if (!isDragging && Math.abs(x - pointers.get(pointerId).x) < MIN_DRAG_PX) return;
    node.setPointerCapture(pointerId);
    const before = measurePointers();
    pointers.set(pointerId, { x, y });
    const after = measurePointers();
    if (before.distance && after.distance) view.zoom(before.distance / after.distance, toFraction(before.x));
    panByPixels(before.x - after.x);
  };

  // Scrolling the page continues when the stage passes under the pointer.
  let lastScrollTime = -Infinity;
  addEventListener("wheel", (event) => event.defaultPrevented || (lastScrollTime = event.timeStamp));

  node.addEventListener(
    "wheel",
    (event) => {
      if (event.timeStamp - lastScrollTime < SCROLL_PAUSE_MS) return;
      event.preventDefault();
      const [deltaX, deltaY] = [event.deltaX, event.deltaY].map((delta) => delta * WHEEL_PX[event.deltaMode]);
      if (Math.abs(deltaX) > Math.abs(deltaY)) panByPixels(deltaX);
      else view.zoom(Math.exp(deltaY * (event.ctrlKey ? PINCH_PER_PX : ZOOM_PER_PX)), toFraction(event.clientX));
    },
    { passive: false },
  );

  node.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PAN_FRACTIONS) view.pan(PAN_FRACTIONS[event.key] * view.span);
    else if (event.key in ZOOM_FACTORS) view.zoom(ZOOM_FACTORS[event.key]);
    else if (event.key === "Escape") node.focus({ preventScroll: true });
    else return;
    event.preventDefault();
  };
}
