// Opens the pages that pages.rs has written to the folder named on the command line.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const page = await browser.newPage({ offline: true });
page.setDefaultTimeout(120_000);
const problems = [];
page.on("console", (message) => problems.push(message.text()));
page.on("pageerror", (error) => problems.push(error.message));
page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));

const texts = (selector) => page.locator(selector).allTextContents();
const MARKUP = "</script><img src=x onerror=alert(1)>";

/** Visits every tab, and goes back to the first. */
async function open(name) {
  await page.goto(pathToFileURL(`${process.argv[2]}/${name}.html`).href);
  for (const tab of (await page.getByRole("tab").all()).reverse()) {
    await tab.press("Enter");
    assert.notEqual(await page.getByRole("tabpanel").textContent(), "");
    assert.equal(await page.locator("img").count(), 0);
  }
}

try {
  await open("early");
  assert.ok((await page.locator("h1").textContent()).includes(`${MARKUP}" at 1.001s came too early`));
  assert.equal(await page.locator(".scroll .window").count(), 1);
  assert.equal(await page.locator(".scroll .offence").count(), 1);
  assert.deepEqual(await texts(".stuck .name"), ["Busy"]);
  await page.keyboard.press("Home");
  assert.deepEqual(await texts(".here .name"), ["Idle"]);
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await texts(".here .name, .taken .event"), ["ping?(word)", "Busy"]);
  assert.deepEqual(await texts(".state div"), ["x = 0s", `last = "${MARKUP}"`]);
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);

  await open("shout");
  assert.ok((await page.locator("h1").textContent()).includes("</script>"));

  await open("check");
  assert.deepEqual(await texts(".here .name"), ["Ajar"]);

  await open("suite");
  assert.equal((await texts("#results .badge"))[0], "fail");
  await page.getByRole("tab", { name: "Deadlines" }).press("Enter");
  assert.equal((await texts(".deadlines .badge"))[0], "missed");
  await page.locator("#results button").last().press("Enter");
  await page.getByRole("tab", { name: "Coverage" }).press("Enter");
  assert.ok((await texts(".covered .name")).includes("Locked"));
  assert.ok((await texts(".uncovered .event")).includes("lock!"));

  await open("long");
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await texts("#position"), ["step 2,999 of 3,000"]);
  const lane = await page.locator(".timeline .name").first().boundingBox();
  assert.ok(lane.x > 0, "the names of the lanes stay in view");
  assert.ok((await page.locator("*").count()) < 1000);
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
}
