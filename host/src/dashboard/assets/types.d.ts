// What the server sends. The Rust types of the same names are in the folder above.

export type Status = "met" | "skipped" | "unmet" | "blocked" | "failed";
export type Group = "attention" | "active" | "paused" | "achieved" | "cancelled" | "idle";
export type Control = "set" | "pause" | "done" | "resume" | "extend" | "clear";
export type Session = { agent: string; session: string };
export type Line = [number | undefined, string];
export type Bounds = Record<string, string>;

export interface Card {
  goal: string | null;
  session: Session | null;
  group: Group;
  chip: string | null;
  title: string;
  root: string;
  folder: string;
  worker: string;
  cause: string | null;
  nextAction: string | null;
  met: number;
  criteria: number;
  controls: Control[];
  updatedAt: number;
}

export interface Board {
  cards: Card[];
  matching: number;
  pageSize: number;
  counts: Partial<Record<Group, number>>;
  folders: string[];
  problems: string[];
}

export interface Gauge {
  name: string;
  unit: "count" | "ms" | "usd";
  used: number | null;
  limit: number | null;
  ticking: boolean;
}

export interface Evidence {
  path?: string;
  line?: number;
  excerpt?: string;
  note?: string;
}

export interface Finding {
  id: string;
  text?: string;
  status: Status;
  reason: string;
  suggestion?: string;
  evidence: Evidence[];
  sources: Line[][];
  more: number;
}

export interface Epoch {
  number: number;
  verified: number | null;
  findings: Finding[];
  changes: { path: string; kind: string }[] | null;
  moreChanges: number;
  output: string;
}

export interface Detail {
  card: Card;
  facts: [string, string][];
  gauges: Gauge[];
  bounds: Bounds;
  grid: { epochs: number[]; latest: number; rows: { id: string; statuses: (Status | null)[] }[] };
  epoch: Epoch;
  journal: { number: number; at: number; actor: string; text: string }[];
  receipt: boolean;
}

export interface Choices {
  root: string;
  packet: string;
  workers: { name: string; installed: boolean }[];
  bounds: Bounds;
}

export interface Asks {
  packet: string;
  worker: string;
  criteria: string[];
  commands: string[];
  questions: string[];
}
