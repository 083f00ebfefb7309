import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { env } from "./process.js";
import { binary } from "./tollscope.js";

/** Starts a command that keeps running. `next(key)` gives the next JSON line with that key, of either stream. */
export function start(args, variables = {}) {
  const child = spawn(binary(), args, { env: { ...env, ...variables } });
  const exited = once(child, "close");
  const lines = [];
  let wake = () => {};
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      lines.push(line);
      wake();
    });
  }

  let read = 0;
  return {
    async next(key) {
      for (;;) {
        while (read < lines.length) {
          const line = lines[read++];
          if (line.startsWith("{") && key in JSON.parse(line)) return JSON.parse(line);
        }
        const ended = await Promise.race([exited, new Promise((resolve) => (wake = resolve))]);
        if (ended && read === lines.length) throw new Error(`no line with "${key}":\n${lines.join("\n")}`);
      }
    },
    async close() {
      child.kill();
      await exited;
    },
  };
}

/** Starts `demo` or `serve` on a free port. */
export async function startSite(...args) {
  const running = start([...args, "--listen", "127.0.0.1:0", "--json"]);
  return { ...running, url: (await running.next("listening")).listening };
}
