// A timeline's positions are percentages, so it zooms by growing wider than its view, and pans by scrolling.
const MOST_ZOOM = 4096; // browsers lose precision in wider pictures
const NANOSECONDS_IN = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };

function asTime(nanoseconds) {
  const [unit, size] = Object.entries(NANOSECONDS_IN).find(([, size]) => nanoseconds >= size) ?? ["ns", 1];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

function makeZoomable(figure) {
  const view = figure.querySelector(".view");
  const picture = view.firstElementChild;
  const controls = figure.querySelector(".zoom");
  const readout = controls.querySelector("output");
  let zoom = 1;
  let width = 0; // of the view
  let centre = 0.5; // the fraction of the picture that is in the middle of the view

  // Puts `place`, a fraction of the picture, at `at`, a fraction of the view. Without a place, the one there stays.
  function zoomTo(wanted, at = 0.5, place = centre + (at - 0.5) / zoom) {
    centre = place;
    zoom = Math.min(Math.max(wanted, 1), MOST_ZOOM);
    width = view.clientWidth;
    picture.style.width = `${width * zoom}px`;
    view.scrollLeft = (place * zoom - at) * width;
    describe();
    followScrolling();
  }

  function followScrolling() {
    if (!width || width !== view.clientWidth) return; // hidden or resized, so the reader has not scrolled
    centre = (view.scrollLeft / width + 0.5) / zoom;
    keepLabelsInView();
  }

  function describe(record) {
    readout.value = record ?? `${asTime(figure.dataset.nanoseconds / zoom)} in view`;
  }

  function keepLabelsInView() {
    for (const lane of picture.querySelectorAll(".lane")) lane.setAttribute("x", view.scrollLeft + 4);
    for (const bar of picture.querySelectorAll("g svg")) {
      const left = (bar.x.baseVal.valueInSpecifiedUnits / 100) * zoom * width;
      bar.firstChild.setAttribute("x", Math.max(view.scrollLeft - left, 0) + 8); // clear of a gap's mark
    }
    const label = picture.querySelector(".mark");
    if (!label) return;
    const middle = (figure.dataset.middle / 100) * zoom * width;
    const length = label.getComputedTextLength();
    const fitting = Math.min(middle - length / 2, view.scrollLeft + width - length - 4);
    const left = Math.max(fitting, view.scrollLeft + 4);
    label.setAttribute("text-anchor", "start");
    label.setAttribute("x", Math.min(Math.max(left, middle - length), middle)); // it never leaves its mark
  }

  const actions = {
    in: () => zoomTo(zoom * 2),
    out: () => zoomTo(zoom / 2),
    all: () => zoomTo(1),
    mark: () => zoomTo(Number(figure.dataset.zoom), 0.5, figure.dataset.middle / 100),
  };
  controls.hidden = false;
  controls.addEventListener("click", (event) => actions[event.target.dataset.zoom]?.());
  view.addEventListener("scroll", followScrolling);
  view.addEventListener("pointerover", (event) => describe(event.target.closest("g")?.firstChild.textContent));
  view.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomTo(zoom * 2 ** (-event.deltaY / 200), (event.clientX - view.getBoundingClientRect().left) / width);
  });
  actions.mark();
  new ResizeObserver(() => zoomTo(zoom)).observe(view);
}
