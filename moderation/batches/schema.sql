-- A batch, version 3. docs/method/formats.md says what a change here requires.
CREATE TABLE batch (
    name TEXT NOT NULL,
    created TEXT NOT NULL,
    language TEXT NOT NULL,     -- as chosen: a code, or auto
    columns TEXT NOT NULL,      -- JSON
    text_column INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    posts INTEGER NOT NULL,
    notes TEXT NOT NULL,        -- JSON: what the reader guessed or left out
    models TEXT NOT NULL,       -- JSON: by language, the model that scores this batch
    threshold REAL,             -- the reviewer's, in place of each model's own
    paused INTEGER NOT NULL DEFAULT 0,
    audited INTEGER NOT NULL DEFAULT 0,
    mode TEXT NOT NULL,         -- fast, default or full
    allow TEXT NOT NULL DEFAULT '[]'  -- JSON: the kinds of harm that alone do not flag a post
);

-- Every row of the file. `id` counts from 1 below the header.
CREATE TABLE rows (
    id INTEGER PRIMARY KEY,
    post INTEGER NOT NULL,
    cells BLOB NOT NULL,
    number INTEGER              -- in a spreadsheet; NULL stands for id + 1
);

-- Each distinct text. `id` is a salted hash of it, and so also a random order.
CREATE TABLE posts (
    id INTEGER PRIMARY KEY,
    row INTEGER NOT NULL UNIQUE,  -- the first that holds it
    copies INTEGER NOT NULL,
    pending INTEGER NOT NULL DEFAULT 1,  -- waits to be scored, or scored again
    status TEXT,
    score REAL,
    flag INTEGER,               -- the model's, whatever is allowed
    harmless_label TEXT,
    harmful_label TEXT,         -- the likeliest one
    language TEXT,
    model TEXT,
    margin REAL,                -- between the score and the model's threshold
    -- For a post that a retrained model learned from: its answer had it not.
    held_out_score REAL,
    held_out_flag INTEGER,
    type TEXT,                  -- from here to `kinds`: only if the model flagged it
    target TEXT,
    threat REAL,
    hate REAL,
    insult REAL,
    sexual REAL,
    swearing REAL,
    kinds TEXT,                 -- joined by +
    allowed INTEGER NOT NULL DEFAULT 0,  -- whether the batch allows all of those
    urgency REAL                -- its place in "Worst first"
);
CREATE INDEX pending_posts ON posts (id, copies, pending) WHERE pending;
CREATE INDEX posts_by_score ON posts (score) WHERE score IS NOT NULL;
CREATE INDEX posts_by_urgency ON posts (urgency) WHERE urgency IS NOT NULL;
CREATE INDEX posts_by_margin ON posts (margin) WHERE margin IS NOT NULL;

-- Kept apart, so that a scan of the posts reads no text.
CREATE TABLE search (row INTEGER PRIMARY KEY, folded BLOB NOT NULL);

-- What a person did. Nothing that scores writes here.
CREATE TABLE decisions (
    post INTEGER PRIMARY KEY,
    label TEXT,                 -- NULL while the post has only a note, or is skipped
    harmful INTEGER NOT NULL,
    note TEXT NOT NULL,
    skipped INTEGER NOT NULL,
    token TEXT NOT NULL,        -- names the last change
    time TEXT,                  -- of the label
    before_audit INTEGER NOT NULL
);
