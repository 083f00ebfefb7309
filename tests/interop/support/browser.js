import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const DESKTOP = { viewport: { width: 1200, height: 800 } };
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true };

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // No name resolves, so the browser's own services cannot leave loopback.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];
  return chromium.launch({ executablePath, args });
}

/** A page whose `complaints` gather console errors, dialogs and requests to other sites. */
export async function open(t, browser, site, options = DESKTOP) {
  const context = await browser.newContext({ ...options, baseURL: site.url });
  t.after(() => context.close());
  const page = await context.newPage();
  const complaints = [];
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) complaints.push(`${message.text()} ${message.location().url}`);
  });
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(site.url) || complaints.push(`asked ${request.url()}`));
  return { page, complaints };
}

export async function seriousViolations(page) {
  await page.evaluate(axe.source);
  // To preload, axe would fetch the style sheet, which the site's policy forbids a script.
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

export const scrollsSideways = (page) =>
  page.evaluate(`document.documentElement.scrollWidth > ${page.viewportSize().width}`);

/** Follows links from the front page, and gives one path of each kind of HTML page. */
export async function kindsOfPage(site) {
  const kinds = new Map([["/", "/"]]);
  const pages = new Map();
  for (const [kind, path] of kinds) {
    const response = await fetch(new URL(path, site.url));
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    if (!response.headers.get("content-type").startsWith("text/html")) continue;
    pages.set(kind, path);
    for (const [, link] of (await response.text()).matchAll(/<a [^>]*href="(\/[^"#]*)/g)) {
      const found = link.split("?")[0].replace(/(?<=.)\/[^/]*[\d.][^/]*/g, "/*");
      if (!kinds.has(found)) kinds.set(found, link.replaceAll("&amp;", "&"));
    }
  }
  return pages;
}
