// A plot's downloads are its wide, light form, made from the page's own copy, since the page may travel alone.
async function plotFile(image, format) {
  const [start, content] = image.src.split(",");
  const light = `${start},${btoa(atob(content).replace(/<style id="dark">.*?<\/style>/, ""))}`;
  if (format === "svg") return light;
  const picture = Object.assign(new Image(), { src: light });
  await picture.decode();
  const scale = 200 / 96; // as many dots an inch as the report's own files have
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [picture.width, picture.height].map(side => Math.round(side * scale));
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

for (const figure of document.querySelectorAll(".plot")) {
  figure.querySelector("figcaption").hidden = false;
  for (const button of figure.querySelectorAll("button")) {
    button.addEventListener("click", async () => {
      const href = await plotFile(figure.querySelector("img"), button.value);
      Object.assign(document.createElement("a"), { href, download: `${figure.dataset.name}.${button.value}` }).click();
    });
  }
}
