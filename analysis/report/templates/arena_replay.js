// The replay viewer. Beside a board stand the answers that were given about it. All of a replay is shown as text.
const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent), COLOURS = new Map(DATA.colours);
const element = (tag, properties = {}, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const viewer = {
  async open(game) {
    this.game = game;
    byId("missing").hidden = true;
    byId("shown").hidden = false;
    const packed = Uint8Array.from(atob(game.replay), (letter) => letter.charCodeAt(0));
    const replay = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    if (this.game !== game) return;
    const { name, width, height } = replay.rules, own = replay.seats.map((seat) => COLOURS.get(seat.name));
    const spare = DATA.palette.filter((colour) => !own.includes(colour));
    this.colours = own.map((colour, seat) => (own.indexOf(colour) === seat ? colour : spare.shift()));
    this.hasReplies = replay.seats.map((_, seat) => replay.rounds.some((round) => round.steps[seat]?.reply));
    Object.assign(this, { replay, boards: boardsOf(replay) });
    byId("why").textContent = game.sentence;
    byId("caption").textContent = `${name} rules, ${width} × ${height}, from ${game.file}`;
    playback.load(replay.rounds.length, this.hasReplies.includes(true) ? 1 : 8);
  },

  sayMissing(id) {
    this.game = null;
    playback.setPlaying(false);
    byId("shown").hidden = true;
    Object.assign(byId("missing"), { hidden: false, textContent: `There is no game “${id}” on this page. Pick one from the list below.` });
  },

  // A snake shows as dead on the board after its fatal round, on top of the others, and is gone from the next.
  draw(round) {
    const { replay, boards } = this, board = boards[round], last = replay.rounds.length;
    const snakes = replay.seats.flatMap(({ death }, seat) => {
      const snake = { ...board.snakes[seat], colour: this.colours[seat], isDead: Boolean(death && round > death.round) };
      if (!snake.isDead) return [snake];
      return round > 0 && round === death.round + 1 ? [{ ...snake, cells: boards[round - 1].snakes[seat].cells }] : [];
    }).sort((one, other) => one.isDead - other.isDead);
    drawBoard(byId("board"), { ...replay.rules, ...board, snakes }, { pixels: 960, hasAxes: true });
    byId("seats").replaceChildren(...replay.seats.map((_, seat) => this.card(seat, round)));
    return round < last ? `Round ${round + 1} of ${last}` : `Over after ${counted(last, "round")}`;
  },

  card(seat, round) {
    const { replay } = this, { name, result, death } = replay.seats[seat], snake = this.boards[round].snakes[seat];
    const isOver = round === replay.rounds.length, isDead = death && round > death.round;
    const step = replay.rounds[Math.min(round, replay.rounds.length - 1, death?.round ?? Infinity)]?.steps[seat];
    const killer = death?.by != null && death.by !== seat ? ` with ${replay.seats[death.by].name}` : "";
    const facts = [
      counted(snake.apples, "apple"), `length ${snake.length}`,
      !replay.rules.name.startsWith("snakebench") && !isDead && `health ${snake.health}`,
      isDead && `died in round ${death.round + 1}: ${death.cause}${killer}`,
    ];
    const verdict = isOver ? result ?? "" : isDead ? "out" : step?.move.toUpperCase() ?? "";
    const card = element("div", { className: "seat" },
      element("h3", {}, element("span", {}, `${seat + 1}. ${name}`), element("span", { className: isOver ? result : "" }, verdict)),
      element("p", {}, facts.filter(Boolean).join(" · ")),
      element("p", { textContent: step ? describeStep(step) : "" }),
      element("p", { className: "warning", textContent: step?.fallback ? `Fallback (${step.fallback}): ${step.problem ?? ""}` : "" }),
      element("pre", { hidden: !this.hasReplies[seat], textContent: step?.reply ?? "" }));
    card.style.setProperty("--colour", this.colours[seat]);
    return card;
  },
};
const playback = new Playback(byId("replay"), (round) => viewer.draw(round));
// Paper shows how the game ended, unless its reader has gone to another round.
addEventListener("beforeprint", () => viewer.replay && playback.stepTo(playback.frame || Infinity));

// The start, and the board after each round. A snake's `cells` leave out the repeats of a stacked tail.
function boardsOf(replay) {
  const snakes = replay.seats.map(({ start }) => ({
    cells: start.every((cell) => `${cell}` === `${start[0]}`) ? [start[0]] : start,
    length: start.length, health: 100, apples: 0, move: "up",
  }));
  const boards = [{ snakes, food: replay.food, hazards: [] }];
  for (const round of replay.rounds) {
    const before = boards.at(-1), gone = new Set((round.food_gone ?? []).map(String));
    boards.push({
      snakes: before.snakes.map((snake, seat) => follow(snake, round.steps[seat])),
      food: [...before.food.filter((cell) => !gone.has(`${cell}`)), ...(round.food_added ?? [])],
      hazards: round.hazards_added ? [...before.hazards, ...round.hazards_added] : before.hazards,
    });
  }
  return boards;
}

function follow(snake, step) {
  if (!step) return snake;
  const cells = step.head ? [step.head, ...snake.cells].slice(0, Math.max(1, step.length - (step.stacked ?? 0))) : snake.cells;
  return { cells, length: step.length, health: step.health ?? 100, apples: snake.apples + (step.ate ?? 0), move: step.move };
}

function describeStep(step) {
  return [
    step.strategy && `by ${step.strategy}`,
    step.rollouts && counted(step.rollouts, "rollout"),
    step.latency_ms != null && `${Math.round(step.latency_ms)} ms`,
    step.input_tokens != null && `${step.input_tokens} tokens in, ${step.output_tokens ?? 0} out`,
    step.cost != null && `cost ${step.cost.toPrecision(2)}`,
    step.shout && `“${step.shout}”`,
  ].filter(Boolean).join(" · ");
}
