// Plays each solution's typical game, while it is in sight.
const HEADINGS = ["up", "right", "down", "left"], DEATHS = ["wall", "body"];
const STEPS_A_SECOND = 12, LONGEST_SECONDS = 45;

function openReplay(canvas) {
  const { width, height, start, headings, foods, ending } = JSON.parse(canvas.dataset.replay), steps = headings.length;
  const flipped = ([x, y]) => [x, height - 1 - y];  // the single-snake game counts its rows from the top
  const apples = foods.map(flipped), isFatal = DEATHS.includes(ending);
  // The head's cell after each step, and the food eaten by then. A fatal step does not move the snake.
  const path = [flipped(start)], meals = [0];
  for (const heading of isFatal ? headings.slice(0, -1) : headings) {
    path.push(path.at(-1).map((value, axis) => value + STEPS[HEADINGS[heading]][axis]));
    meals.push(meals.at(-1) + (`${path.at(-1)}` === `${apples[meals.at(-1)]}`));
  }
  const playback = new Playback(canvas.parentNode, (step) => {
    const moved = Math.min(step, path.length - 1), eaten = meals[moved], isOver = step === steps;
    const cells = path.slice(moved - eaten, moved + 1).reverse(), move = HEADINGS[headings[Math.max(step - 1, 0)]];
    const snake = { cells, move, colour: canvas.dataset.colour, isDead: isOver && isFatal };
    drawBoard(canvas, { width, height, snakes: [snake], food: apples.slice(eaten, eaten + 1) }, { pixels: 400 });
    return `step ${step}, food ${eaten}${isOver ? `, ${ending}` : ""}`;
  }, { repeats: true });
  playback.load(steps, Math.max(STEPS_A_SECOND, steps / LONGEST_SECONDS));
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) playback.stepTo(steps);
  else playback.setPlaying(true);
  return playback;
}

const playbacks = new Map();
const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting && !playbacks.has(target)) playbacks.set(target, openReplay(target));
    playbacks.get(target)?.setInSight(isIntersecting);
  }
}, { rootMargin: "200px" });
const canvases = document.querySelectorAll("canvas[data-replay]");
canvases.forEach((canvas) => watcher.observe(canvas));

// Paper shows how each game ended, whether or not it has been in sight.
addEventListener("beforeprint", () => {
  for (const canvas of canvases) {
    if (!playbacks.has(canvas)) playbacks.set(canvas, openReplay(canvas));
    playbacks.get(canvas).stepTo(Infinity);
  }
});
