import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Starts a seller for one test alone, so that its records hold that test's traffic only. */
export async function serve(t, start, options) {
  const seller = await start(options);
  t.after(() => seller.close());
  return seller;
}

/** A folder that lasts as long as one test. */
export async function scratch(t) {
  const folder = await mkdtemp(join(tmpdir(), "tollscope-interop-"));
  t.after(() => rm(folder, { recursive: true }));
  return folder;
}
