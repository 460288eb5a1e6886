// What the gateway answers, by question. host/gateway/src/page/api.rs is the other side.

interface Answers {
  pulse: { pulse: string; pending: number; person: string | null; engine: string };
  secrets: { secrets: { server: string; name: string; is_set: boolean }[] };
  set_secret: object;
  remove_secret: object;
  sign_out: object;
  servers: {
    servers: Server[];
    elsewhere: { name: string; project: string; has_failed: boolean; changed_tools: number }[];
    projects: string[];
    warnings?: string[];
  };
  server: Server & {
    reason: string | null;
    log: string;
    log_is_cut: boolean;
    refusals?: { key: string; target: string; command: string }[] | null;
    failures?: { label: string; message: string }[];
    token_secrets?: string[];
    is_signing_in: boolean;
    sign_in_failure: string | null;
  };
  restart: { restarted: boolean };
  sign_in: { address: string };
  paste: object;
  search: { results: Hit[]; total: number; unavailable?: string[] };
  schema: Tool;
  call: Result | { running: string; news: number; progress: Progress | null; question: Question | null };
  wait: Answers["call"];
  answer: object;
  pending: { calls: PendingCall[]; refusal: Fault | null };
  decide: PendingCall;
  changes: { tools: ToolDiff[]; digest: string; refusal: Fault | null };
  approve: { approved: number };
  activity: {
    calls: Call[];
    total: number;
    is_cut: boolean;
    span: [first: string, last: string] | null;
    charts: Chart[];
    servers: string[];
    users: string[];
  };
}

type State = Answers["pulse"] & Required<Answers["servers"]>;

interface Fault {
  message: string;
  hint?: string | null;
}

interface Server {
  name: string;
  state: string;
  openapi_error?: string;
  tool_count?: number;
  confined?: boolean;
  changed_tools?: number;
  per?: string;
  project?: string;
  is_signed_in?: boolean;
  instances?: { label: string; state: string }[];
}

interface Marks {
  annotations?: Record<string, unknown>;
  changed?: boolean;
}

interface Hit extends Marks {
  server: string;
  tool: string;
  description: string;
}

interface Tool extends Hit {
  version: string;
  request_schema: Schema | null;
  request_text: string | null;
  response_text: string | null;
}

/** A server may have put anything under any of these. */
interface Schema {
  [keyword: string]: unknown;
}

interface Result {
  status: number;
  message: string | null;
  hint: string | null;
  notes: string[];
  is_json: boolean;
  body: string;
  structured: string | null;
  images: string[];
}

interface Question {
  state: string;
  server: string;
  is_approval: boolean;
  message: string;
  schema: Schema | null;
  url: string | null;
}

interface PendingCall {
  user: string;
  needs_owner: boolean;
  id: string;
  time: string;
  client: string | null;
  project: string | null;
  server: string;
  tool: string;
  arguments: string;
}

interface ToolDiff {
  tool: string;
  is_new: boolean;
  seen_at: string;
  lines: { kind: "place" | "kept" | "removed" | "added"; parts: { text: string; is_marked: boolean }[] }[];
}

interface Call {
  server: string;
  tool: string;
  time: string;
  user: string;
  project?: string;
  outcome: "ok" | "failed" | "waiting" | "declined" | "cancelled" | "running";
  status: number | null;
  duration_ms: number;
  message?: string;
}

interface Count {
  calls: number;
  failures: number;
}

interface Chart {
  server: string;
  total: Count;
  periods: Count[];
  median_ms: number | null;
  slow_ms: number | null;
}

interface Progress {
  progress: number;
  total: number | null;
  message: string | null;
}

/** One tab of the page. */
interface View {
  element: HTMLElement;
  /** Called when it is opened, and when the address changes. `isReturn` is true after Back or Forward. */
  show?(place: URLSearchParams, isReturn: boolean): void;
  /** Called while it is open, each time that the servers have been listed. */
  update?(): void;
  /** Called every second while it is open. */
  tick?(): Promise<void>;
}

/** TypeScript's own library lacks these. */
interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
}

type Child = Node | string | false | null | undefined;
