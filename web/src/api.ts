import { adopt, state, Unreachable } from "./data/state";
import type { Routes } from "./protocol";

export type Route = keyof Routes;
export type RequestOf<R extends Route> = Routes[R][0];
export type ReplyOf<R extends Route> = Routes[R][1];

/** Proxies and servers refuse addresses not much longer. */
const LONGEST_URL = 4000;
/** As in src/serve/http.cc. */
const LONGEST_BODY = 2 << 20;

/** The server refuses other requests if their positions are of traces that have since changed. */
const UNVERSIONED: Route[] = ["state", "sql", "stop", "columns"];

function encoded(request: object): URLSearchParams {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(request)) {
    if (value !== undefined && value !== "") query.set(key, String(value));
  }
  return query;
}

export function urlOf<R extends Route>(route: R, request: RequestOf<R>): string {
  const version = UNVERSIONED.includes(route) ? undefined : state.peek()?.version;
  return `api/${route}?${encoded({ ...request, version })}`;
}

async function send<R extends Route>(
  route: R,
  request: RequestOf<R>,
  signal?: AbortSignal,
): Promise<Response> {
  const url = urlOf(route, request);
  if (url.length > LONGEST_BODY)
    throw new Error("The query is too long for the viewer, which sends at most 2 MiB.");
  const sent =
    route === "sql" && url.length > LONGEST_URL
      ? fetch("api/sql", { method: "POST", body: encoded(request), signal })
      : fetch(url, { signal });
  const response = await sent.catch((error: unknown) => {
    throw signal?.aborted ? error : new Unreachable();
  });
  if (response.ok) return response;
  if (response.status === 409) adopt(await ask("state", {}));
  const body = await response.json().catch(() => null);
  throw new Error(body?.error ?? `The server answered with status ${response.status}.`);
}

/** Throws an Error whose message is meant for the user. */
export async function ask<R extends Route>(
  route: R,
  request: RequestOf<R>,
  signal?: AbortSignal,
): Promise<ReplyOf<R>> {
  const response = await send(route, request, signal);
  return response.json().catch(() => {
    throw new Error("The server's answer was cut short. Is it still running?");
  });
}

/** Likewise, for a request that asks for CSV. */
export async function askForFile<R extends Route>(route: R, request: RequestOf<R>): Promise<Blob> {
  return (await send(route, request)).blob();
}
