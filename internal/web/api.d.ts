// The parts of internal/api that the page uses, as they look in JSON.

declare namespace api {
  /** Each method's arguments and reply. */
  interface Methods {
    info: [{}, Report];
    workspaces: [{}, Workspace[]];
    changes: [Counts, Counts];
    questions: [{ id?: string }, Question[]];
    decide: [{ approval_id: string; verdict: string }, Task];
    history: [HistoryArgs, Row[]];
    inspect: [{ task_id: string }, Detail];
    read: [ReadArgs, Page];
    dispatch: [DispatchArgs, Task];
    cancel: [{ task_id: string }, Task];
    inventory: [{ workspace: string; refresh?: boolean }, Inventory];
    "trust.review": [TrustArgs, Consent];
    trust: [TrustArgs, unknown];
    "trust.revoke": [TrustArgs, unknown];
    "marketplace.search": [{}, { items: Listing[]; problems?: Problem[] }];
    "marketplace.install": [{ name: string }, Listing];
    "marketplace.update": [{ name: string }, Listing[]];
    "marketplace.remove": [{ name: string }, Listing];
  }

  type Right = "read" | "dispatch" | "form" | "approve" | "others" | "admin";
  type State = "awaiting_approval" | "queued" | "running" | "completed" | "failed" | "timeout" | "cancelled" | "declined" | "unknown";

  interface Report { daemon: { version: string }; person: string; rights: Right[]; workspace: string }
  interface Workspace { name: string; dir: string }
  interface Counts { tasks: number; registry: number }
  interface Fault { code: string; message: string }

  interface Consent { summary: string; detail?: string; origin?: string; subject?: string; version?: string; stream?: string }
  interface Question extends Consent {
    approval_id: string; task_id: string; label: string; workspace: string; person: string; client?: string; expires_at: string;
  }
  interface Approval extends Consent { id: string; verdict?: string; channel?: string; by?: string; decided?: string }

  interface HistoryArgs {
    workspace?: string; all?: boolean; hooks?: boolean; state?: State; live?: boolean; attention?: boolean; before?: string; limit?: number;
  }
  interface DispatchArgs {
    controller: string; workspace: string; wait_seconds: number; action?: string; input?: unknown; task_id?: string; instruction?: string;
  }
  interface Row {
    task_id: string; controller: string; label: string; state: State; note?: string; attention?: boolean;
    workspace: string; person: string; client?: string; hook?: string; worker?: string;
    created: string; started?: string; ended?: string;
  }
  interface Task {
    task_id: string; state: State; delivery?: string; session_id?: string; progress?: string;
    result?: unknown; truncated?: boolean; error?: Fault; worktree?: string; changes?: Changes; checks?: Checks;
  }
  interface Changes { state: string; files: { path: string; status: string }[]; more_files?: number }
  interface Checks { passed: boolean; exit_code?: number; log: string; error?: string }
  interface AgentResult { executor: string; message: string; refused?: { request: string; reason: string }[]; notices?: string[]; tokens?: number }
  interface Event { kind: string; at: string; text?: string; urgent?: boolean; camera?: string; frame?: string }
  interface Stream { name: string; type?: string; size: number }
  interface Detail extends Row {
    task: Task; instruction?: string; input: unknown; approvals: Approval[] | null; timeline: Event[]; streams: Stream[] | null;
  }

  interface ReadArgs { task_id: string; stream: string; offset: number; limit?: number; follow?: boolean }
  interface Page { data: string | null; offset: number; next: number; size: number; live: boolean }

  interface Schema {
    type?: string | string[]; description?: string; default?: unknown; enum?: unknown[];
    properties?: Record<string, Schema>; additionalProperties?: unknown; required?: string[]; items?: Schema;
  }
  interface Manifest {
    name: string; version?: string; description?: string; source: string; file?: string; author?: string; tags?: string[]; marketplace?: boolean;
  }
  interface Action extends Manifest {
    id: string; type: string; input?: Schema; output?: Schema; readonly?: boolean; network?: boolean; exclusive?: boolean; timeout?: number;
    entry_point?: string; command?: string[]; covers?: string[]; env?: string[]; dependencies?: string[]; trusted?: boolean; runs_on?: string;
  }
  interface Executor extends Manifest {
    adapter: string; roles?: string[]; supported_types?: string[]; entry_point?: string; command?: string[];
    operations?: { name: string }[]; unusable?: string;
  }
  interface TrustArgs { workspace: string; name: string; version?: string }
  interface Shadowed { id: string; manifest: Manifest; by: Manifest }
  interface Problem { name?: string; file?: string; line?: number; message: string; hint?: string }
  interface Inventory {
    actions: Action[]; executors: Executor[]; shadowed: Shadowed[]; problems: Problem[]; grants: { subject: string }[];
    not_set_up: Record<string, string> | null;
  }
  interface Listing {
    name: string; kind: string; type?: string; version: string; description?: string; supported_types?: string[];
    index: string; installed?: string; upgradable?: boolean;
  }
}

// Not yet in TypeScript's own library, nor in every browser.
interface JSON { rawJSON?(text: string): unknown; isRawJSON?(value: unknown): boolean }
