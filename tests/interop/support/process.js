import { execFile } from "node:child_process";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

// A developer's settings would change the grades, and a proxy would take traffic off loopback.
export const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^TOLLSCOPE_|_proxy$/i.test(name)),
);

/** Never blocks, as the sellers share this event loop. Any exit code resolves; a kill or a failed start rejects. */
export function run(file, args) {
  return new Promise((resolve, reject) => {
    execFile(file, args, { env, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout, stderr) => {
      if (error && typeof error.code !== "number") reject(error);
      else resolve({ exitCode: error?.code ?? 0, stdout, stderr });
    });
  });
}
