// Draws a board on a canvas, for every page. (0, 0) is the bottom-left cell, and a snake's `cells` begin with its head.
// The squares let the canvas's background through, so one drawing serves in light mode, in dark mode and on paper.
const STEPS = { up: [0, 1], right: [1, 0], down: [0, -1], left: [-1, 0] };

function drawBoard(canvas, { width, height, snakes, food, hazards = [] }, { pixels, hasAxes }) {
  const cell = Math.floor(pixels / Math.max(width, height)), edge = hasAxes ? Math.round(0.45 * cell) : 0;
  Object.assign(canvas, { width: cell * width + edge, height: cell * height + edge });
  const pen = canvas.getContext("2d");
  pen.setTransform(cell, 0, 0, -cell, edge + cell / 2, cell * (height - 0.5));
  const square = (colour, [x, y]) => Object.assign(pen, { fillStyle: colour }).fillRect(x - 0.5, y - 0.5, 1, 1);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) square(`rgb(125 140 160 / ${(x + y) % 2 ? 0.02 : 0.12})`, [x, y]);
  }
  for (const hazard of hazards) square("rgb(150 80 190 / 0.3)", hazard);
  for (const [x, y] of food) {
    disc(pen, x, y - 0.03, 0.28, "#d7263d");
    disc(pen, x + 0.1, y + 0.27, 0.09, "#2d9600");
  }
  pen.save();
  pen.beginPath();
  pen.rect(-0.5, -0.5, width, height);
  pen.clip();
  for (const snake of snakes) drawSnake(pen, snake);
  pen.restore();
  if (!hasAxes) return;
  pen.resetTransform();
  Object.assign(pen, { fillStyle: "#747f8b", font: `${0.26 * cell}px system-ui`, textAlign: "center", textBaseline: "middle" });
  for (let x = 0; x < width; x++) pen.fillText(x, edge + (x + 0.5) * cell, height * cell + edge / 2);
  for (let y = 0; y < height; y++) pen.fillText(y, edge / 2, (height - y - 0.5) * cell);
}

function drawSnake(pen, { cells, move, colour, isDead }) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: 0.64, lineCap: "round", lineJoin: "round", globalAlpha: isDead ? 0.45 : 1 });
  pen.beginPath();
  cells.forEach(([x, y], index) => {
    const [lastX, lastY] = cells[Math.max(0, index - 1)];
    if (Math.abs(x - lastX) + Math.abs(y - lastY) > 1) {  // out over one edge, and in over the other
      const [dx, dy] = [Math.sign(lastX - x), Math.sign(lastY - y)];
      pen.lineTo(lastX + dx, lastY + dy);
      pen.moveTo(x - dx, y - dy);
    }
    pen.lineTo(x, y);
  });
  pen.stroke();
  pen.globalAlpha = 1;
  const [x, y] = cells[0], [dx, dy] = STEPS[move];
  disc(pen, x, y, 0.44, colour);
  for (const side of [-0.19, 0.19]) {
    const [eyeX, eyeY] = [x + 0.12 * dx + side * dy, y + 0.12 * dy + side * dx];
    disc(pen, eyeX, eyeY, 0.14, "white");
    if (isDead) cross(pen, eyeX, eyeY, 0.07);
    else disc(pen, eyeX + 0.04 * dx, eyeY + 0.04 * dy, 0.07, "#1c2128");
  }
}

function disc(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function cross(pen, x, y, arm) {
  Object.assign(pen, { strokeStyle: "#1c2128", lineWidth: 0.05 });
  pen.beginPath();
  for (const slope of [-arm, arm]) {
    pen.moveTo(x - arm, y - slope);
    pen.lineTo(x + arm, y + slope);
  }
  pen.stroke();
}
