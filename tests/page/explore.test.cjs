// The explore page, used as a person would. tests/e2e/test_page.py runs this.

const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { after, before, describe, it } = require("node:test");

const { eventually, inTab, launchBrowser, startProxy, startVarve } = require("./harness.cjs");

const CONFIG = `
[[policy]]
match = '{__name__="old_level"}'
raw = "1d"
tiers = [{ every = "30m", keep = "forever" }]

[[aggregate]]
name = "all:cpu:sum"
query = "sum(cpu_usage)"
every = "1m"
`;

const START = Date.UTC(2024, 0, 1) / 1000;
const HOUR = { from: "2024-01-01T00:00:00.000Z", to: "2024-01-01T01:00:00.000Z" };
const MARKUP = '<img/src=x/onerror="document.title=1">';
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const upTo = (count) => Array.from({ length: count }, (_, i) => i);

// An hour of samples. In minute m, host a reads m and host b reads 100 - m.
const LINES = upTo(61).flatMap((m) =>
  [
    `cpu,host=a usage=${m}`,
    `cpu,host=b usage=${100 - m}`,
    `old level=7`,
    `disk.io,mount.point=/var read=${m}`,
    `odd${MARKUP},note=${MARKUP.replaceAll("=", "\\=")} value=1`,
    `edge,kind=huge value=${[1e307, -1e307, 1.7e308][m % 3]}`,
    `edge,kind=tiny value=${m}e-310`,
    `edge,kind=close value=${2 ** 60 + 256 * (m % 2)}`,
    ...upTo(1000).map((n) => `many,n=${n} value=${n + (m % 7)}`),
  ].map((line) => `${line} ${START + 60 * m}`),
);

LINES.push(`rare value=4 ${START + 600}`);

const editorOf = (page) => page.getByRole("textbox", { name: "Query" });
const linkOf = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** The text of each cell of a table's body. */
function rowsOf(page, name) {
  return page
    .getByRole("table", { name, exact: true })
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

const columnOf = async (page, name, index) =>
  (await rowsOf(page, name)).map((row) => row.at(index));

async function run(page, query) {
  await editorOf(page).fill(query);
  await press(page, "Run");
}

async function complete(page, typed, offer) {
  await page.keyboard.type(typed);
  await page.getByRole("option", { name: offer, exact: true }).click();
}

/** The point of the plot at these shares of its width and height. */
async function placeInPlot(page, across, down = 0.5) {
  const box = await page.locator(".u-over").boundingBox();
  return { x: box.x + across * box.width, y: box.y + down * box.height };
}

/** The minutes after START, rounded, at which the link's range begins and ends. */
function minutesOf(page) {
  const { from, to } = linkOf(page);
  return [from, to].map((time) => Math.round((Date.parse(time) / 1000 - START) / 60) + 0);
}

/** Whether the plot has pixels in a line's colour. The axes are grey. */
function isDrawn(page) {
  return page.locator(".u-wrap > canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, i) => i % 4 === 0 && data[i + 3] > 99 && data[i + 1] - red > 99);
  });
}

