-- One row. Every write of a record raises `revision` and so holds this row's lock, which makes revisions appear in order.
CREATE TABLE mcpo_store (
    version integer NOT NULL,
    key_check bytea NOT NULL,
    revision bigint NOT NULL
);

-- What a home folder has as files. A record that was deleted stays for a while with no content, so that mirrors see that.
CREATE TABLE mcpo_records (
    name text PRIMARY KEY,
    content bytea,
    revision bigint NOT NULL,
    written timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON mcpo_records (revision);

CREATE TABLE mcpo_locks (
    name text PRIMARY KEY,
    holder text NOT NULL,
    renewed timestamptz NOT NULL DEFAULT now()
);

-- Pending calls, their answers, sign-ins under way, and the page's sessions.
CREATE TABLE mcpo_notices (
    key text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    expires timestamptz NOT NULL
);

-- `person` is empty for the owner.
CREATE TABLE mcpo_results (
    person text NOT NULL,
    id text NOT NULL,
    content bytea NOT NULL,
    written timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (person, id)
);
ALTER TABLE mcpo_results ALTER content SET STORAGE EXTERNAL;

-- `call` is JSON. `id` lets a batch be sent again when it is not known whether it arrived.
CREATE TABLE mcpo_history (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id bytea NOT NULL UNIQUE,
    person text NOT NULL,
    call text NOT NULL
);
CREATE INDEX ON mcpo_history (person, position);
