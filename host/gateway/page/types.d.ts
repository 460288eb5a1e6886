// What the gateway answers, by question. host/gateway/src/page/api.rs is the other side.

interface Answers {
  pulse: { pulse: string; pending: number; person: string | null; engine: string };
  secrets: { secrets: { server: string; name: string; is_set: boolean }[] };
  set_secret: object;
  servers: { servers: Server[]; warnings?: string[] };
  server: Server & {
    reason?: string;
    log: string;
    log_is_cut: boolean;
    denials: { key: string; target: string }[];
    sign_in_failure: string | null;
  };
  restart: { restarted: boolean };
  sign_in: { address: string };
  paste: object;
  search: { results: Hit[]; total: number; unavailable?: string[] };
  schema: Tool;
  call: Result | { question: Question } | { running: string };
  wait: Answers["call"];
  answer: Answers["call"];
  pending: { calls: PendingCall[]; refusal: Fault | null };
  decide: PendingCall;
  changes: { tools: ToolDiff[]; digest: string; refusal: Fault | null };
  approve: { approved: number };
  activity: { calls: Call[] };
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
  lines: { kind: "place" | "kept" | "removed" | "added"; parts: { text: string; is_marked: boolean }[] }[];
}

interface Call {
  server: string;
  tool: string;
  time: string;
  user: string;
  outcome: string;
  status: number | null;
  duration_ms: number;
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
