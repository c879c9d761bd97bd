// The replies of the status endpoints, as far as the storage view reads them.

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
  logBytes: number;
  chunkBytes: number;
  unsealedSamples: number;
  sealedSamples: number;
  buckets: number;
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

export interface Target {
  labels: Record<string, string>;
  scrapePool: string;
  scrapeUrl: string;
  health: "up" | "down" | "unknown";
  lastError: string;
  lastScrape: string;
  lastScrapeDuration: number;
}
