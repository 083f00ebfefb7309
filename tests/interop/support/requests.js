/** A recorded request's headers as `[lower-case name, value]` pairs, repeats included. */
export function headerPairs({ rawHeaders }) {
  return rawHeaders.flatMap((name, i) => (i % 2 === 0 ? [[name.toLowerCase(), rawHeaders[i + 1]]] : []));
}

export function header(request, wanted) {
  return headerPairs(request).find(([name]) => name === wanted)?.[1];
}

/** The body as JSON, or undefined when it is empty. */
export function jsonBody({ body }) {
  return body ? JSON.parse(body) : undefined;
}

/** One comparable line for each request, such as "GET 404" or "tools/call 200". */
export function exchanges(requests) {
  return requests.map((request) => `${jsonBody(request)?.method ?? request.method} ${request.status}`);
}
