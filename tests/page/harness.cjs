// Servers, and Chromium tabs that fail their test if the page reports any fault.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");

const { chromium } = require("playwright-core");

// Far beyond any step on a loaded machine, so that reaching it means a hang.
const PATIENCE_MS = 60_000;

/** Starts a server that `stop` ends. `config` is the text of its configuration. */
async function startVarve(config = "") {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "varve-page-"));
  fs.writeFileSync(path.join(folder, "varve.toml"), config);
  const flags = ["serve", "--listen", "127.0.0.1:0", "--config", "varve.toml"];
  const child = spawn(process.env.VARVE, flags, { cwd: folder, stdio: ["ignore", 1, "pipe"] });
  const exit = once(child, "exit");
  let log = "";
  const url = await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => {
      const ready = /ready at (http:[^,\s]+),/.exec((log += text));
      if (ready) resolve(ready[1]);
    });
    exit.then(() => reject(new Error(log)), reject);
  });
  return {
    url,
    async post(target, body, headers) {
      const response = await fetch(url + target, { method: "POST", body, headers });
      assert.equal(response.status, 204, await response.text());
    },
    async stop() {
      child.kill();
      const [status] = await exit;
      fs.rmSync(folder, { recursive: true, force: true });
      assert.equal(status, 0, log);
    },
  };
}

/** Serves `url` under `prefix`, and nothing else, until the test ends. Returns the new URL. */
async function startProxy(t, url, prefix) {
  const proxy = http.createServer((request, response) => {
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const { method, headers } = request;
    const upstream = http.request(url + request.url.slice(prefix.length), { method, headers });
    upstream.on("response", (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    upstream.on("error", () => response.destroy());
    request.pipe(upstream);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}${prefix}`;
}

function launchBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Runs `steps` on a fresh tab at `url`. Then fails if the page logged an error, threw, or asked
 * another address for anything. Replies with a status in `refusals` are expected.
 */
async function inTab(browser, url, { refusals = [], ...options }, steps) {
  const context = await browser.newContext({ timezoneId: "Asia/Kolkata", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    const status = Number(/responded with a status of (\d+)/.exec(message.text())?.[1]);
    if (message.type() === "error" && !refusals.includes(status)) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(new URL(".", url).href)) faults.push(`asked ${request.url()}`);
  });
  try {
    await page.goto(url);
    await steps(page);
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** Waits until `read` gives `expected`. */
async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ;) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

module.exports = { eventually, inTab, launchBrowser, startProxy, startVarve };
