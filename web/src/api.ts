import type * as protocol from "./protocol";

interface Routes {
  state: [object, protocol.State];
  table: [protocol.TableRequest, protocol.TablePage];
  diff: [protocol.DiffRequest, protocol.DiffPage];
  sql: [protocol.SqlRequest, protocol.TablePage];
  stop: [object, object];
  tracks: [{ run: string; file: number }, protocol.Tracks];
  slices: [protocol.SlicesRequest, protocol.Slices];
  event: [{ run: string; file: number; id: number }, protocol.EventDetails];
  search: [protocol.SearchRequest, protocol.SearchResult];
}

export type Route = keyof Routes;
export type RequestOf<R extends Route> = Routes[R][0];
export type ReplyOf<R extends Route> = Routes[R][1];

export function urlOf<R extends Route>(route: R, request: RequestOf<R>): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(request)) {
    if (value !== undefined && value !== "") query.set(key, String(value));
  }
  return `api/${route}?${query}`;
}

/** Throws an Error whose message is meant for the user. */
export async function ask<R extends Route>(
  route: R,
  request: RequestOf<R>,
  signal?: AbortSignal,
): Promise<ReplyOf<R>> {
  const response = await fetch(urlOf(route, request), { signal }).catch((error: unknown) => {
    throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
  });
  const body = await response.json().catch(() => null);
  if (!response.ok || body === null) {
    throw new Error(body?.error ?? `The server answered with status ${response.status}.`);
  }
  return body;
}
