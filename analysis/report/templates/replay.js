// Animates each canvas that has a `data-replay`, while it is in sight.
const MOVES = [[0, -1], [1, 0], [0, 1], [-1, 0]];
const DEATHS = ["wall", "body"];
const STEPS_A_SECOND = 12, LONGEST_SECONDS = 45, REST_SECONDS = 2, PIXELS = 400;

class Replay {
  constructor(canvas) {
    this.canvas = canvas;
    this.game = JSON.parse(canvas.dataset.replay);
    this.steps = this.game.headings.length;
    this.speed = Math.max(STEPS_A_SECOND, this.steps / LONGEST_SECONDS);
    this.cell = Math.floor(PIXELS / this.game.width);
    canvas.width = this.cell * this.game.width;
    canvas.height = this.cell * this.game.height;
    this.follow();

    [this.button, this.slider, this.output] = ["button", "input", "output"].map((tag) => canvas.parentNode.querySelector(tag));
    this.slider.max = this.steps;
    this.button.onclick = () => this.setPlaying(!this.playing);
    this.slider.oninput = () => {
      this.setPlaying(false);
      this.moveTo(Number(this.slider.value));
    };
    this.setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.moveTo(this.playing ? 0 : this.steps);
  }

  // The head's cell after each step, and the food eaten by then. A fatal step does not move the snake.
  follow() {
    const { start, headings, foods, ending } = this.game;
    this.path = [start];
    this.eaten = [0];
    for (const heading of DEATHS.includes(ending) ? headings.slice(0, -1) : headings) {
      const [x, y] = this.path.at(-1).map((value, axis) => value + MOVES[heading][axis]);
      const eaten = this.eaten.at(-1);
      this.path.push([x, y]);
      this.eaten.push(eaten + (x === foods[eaten][0] && y === foods[eaten][1]));
    }
  }

  setPlaying(playing) {
    this.playing = playing;
    this.button.textContent = playing ? "Pause" : "Play";
  }

  advance(seconds) {
    if (this.playing) this.moveTo((this.time + seconds * this.speed) % (this.steps + REST_SECONDS * this.speed));
  }

  moveTo(time) {
    this.time = time;
    const step = Math.min(Math.floor(time), this.steps);
    if (step !== this.step) this.draw((this.step = step));
  }

  draw(step) {
    const { cell, game } = this, pen = this.canvas.getContext("2d");
    const moved = Math.min(step, this.path.length - 1), eaten = this.eaten[moved], ended = step === this.steps;
    const centre = ([x, y]) => [(x + 0.5) * cell, (y + 0.5) * cell];
    const disc = (place, radius, colour) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.arc(...centre(place), radius * cell, 0, 2 * Math.PI);
      pen.fill();
    };
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.fillStyle = "#ebeff3";
    for (let y = 0; y < game.height; y++) {
      for (let x = y % 2; x < game.width; x += 2) pen.fillRect(x * cell, y * cell, cell, cell);
    }
    disc(game.foods[eaten], 0.26, "#1c2128");
    Object.assign(pen, { strokeStyle: this.canvas.dataset.colour, lineWidth: 0.66 * cell, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    for (const place of this.path.slice(moved - eaten, moved + 1)) pen.lineTo(...centre(place));
    pen.stroke();
    const [x, y] = this.path[moved], [dx, dy] = MOVES[game.headings[Math.max(step - 1, 0)]];
    disc([x, y], 0.44, this.canvas.dataset.colour);
    for (const side of [-0.19, 0.19]) disc([x + 0.14 * dx + side * dy, y + 0.14 * dy + side * dx], 0.1, "white");
    this.slider.value = step;
    this.output.textContent = `step ${step}, food ${eaten}${ended ? `, ${game.ending}` : ""}`;
  }
}

const replays = new Map(), inSight = new Set();
const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting && !replays.has(target)) replays.set(target, new Replay(target));
    inSight[isIntersecting ? "add" : "delete"](replays.get(target));
  }
}, { rootMargin: "200px" });
document.querySelectorAll("canvas[data-replay]").forEach((canvas) => watcher.observe(canvas));

let lastFrame = performance.now();
requestAnimationFrame(function frame(now) {
  for (const replay of inSight) replay.advance(Math.min(Math.max(now - lastFrame, 0) / 1000, 0.25));
  lastFrame = now;
  requestAnimationFrame(frame);
});
