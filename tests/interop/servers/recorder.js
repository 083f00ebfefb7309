import { once } from "node:events";
import express from "express";

/**
 * An empty Express app on a free loopback port that logs every request into `requests`.
 * Routes added to `app` see JSON bodies already parsed.
 */
export async function startRecorder() {
  const requests = [];
  const app = express();
  const readBody = express.raw({ type: () => true });

  app.use((req, res, next) => {
    // Logged before the body is read, so that an unreadable request still reaches the guards.
    const request = { method: req.method, path: req.originalUrl, rawHeaders: req.rawHeaders, body: "" };
    requests.push(request);
    res.on("close", () => (request.status = res.statusCode));
    readBody(req, res, (error) => {
      request.body = req.body?.toString() ?? "";
      next(error);
    });
  });

  app.use((req, _res, next) => {
    req.body = req.body?.length && req.is("json") ? JSON.parse(req.body.toString()) : undefined;
    next();
  });

  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    app,
    requests,
    origin: `http://127.0.0.1:${server.address().port}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
