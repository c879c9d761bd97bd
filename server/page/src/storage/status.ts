// The replies of the status endpoints, as far as the storage view reads them.

import { request } from "../base/api";

export interface Level {
  level: string;
  bytes: number;
  minTime: string;
  maxTime: string;
}

export interface Contents {
  series: number;
  levels: Level[];
}

export interface Departure {
  at: string;
  bytes: number;
}

export interface Policy extends Contents {
  match: string;
  raw: string;
  tiers: { every: string; keep: string }[];
  nextDownsampling: Departure | null;
  nextExpiry: Departure | null;
}

export interface Retention {
  heldUntil: string | null;
  diskBytes: number;
  maxDiskBytes: number | null;
  policies: Policy[];
  unmatched: Contents;
}

export interface Aggregate {
  name: string;
  query: string;
  every: string;
  keep: string;
  health: "ok" | "err" | "unknown";
  lastError: string | null;
  pendingSteps: number;
}

export interface Job {
  name: string;
  backlog: number;
  runs: number;
  failures: number;
  lastRun: string | null;
  lastError: string | null;
}

/** The server's own metrics, by name and labels as /metrics spells them. */
export async function serverMetrics(): Promise<Map<string, number>> {
  const text = await (await request("metrics")).text();
  const samples = text.matchAll(/^([^#\n].*) (\S+)$/gm);
  return new Map([...samples].map(([, name = "", value]) => [name, Number(value)]));
}
