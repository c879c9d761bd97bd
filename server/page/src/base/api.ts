// The server's HTTP API. Paths are relative to the page, so it works behind any prefix.

import { type Labels } from "./promql";
import { askForToken, currentToken } from "./token";

type Parameters = Record<string, string | number | undefined>;

export type Point = [seconds: number, value: string];
export type HistogramPoint = [seconds: number, value: { count: string; sum: string }];

export type Source =
  | { kind: "raw"; samples: number }
  | { kind: "tier"; buckets: number }
  | {
      kind: "aggregate";
      name: string;
      automatic: boolean;
      storedSteps: number;
      evaluatedSteps: number;
    };

export type QueryData = { stats?: { timings: { execTotalTime: number }; sources: Source[] } } & (
  | {
      resultType: "matrix";
      result: { metric: Labels; values?: Point[]; histograms?: HistogramPoint[] }[];
    }
  | {
      resultType: "vector";
      result: { metric: Labels; value?: Point; histogram?: HistogramPoint }[];
    }
  | { resultType: "scalar" | "string"; result: Point }
);

export type Metadata = Record<string, { type: string; help: string }[]>;

export interface Ranked {
  name: string;
  value: number;
}

export interface Census {
  headStats: { numSeries: number; minTime: number; maxTime: number };
  seriesCountByMetricName: Ranked[];
  labelValueCountByLabelName: Ranked[];
}

export interface Reply<Data> {
  data: Data;
  warnings?: string[];
  infos?: string[];
}

async function failureOf(response: Response): Promise<Error> {
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("application/json")) {
    return new Error(((await response.json()) as { error?: string }).error);
  }
  // A proxy's page of HTML would say no more than its status.
  const text = type.startsWith("text/plain") ? await response.text() : "";
  return new Error(text.trim() || `the server answered ${response.status} ${response.statusText}`);
}

/** Resolves to a successful response. If a token is needed, it asks for one and tries again. */
async function request(path: string, init: RequestInit = {}): Promise<Response> {
  for (;;) {
    const token = currentToken();
    // Seeing this, the server does not make the browser open its own password box.
    const headers = new Headers({ "X-Requested-With": "fetch" });
    if (token) headers.set("Authorization", `Bearer ${token}`);
    const response = await fetch(path, { ...init, headers }).catch((cause: unknown) => {
      throw new Error("the server cannot be reached", { cause });
    });
    if (response.ok) return response;
    const retries = response.status === 401 && (await askForToken(token));
    if (!retries) throw await failureOf(response);
  }
}

/** Calls /api/v1/`path`. Parameters are posted, since a proxy may refuse a long URL. */
export async function call<Data>(
  path: string,
  parameters?: Parameters,
  signal?: AbortSignal,
): Promise<Reply<Data>> {
  const given = Object.entries(parameters ?? {}).filter(([, value]) => value !== undefined);
  const body = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const init = parameters ? { method: "POST", body, signal } : { signal };
  return (await (await request(`api/v1/${path}`, init)).json()) as Reply<Data>;
}

export async function dataOf<Data>(path: string, parameters?: Parameters): Promise<Data> {
  return (await call<Data>(path, parameters)).data;
}

export function labelNames(selector?: string): Promise<string[]> {
  return dataOf("labels", { "match[]": selector });
}

export function labelValues(name: string, selector?: string, limit?: number): Promise<string[]> {
  // In Prometheus's U__ form a name passes every proxy, even if it holds slashes or is "..".
  const escaped = name.replace(/[^a-zA-Z0-9]/gu, (character) =>
    character === "_" ? "__" : `_${character.codePointAt(0)?.toString(16)}_`,
  );
  return dataOf(`label/U__${escaped}/values`, { "match[]": selector, limit });
}