describe("the explore page", () => {
  let browser, varve;
  const open = (link, steps, options = {}) =>
    inTab(browser, `${varve.url}/#${new URLSearchParams(link)}`, options, steps);

  before(async () => {
    [browser, varve] = await Promise.all([launchBrowser(), startVarve(CONFIG)]);
    await varve.post("/write?precision=s", LINES.join("\n"));
    await varve.post("/api/v1/admin/compact");
  });

  after(async () => {
    await browser.close();
    await varve.stop();
  });

  it("completes a query, draws it, zooms, and comes back from its link", () =>
    open(HOUR, async (page) => {
      await complete(page, "cpu_us", "cpu_usage");
      await page.keyboard.press("Enter");
      await eventually(
        () => rowsOf(page, "Legend"),
        [
          ["cpu_usage host=a", "0", "29.58", "60", "60"],
          ["cpu_usage host=b", "40", "70.42", "100", "40"],
        ],
      );
      assert(await isDrawn(page));
      assert.equal(await page.getByLabel("From").inputValue(), "2024-01-01 05:30:00");

      const [from, to] = [await placeInPlot(page, 0.175, 0.9), await placeInPlot(page, 0.505)];
      await page.mouse.move(from.x, from.y);
      await eventually(() => columnOf(page, "Legend", -1), ["10", "90"]);
      assert.match(await page.locator(".tooltip").innerText(), /05:40:30\s+10\s+cpu_usage host=a/);
      await page.mouse.down();
      await page.mouse.move(to.x, to.y, { steps: 3 });
      await page.mouse.up();
      await press(page, "UTC");
      await press(page, "cpu_usage host=b");

      for (const visit of [() => {}, () => page.reload()]) {
        await visit();
        await eventually(() => columnOf(page, "Legend", 1), ["10", "70"]);
        assert.deepEqual(await columnOf(page, "Legend", 3), ["30", "90"]);
        assert.equal(await editorOf(page).innerText(), "cpu_usage");
        assert.match(await page.getByLabel("From").inputValue(), /^2024-01-01 00:10:/);
        const drawn = page.locator(".legend [aria-pressed=true]");
        assert.deepEqual(await drawn.allTextContents(), ["cpu_usage host=b"]);
      }
      for (let step = 0; step < 3; step++) await page.goBack();
      await eventually(() => columnOf(page, "Legend", 1), ["0", "40"]);
    }));

  it("completes labels and values, and quotes names that need it", () =>
    open(HOUR, async (page) => {
      await page.keyboard.type("sort");
      const offers = () => page.locator(".cm-completionLabel").allTextContents();
      await eventually(
        async () => (await offers()).filter((o) => /^sort/.test(o)),
        ["sort", "sort_desc"],
      );
      await editorOf(page).fill("");
      await complete(page, "cpu_usage{ho", "host");
      await complete(page, '="', "b");
      assert.equal(await editorOf(page).innerText(), 'cpu_usage{host="b"}');
      await editorOf(page).fill("");
      await complete(page, "disk", "disk.io_read");
      assert.equal(await editorOf(page).innerText(), '{"disk.io_read"}');
      await editorOf(page).fill("");
      await complete(page, '{"disk', '"disk.io_read"');
      await complete(page, ", mou", "mount.point");
      assert.equal(await editorOf(page).innerText(), '{"disk.io_read", "mount.point"}');
    }));

  it("underlines errors, its own and the server's", () =>
    open(
      HOUR,
      async (page) => {
        await editorOf(page).fill("rate(cpu_usage)");
        assert.equal(await page.locator(".cm-lintRange-error").innerText(), "cpu_usage");
        await run(page, '{a="é"} + rtae(x[1m])');
        assert.match(await page.getByRole("alert").innerText(), /the nearest is "rate"/);
        assert.equal(await page.locator(".cm-fault").innerText(), "rtae");
        await page.getByLabel("From").fill("2024-02-30");
        await page.keyboard.press("Enter");
        assert.match(await page.getByLabel("From").evaluate((i) => i.validationMessage), /such as/);
        assert.equal(linkOf(page).from, HOUR.from);
      },
      { refusals: [400] },
    ));

  it("shows every kind of answer in the table, with all its digits", () =>
    open({ ...HOUR, view: "table", utc: 1 }, async (page) => {
      for (const [query, ...rows] of [
        ["cpu_usage / 7", ["a", "8.571428571428571"], ["b", "5.714285714285714"]],
        ['cpu_usage{host="b"}[1m]', ["cpu_usage", "b", "2024-01-01 01:00:00", "40"]],
        ["1 / 0", ["+Inf"]],
        ['"<b>"', ["<b>"]],
      ]) {
        await run(page, query);
        await eventually(() => rowsOf(page, "Result"), rows);
      }
    }));

  it("says whether raw data, a tier or an aggregate answered", () =>
    open({ ...HOUR, step: "1m" }, async (page) => {
      const sources = () => page.getByRole("status").locator("b").allTextContents();
      for (const [query, source] of [
        ["cpu_usage", "Raw"],
        ["old_level", "Tier"],
        ["sum(cpu_usage)", "Aggregate all:cpu:sum"],
      ]) {
        await run(page, query);
        await eventually(sources, [source]);
      }
    }));

  it("browses metrics and moves in time by keyboard alone", () =>
    open(HOUR, async (page) => {
      const keys = async (...names) => {
        for (const name of names) await page.keyboard.press(name);
      };
      await page.getByRole("button", { name: "cpu_usage" }).waitFor();
      await keys("Tab", "Tab", "Tab", "u", "s", "a", "ArrowDown", "Enter");
      await page.getByRole("button", { name: "b", exact: true }).waitFor();
      await keys("ArrowDown", "ArrowDown", "Enter");
      await eventually(() => columnOf(page, "Legend", 0), ["cpu_usage host=b"]);
      await keys("Tab");
      while (!(await page.locator(".graph:focus").count())) await keys("Tab");
      await keys("+");
      assert.deepEqual(minutesOf(page), [15, 45]);
      await keys("ArrowRight");
      assert.deepEqual(minutesOf(page), [30, 60]);
      await eventually(() => columnOf(page, "Legend", 3), ["70"]);
      await keys("/", "*", "2", "Enter");
      await eventually(() => columnOf(page, "Legend", 3), ["140"]);
    }));

  it("finds data that lies at another time", () =>
    open({ q: "cpu_usage" }, async (page) => {
      await press(page, "Find its data");
      await eventually(() => columnOf(page, "Legend", 3), ["60", "100"]);
      assert.deepEqual(minutesOf(page), [0, 60]);
    }));

  it("shows a series whose samples all lie between the steps", () =>
    open({ q: "rare", from: "2024-01-01", to: "2024-02-01" }, async (page) => {
      await eventually(() => rowsOf(page, "Legend"), [["rare", "4", "4", "4", "4"]]);
      assert(await isDrawn(page));
    }));

  it("shows markup in names and labels as text", () =>
    open(HOUR, async (page) => {
      await press(page, `odd${MARKUP}`);
      await press(page, MARKUP);
      await eventually(() => linkOf(page).q.includes("note="), true);
      await eventually(() => columnOf(page, "Legend", 0), [`odd${MARKUP} note=${MARKUP}`]);
      await page.locator(".u-over").hover();
      assert((await page.locator(".tooltip").innerText()).includes(`note=${MARKUP}`));
      assert.equal(await page.locator("img").count(), 0);
      await press(page, "Table");
      await eventually(() => rowsOf(page, "Result"), [[`odd${MARKUP}`, MARKUP, "1"]]);
      await page.getByRole("link", { name: "Storage" }).click();
      await page.getByRole("link", { name: `odd${MARKUP}` }).waitFor();
      assert.equal(await page.locator("img").count(), 0);
    }));

  it("draws values at the ends of float64", () =>
    open(HOUR, async (page) => {
      for (const [query, max] of [
        ['edge{kind="huge"}', "1.7e+308"],
        ['edge{kind="tiny"}', "6e-309"],
        ['edge{kind="close"}', "1.153e+18"],
        ['1 / cpu_usage{host="a"}', "+Inf"],
        ["vector(0)", "0"],
      ]) {
        await run(page, query);
        await eventually(() => columnOf(page, "Legend", 3), [max]);
        assert(await isDrawn(page), query);
      }
      await run(page, "vector(NaN)");
      await eventually(() => columnOf(page, "Legend", 3), ["NaN"]);
    }));

  it("draws 1,000 series, and lays out only a page of their legend", () =>
    open({ ...HOUR, q: "many" }, async (page) => {
      await page.getByText("1,000 series").waitFor();
      assert.equal((await rowsOf(page, "Legend")).length, 100);
      await page.locator(".u-over").hover();
      assert.match(await page.locator(".tooltip").innerText(), /many n=5\d\d/);
      await press(page, "Max");
      assert.deepEqual((await columnOf(page, "Legend", 3)).slice(0, 2), ["1005", "1004"]);
      await press(page, "Show more (900 left)");
      assert.equal((await rowsOf(page, "Legend")).length, 200);
    }));

  it("shows what is stored", () =>
    open({ view: "storage" }, async (page) => {
      await page.locator(".figure").first().waitFor();
      const [series, samples, disk] = await page.locator(".figure strong").allTextContents();
      assert.equal(series, "1,010");
      // Those of old_level are buckets by now.
      assert.equal(samples, (LINES.length - 61).toLocaleString("en"));
      assert.match(disk, /^[\d.]+ KiB$/);
      const [metric] = await rowsOf(page, "Metric");
      assert.deepEqual(metric, ["many", "", "1,000"]);
      assert.deepEqual(await columnOf(page, "Levels", 0), ["Raw", "30m tier", "Aggregates"]);
      const [policy] = await rowsOf(page, "Policies");
      assert.deepEqual(policy, ['{__name__="old_level"}', "Raw 1d30m tier forever", "–", "–", "1"]);
      await eventually(() => columnOf(page, "Aggregates", 1), ["sum(cpu_usage)"]);
      await eventually(async () => (await columnOf(page, "Jobs", 0)).includes("downsample"), true);
      await page.getByRole("link", { name: "many" }).click();
      await eventually(() => editorOf(page).innerText(), "many");
    }));

  it("follows the system's theme until one is chosen", () =>
    open(
      {},
      async (page) => {
        const isDark = () =>
          page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 99);
        assert(await isDark());
        await press(page, "Switch between light and dark");
        await page.reload();
        assert(!(await isDark()));
      },
      { colorScheme: "dark" },
    ));

  it("fits a phone, where a finger zooms", () =>
    open(
      { ...HOUR, q: "cpu_usage" },
      async (page) => {
        const width = () => page.evaluate(() => document.documentElement.scrollWidth);
        const touch = await page.context().newCDPSession(page);
        for (const [type, ...touchPoints] of [
          ["touchStart", await placeInPlot(page, 0.25)],
          ["touchMove", await placeInPlot(page, 0.5)],
          ["touchMove", await placeInPlot(page, 0.75)],
          ["touchEnd"],
        ]) {
          await touch.send("Input.dispatchTouchEvent", { type, touchPoints });
        }
        await eventually(() => minutesOf(page), [15, 45]);
        assert.equal(await width(), PHONE.viewport.width);
        await page.getByRole("link", { name: "Storage" }).click();
        await page.getByRole("table", { name: "Policies" }).waitFor();
        assert.equal(await width(), PHONE.viewport.width);
      },
      PHONE,
    ));

  it("takes a first point behind a path prefix, and keeps up with the next", async (t) => {
    const empty = await startVarve();
    t.after(() => empty.stop());
    const url = await startProxy(t, empty.url, "/tools/varve");
    await inTab(browser, `${url}/`, {}, async (page) => {
      const command = await page.getByText("curl").innerText();
      const [, target, body] = /^curl '(.*)' --data-binary '(.*)'$/.exec(command);
      assert.equal(target, `${url}/write`);
      await fetch(target, { method: "POST", body });
      await press(page, "room_temp");
      await eventually(() => columnOf(page, "Legend", -1), ["21.5"]);
      await press(page, "Live");
      await empty.post("/write", "room,name=hall temp=23");
      await eventually(() => columnOf(page, "Legend", -1), ["23"]);
    });
  });

  it("asks for a token until it has a good one", async (t) => {
    const secret = "a-secret-that-only-this-test-knows";
    const digest = createHash("sha256").update(secret).digest("hex");
    const locked = await startVarve(`[[token]]\nsha256 = "${digest}"\ncan = ["read", "write"]`);
    t.after(() => locked.stop());
    await locked.post("/write", "door open=1", { Authorization: `Bearer ${secret}` });
    const url = `${locked.url}/#view=table&q=door_open`;
    await inTab(browser, url, { refusals: [401] }, async (page) => {
      const give = async (token) => {
        await page.getByRole("dialog").getByLabel("Token").fill(token);
        await press(page, "Sign in");
      };
      // A challenge for Basic would make the browser open a box of its own.
      const [refusal] = await Promise.all([page.waitForResponse(/api/), page.reload()]);
      assert.match(refusal.headers()["www-authenticate"], /^Bearer/);
      await give("a-guess");
      await page.getByText("does not know that token").waitFor();
      await give(secret);
      await eventually(() => rowsOf(page, "Result"), [["door_open", "1"]]);
      await page.reload();
      await eventually(() => rowsOf(page, "Result"), [["door_open", "1"]]);
      assert(!page.url().includes(secret));
      await press(page, "Use another token");
      await press(page, "Cancel");
      assert.match(await page.getByRole("alert").innerText(), /token/);
    });
  });
});
