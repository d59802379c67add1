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
    const packed = Uint8Array.from(atob(game.replay), (letter) => letter.charCodeAt(0));
    const replay = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    if (this.game !== game) return;
    const { name, width, height } = replay.rules, own = replay.seats.map((seat) => COLOURS.get(seat.name));
    const spare = DATA.palette.filter((colour) => !own.includes(colour));
    this.colours = own.map((colour, seat) => (own.indexOf(colour) === seat ? colour : spare.shift()));
    this.hasReplies = replay.seats.map((_, seat) => replay.rounds.some((round) => round.steps[seat]?.reply));
    Object.assign(this, { replay, boards: boardsOf(replay) });
    byId("caption").textContent = `${name} rules, ${width} × ${height}, from ${game.file}`;
    byId("slider").max = replay.rounds.length;
    byId("speed").value = this.hasReplies.includes(true) ? 1 : 8;
    this.setPlaying(false);
    this.show(0);
  },

  setPlaying(isPlaying) {
    clearInterval(this.timer);
    this.timer = isPlaying && setInterval(() => this.show(this.round + 1), 1000 / byId("speed").value);
    byId("play").textContent = isPlaying ? "Pause" : "Play";
  },

  toggle() {
    if (!this.timer && this.round === this.replay.rounds.length) this.show(0);
    this.setPlaying(!this.timer);
  },

  stepTo(round) {
    this.setPlaying(false);
    this.show(round);
  },

  show(wanted) {
    const last = this.replay.rounds.length, round = (this.round = Math.max(0, Math.min(wanted, last)));
    if (round === last) this.setPlaying(false);
    drawBoard(byId("board"), this.replay, this.boards, round, this.colours);
    byId("slider").value = round;
    byId("round").textContent = round < last ? `Round ${round + 1} of ${last}` : `Over after ${counted(last, "round")}`;
    byId("seats").replaceChildren(...this.replay.seats.map((_, seat) => this.card(seat)));
  },

  card(seat) {
    const { replay, round } = this, { name, result, death } = replay.seats[seat], snake = this.boards[round].snakes[seat];
    const isOver = round === replay.rounds.length, isDead = death && round > death.round;
    const step = replay.rounds[Math.min(round, replay.rounds.length - 1, death?.round ?? Infinity)]?.steps[seat];
    const killer = death?.by != null && death.by !== seat ? ` with ${replay.seats[death.by].name}` : "";
    const facts = [
      counted(snake.apples, "apple"), `length ${snake.length}`,
      replay.rules.name !== "snakebench" && !isDead && `health ${snake.health}`,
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

byId("play").onclick = () => viewer.toggle();
byId("back").onclick = () => viewer.stepTo(viewer.round - 1);
byId("step").onclick = () => viewer.stepTo(viewer.round + 1);
byId("slider").oninput = (event) => viewer.stepTo(Number(event.target.value));
byId("speed").onchange = () => viewer.setPlaying(Boolean(viewer.timer));
byId("replay").onkeydown = (event) => {
  const button = { " ": "play", ArrowLeft: "back", ArrowRight: "step" }[event.key];
  if (!button || event.target.matches(event.key === " " ? "select, button" : "select")) return;
  event.preventDefault();
  byId(button).click();
};
