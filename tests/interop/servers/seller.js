import { startFacilitator } from "./facilitator.js";
import { startRecorder } from "./recorder.js";

/** A recording app with its own facilitator. `paidRuns` names each paid handler that ran. */
export async function startSeller() {
  const facilitator = await startFacilitator();
  const recorder = await startRecorder();
  const paidRuns = [];

  return {
    ...recorder,
    facilitator,
    paidRuns,
    paidHandler(req, res) {
      paidRuns.push(req.path);
      res.json({ paid: true });
    },
    async close() {
      await recorder.close();
      await facilitator.close();
    },
  };
}
