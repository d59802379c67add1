// One player's games. A game's address is `#game=ID`, so that it can be linked to.
// Each history entry keeps the menus' choice as its state, and the menus and the list are both set from that.
const MENUS = ["player", "rival", "rules"];
const chosen = () => Object.fromEntries(MENUS.map((id) => [id, byId(id).value]));

function fillMenu(id, names, any) {
  byId(id).append(...(any ? [new Option(any, "")] : []), ...[...names].map((name) => new Option(name, name)));
  byId(id).onchange = () => choose(chosen());
}

function choose(choice) {
  for (const id of MENUS) {
    byId(id).value = choice[id];
    if (byId(id).selectedIndex < 0) byId(id).selectedIndex = 0;  // the page has been written again, without that one
  }
  history.replaceState(chosen(), "");
  listGames();
}

function listGames() {
  const { player, rival, rules } = chosen();
  const rows = document.createDocumentFragment();
  DATA.games.forEach((game, index) => {
    const seat = game.seats.find(([name]) => name === player), others = game.seats.filter((other) => other !== seat);
    if (seat && (!rules || game.rules === rules) && (!rival || others.some(([name]) => name === rival))) {
      rows.append(gameRow(game, index + 1, seat, others));
    }
  });
  byId("count").textContent = counted(rows.childElementCount, "game");
  byId("list").replaceChildren(rows);
  sortRows(byId("list").closest("table"));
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
    figure(number, link), text(element("span", {}, others.map(([name]) => name).join(", ")), "name"), text(result ?? "", result ?? ""), text(game.reason),
    figure(apples, [apples, ...others.map((other) => other[2])].join(" : ")), figure(game.rounds), text(cause ?? ""),
    text(game.rules), text(new Date(game.started).toLocaleString("sv")), figure(game.seconds, game.seconds.toFixed(1)));
  row.onclick = (event) => {
    event.preventDefault();
    go(link.hash, chosen());
  };
  return row;
}

function markOpenGame() {
  for (const row of byId("list").rows) row.ariaCurrent = row.game === viewer.game ? "true" : null;
}

async function watch(game) {
  const opening = viewer.open(game);
  markOpenGame();
  await opening;
}

function go(hash, choice) {
  history.pushState(choice, "", hash);
  followAddress();
}

// The game with the most apples in the first league.
function showpiece() {
  const apples = (game) => game.seats.reduce((sum, seat) => sum + seat[2], 0);
  const firstLeague = DATA.games.filter((game) => game.rules === DATA.games[0].rules);
  return firstLeague.reduce((best, game) => (apples(game) > apples(best) ? game : best));
}

async function followAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("game"), game = DATA.games.find((each) => each.id === id);
  const isNewLink = game && !history.state;
  choose(isNewLink ? { player: game.seats[0][0], rival: "", rules: "" } : history.state ?? chosen());
  if (id === null) return viewer.game || watch(showpiece());
  if (game) {
    await watch(game);
  } else {
    viewer.sayMissing(id);
    markOpenGame();
  }
  byId("replay").scrollIntoView();
  byId("replay").focus();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-player]");
  if (!link) return;
  event.preventDefault();
  go("#games", { player: link.dataset.player, rival: link.dataset.rival ?? "", rules: link.closest("section").dataset.rules });
  byId("games").scrollIntoView();
  byId("player").focus({ preventScroll: true });
});
addEventListener("popstate", followAddress);

fillMenu("player", COLOURS.keys());
fillMenu("rival", COLOURS.keys(), "anyone");
fillMenu("rules", new Set(DATA.games.map((game) => game.rules)), "any rules");
followAddress();
