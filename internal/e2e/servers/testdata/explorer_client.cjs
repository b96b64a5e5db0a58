// Drives the explorer page in Chromium, on a graph of package socialgraph.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { chromium } = require("playwright-core");

const { CHROMIUM, HTTP_URL, PASSWORD, LOGIN_TOKEN, SCREENSHOTS } = process.env;

async function runQuery(page, query, button = "#run") {
  await page.fill("#query", query);
  await page.click(button);
  await page.waitForSelector('#results[aria-busy="false"]');
}

async function saveScreenshot(page, name) {
  if (!SCREENSHOTS) return;
  await page.waitForTimeout(100);
  await page.waitForFunction(() => !document.querySelector('.view:not([hidden]) canvas[aria-busy="true"]'));
  await page.screenshot({ path: `${SCREENSHOTS}/${name}.png` });
}

async function downloadExport(page, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#export-${format}`)]);
  return fs.readFileSync(await download.path(), "utf8");
}

async function checkSignIn(page) {
  await page.goto(`${HTTP_URL}/#token=${LOGIN_TOKEN}`);
  await page.waitForSelector("#labels button");
  assert.equal(page.url(), `${HTTP_URL}/`);
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await page.fill("#password", "wrong");
  await page.keyboard.press("Enter");
  await page.waitForSelector("#login-error:has-text('password is wrong')");
  await page.fill("#password", PASSWORD);
  await page.keyboard.press("Enter");
  await page.waitForSelector("#labels button");
}

async function checkEditor(page) {
  await saveScreenshot(page, "schema");
  await page.press("#schema-view canvas", "n");
  assert.match(await page.inputValue("#query"), /^MATCH \(n:\w+\) RETURN n LIMIT 50$/);
  await page.fill("#query", "MATCH (p:Per");
  await page.keyboard.press("Tab");
  await page.keyboard.type(") RETURN p.nmae");
  await page.keyboard.press("Control+Enter");
  await page.waitForSelector("#error:has-text('did you mean name')");
  assert.equal(await page.textContent("#highlighted .invalid"), ".nmae");
  await saveScreenshot(page, "error");
  await page.fill("#query", "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN max(a + b)");
  await page.click("#run");
  await page.click("#cancel");
  await page.waitForSelector("#status:has-text('Canceled')");
  assert.equal(await page.locator("#history button").count(), 2);
}

async function checkTable(page) {
  await page.fill("#parameters", '{"big": 9007199254740993}');
  await runQuery(page, `RETURN $big AS big, '<img src=x onerror=alert(1)>' AS markup, '=1+1' AS formula, -2 AS negative`);
  assert.deepEqual(await page.locator("#table-view td").allTextContents(), [
    "9007199254740993",
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "-2",
  ]);
  assert.equal((await downloadExport(page, "csv")).split("\r\n")[1], `9007199254740993,"<img src=x onerror=alert(1)>","'=1+1",-2`);
  assert.match(await downloadExport(page, "json"), /"big":9007199254740993,/);
  await page.fill("#parameters", "");
  await runQuery(page, "UNWIND range(1, 10001) AS x RETURN x");
  assert.match(await page.textContent("#notices"), /more rows than the 10,000/);
  assert.equal(JSON.parse(await downloadExport(page, "json")).length, 10001);
  await runQuery(page, "MATCH (p:Person) WHERE EXISTS { (p)-->(c:City) WHERE c.id < p.age } RETURN p.gender, count(*)", "#profile");
  assert.match(await page.textContent("#plan-view"), /Scan.* ms/);
  await saveScreenshot(page, "plan");
}

async function checkPreview(page) {
  const pixels = await page.evaluate(async () => {
    const { drawPreview } = await import("/static/graph_preview.js");
    const context = new OffscreenCanvas(20, 20).getContext("2d");
    context.setTransform(2, 0, 0, 2, 4, 0);
    const [inside, outside] = [5, -1e6].map((x) => ({ x, y: 5, color: "#ff0000" }));
    drawPreview(context, [inside, outside], [{ source: outside, target: inside }], { nodeRadius: 1.5, edgeColor: "#0000ff" });
    return [14, 2, 19].map((x) => [...context.getImageData(x, 10, 1, 1).data]);
  });
  // The node, the edge that is clipped at the left, and the background.
  assert.deepEqual(pixels, [
    [255, 0, 0, 255],
    [0, 0, 255, 63],
    [0, 0, 0, 0],
  ]);
}

async function checkColors(page) {
  const getLegend = () => page.locator("#graph-view .legend > span").allTextContents();
  const query = "UNWIND range(1, 4) AS id MATCH (p:Person {id: id})-[r:LIVES_IN]->() RETURN p, r, nullIf(id, 4) % 2 AS parity, [id] AS ids";
  await runQuery(page, query);
  assert.deepEqual(await page.locator("#color-by option").allTextContents(), ["Color by label", "Color by parity"]);
  await page.selectOption("#color-by", "parity");
  await runQuery(page, query);
  assert.deepEqual(await getLegend(), ["parity = 1 (2)", "parity = 0 (1)", "No value (1)"]);
  const colors = await page.locator("#graph-view .swatch").evaluateAll((swatches) => swatches.map(({ style }) => style.background));
  assert.equal(new Set(colors).size, 3);
  await saveScreenshot(page, "colors");
  // An expansion still seeks the node by its label, and the nodes that it adds have no value.
  await page.press("#graph-view canvas", "n");
  await page.keyboard.press("Enter");
  await page.waitForFunction(() => document.querySelector("#graph-view .legend").textContent.startsWith("No value"));
  await page.selectOption("#color-by", "");
  assert.match((await getLegend()).join(), /Person \(\d+\)/);
}

async function checkGraph(page) {
  await runQuery(page, "MATCH (i:Interest {interest: 'Tennis'}) RETURN i");
  await page.press("#graph-view canvas", "n");
  await page.keyboard.press("Enter");
  await page.waitForSelector("#graph-view .legend:has-text('Person (50)')");
  assert.match(await page.textContent("#notices"), /more relationships than these 50/);
  await runQuery(page, "MATCH path = (:Person)-[:LIVES_IN]->(:City) RETURN path LIMIT 2000");
  const frameTimes = await page.evaluate(async () => {
    const times = [];
    while (times.length < 30) times.push(await new Promise(requestAnimationFrame));
    return times;
  });
  console.log(`2,000 relationships: ${((frameTimes.at(-1) - frameTimes[0]) / 29).toFixed(1)} ms a frame during layout`);
  await saveScreenshot(page, "large");
  await runQuery(
    page,
    "MATCH follows = (:Person {id: 9})-[:FOLLOWS]->(friend)\nWITH follows, friend ORDER BY friend.id LIMIT 9\n" +
      "MATCH about = (friend)-[:LIVES_IN|HAS_INTEREST]->()\nRETURN follows, about",
  );
  await page.press("#graph-view canvas", "n");
  assert.match(await page.textContent("#graph-view .panel"), /^Person.*birthday/);
  await page.locator("#graph-view canvas").blur();
  await saveScreenshot(page, "explorer");
  await page.click("#theme");
  await page.setViewportSize({ width: 400, height: 800 });
  await saveScreenshot(page, "narrow-dark");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
}

(async () => {
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-quic", "--disable-gpu"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(120_000);
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
    for (const check of [checkSignIn, checkEditor, checkTable, checkPreview, checkColors, checkGraph]) {
      await check(page);
      assert.deepEqual(problems, []);
    }
  } finally {
    await browser.close();
  }
})();
