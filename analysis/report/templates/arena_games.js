// One player's games. A game's address is `#game=ID`, so that it can be linked to.
function fillChoices(id, names, any) {
  byId(id).append(...(any ? [new Option(any, "")] : []), ...[...names].map((name) => new Option(name, name)));
  byId(id).onchange = listGames;
}

function listGames() {
  const [player, rival, rules] = ["player", "rival", "rules"].map((id) => byId(id).value);
  const rows = document.createDocumentFragment();
  DATA.games.forEach((game, index) => {
    const seat = game.seats.find(([name]) => name === player), others = game.seats.filter((other) => other !== seat);
    if (seat && (!rules || game.rules === rules) && (!rival || others.some(([name]) => name === rival))) {
      rows.append(gameRow(game, index + 1, seat, others));
    }
  });
  byId("count").textContent = counted(rows.childElementCount, "game");
  byId("list").replaceChildren(rows);
  markOpenGame();
}

function gameRow(game, number, [, result, apples, cause], others) {
  const text = (content, kind = "") => element("td", { className: `text ${kind}` }, content);
  const figure = (value, shown = value) => {
    const cell = element("td", {}, shown);
    cell.dataset.value = value;
    return cell;
  };
  const link = element("a", { href: `#game=${encodeURIComponent(game.id)}` }, `▸ ${number}`);
  const row = element("tr", { game },
    figure(number, link), text(others.map(([name]) => name).join(", ")), text(result ?? "", result ?? ""),
    figure(apples, [apples, ...others.map((other) => other[2])].join(" : ")), figure(game.rounds), text(cause ?? ""),
    text(game.rules), text(new Date(game.started).toLocaleString("sv")), figure(game.seconds, game.seconds.toFixed(1)));
  row.onclick = (event) => {
    event.preventDefault();
    history.replaceState(null, "", link.hash);
    watch(game);
  };
  return row;
}

function markOpenGame() {
  for (const row of byId("list").rows) row.ariaCurrent = row.game === viewer.game ? "true" : null;
}

async function watch(game) {
  await viewer.open(game);
  markOpenGame();
  byId("replay").scrollIntoView();
  byId("replay").focus();
}

function watchLinkedGame() {
  const game = DATA.games.find(({ id }) => location.hash === `#game=${encodeURIComponent(id)}`);
  return game && watch(game);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-player]");
  if (!link) return;
  byId("player").value = link.dataset.player;
  byId("rival").value = link.dataset.rival ?? "";
  byId("rules").value = link.closest("section").dataset.rules;
  listGames();
});
addEventListener("hashchange", watchLinkedGame);

fillChoices("player", COLOURS.keys());
fillChoices("rival", COLOURS.keys(), "anyone");
fillChoices("rules", new Set(DATA.games.map((game) => game.rules)), "any rules");
if (!watchLinkedGame()) {
  const apples = (game) => game.seats.reduce((sum, seat) => sum + seat[2], 0);
  const firstLeague = DATA.games.filter((game) => game.rules === DATA.games[0].rules);
  viewer.open(firstLeague.reduce((best, game) => (apples(game) > apples(best) ? game : best)));
}
listGames();
