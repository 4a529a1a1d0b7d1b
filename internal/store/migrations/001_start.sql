-- A task is a JSON document. The other columns repeat what queries select by.
CREATE TABLE tasks (
  seq         {{serial}},
  id          {{key}} NOT NULL UNIQUE,
  rev         BIGINT NOT NULL,
  workspace   TEXT NOT NULL,
  person      TEXT NOT NULL,
  controller  TEXT NOT NULL,
  state       TEXT NOT NULL,
  attention   INTEGER NOT NULL, -- 1: live, or a person has something to do
  folded      INTEGER NOT NULL, -- 1: a hook's run that nobody needs to see
  turn        INTEGER NOT NULL, -- for its lock. 1: waiting for it, 2: holding it
  lock_key    TEXT,
  request_key TEXT,
  created     BIGINT NOT NULL,  -- every time is in milliseconds since 1970
  doc         {{blob}} NOT NULL,
  request     {{blob}} NOT NULL
);
CREATE INDEX tasks_shown ON tasks (workspace, seq) WHERE folded = 0;
CREATE INDEX tasks_attention ON tasks (seq) WHERE attention = 1;
CREATE INDEX tasks_lock ON tasks (lock_key, turn, seq) WHERE turn > 0;
CREATE UNIQUE INDEX tasks_request ON tasks (request_key) WHERE request_key IS NOT NULL;

CREATE TABLE events (
  seq       {{serial}},
  task_id   {{key}} NOT NULL,
  workspace TEXT NOT NULL,
  person    TEXT NOT NULL,
  loudness  INTEGER NOT NULL, -- 0: quiet, 1: news, 2: urgent
  doc       {{blob}} NOT NULL
);
CREATE INDEX events_task ON events (task_id, seq);
CREATE INDEX events_news ON events (workspace, seq) WHERE loudness > 0;
CREATE INDEX events_urgent ON events (workspace, seq) WHERE loudness = 2;

-- Logs, long results, diffs and frames, in pieces that end at the offset `upto`.
CREATE TABLE chunks (
  task_id {{key}} NOT NULL,
  stream  TEXT NOT NULL,
  upto    BIGINT NOT NULL,
  size    BIGINT NOT NULL,
  type    TEXT NOT NULL,
  expires BIGINT,
  data    {{blob}} NOT NULL,
  PRIMARY KEY (task_id, stream, upto)
);
CREATE INDEX chunks_expiry ON chunks (expires) WHERE expires IS NOT NULL;

-- Small things by name: workspaces, grants, sessions, tokens.
CREATE TABLE records (
  kind  TEXT NOT NULL,
  key   {{blob}} NOT NULL,
  value {{blob}} NOT NULL,
  PRIMARY KEY (kind, key)
);

CREATE TABLE audit (
  seq {{serial}},
  at  BIGINT NOT NULL,
  doc {{blob}} NOT NULL
);
