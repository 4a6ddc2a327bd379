// The one slider that drives every panel, with its play button and keys.
import { element } from "./dom.js";
import { lastAtMost } from "./series.js";

const PLAY_MILLISECONDS = 15000; // from end to end, unless there are too few steps to fill it
const SLOWEST_STEP_MILLISECONDS = 500;

export class Timeline {
  #listeners = [];
  #moving = false;
  #playing = null;

  /** Stops at each step that any run kept. A run that has ended stays on its last frame. */
  constructor(runs, start = Infinity) {
    this.runs = runs;
    this.steps = [...new Set(runs.flatMap((run) => run.t))].sort((a, b) => a - b);
    this.slider = element("input", { id: "slider", type: "range", ariaLabel: "Step" });
    this.slider.max = this.steps.length - 1;
    this.slider.value = lastAtMost(this.steps, start);
    this.slider.oninput = () => this.#jump(this.position);
    this.button = element("button", { id: "play", ariaLabel: "Play", ariaPressed: false });
    this.button.onclick = () => (this.#playing ? this.#pause() : this.#play());
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  get position() {
    return this.slider.valueAsNumber;
  }

  get step() {
    return this.steps[this.position];
  }

  /** For each run, the index of the frame to show. */
  get frames() {
    return this.runs.map((run) => lastAtMost(run.t, this.step));
  }

  /** The next move waits for any promise that the listener returns. */
  onMove(listener) {
    this.#listeners.push(listener);
  }

  /** Positions that the slider passes while the panels are drawing are skipped. */
  async #show(position) {
    this.slider.value = position;
    if (this.#moving) return;
    this.#moving = true;
    let shown;
    while (shown !== this.position) {
      shown = this.position;
      await Promise.all(this.#listeners.map((listener) => listener()));
    }
    this.slider.dataset.shown = shown;
    this.#moving = false;
  }

  #jump(position) {
    this.#pause();
    this.#show(position);
  }

  #pause() {
    cancelAnimationFrame(this.#playing);
    this.#playing = null;
    this.button.ariaPressed = false;
  }

  #play() {
    const last = this.steps.length - 1;
    const first = this.position === last ? 0 : this.position;
    const pace = Math.min(PLAY_MILLISECONDS / last, SLOWEST_STEP_MILLISECONDS);
    const began = performance.now();
    const tick = () => {
      const position = Math.min(last, first + Math.floor((performance.now() - began) / pace));
      if (position !== this.position) this.#show(position);
      if (position === last) this.#pause();
      else this.#playing = requestAnimationFrame(tick);
    };
    this.button.ariaPressed = true;
    tick();
  }

  #onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || this.steps.length < 2) return;
    const stride = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (stride) this.#jump(this.position + stride * (event.shiftKey ? 10 : 1));
    else if (event.key === " " && event.target.tagName !== "BUTTON") this.button.click();
    else return;
    event.preventDefault();
  }
}
