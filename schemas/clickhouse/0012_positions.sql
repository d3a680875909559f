-- How far Record has read each partition. A row is written after the rows that it covers, and the last one written holds.
CREATE TABLE IF NOT EXISTS read_positions (
    topic String,
    partition UInt32,
    -- The next offset to read.
    offset Int64,
    leader_epoch Int32,
    -- The timestamp of the last record before the offset.
    last_record_at Nullable(DateTime64(3, 'UTC')),
    -- How many damaged parts the store had found by then. A later one may have held rows that the position covers.
    damaged_parts UInt32
)
ENGINE = ReplacingMergeTree
ORDER BY (topic, partition);

-- Records that a topic deleted before this store had them. They were written between `since` and `until`.
CREATE TABLE IF NOT EXISTS missed_records (
    topic String,
    since Nullable(DateTime64(3, 'UTC')),
    until DateTime64(3, 'UTC'),
    noticed_at DateTime('UTC') DEFAULT now()
)
ENGINE = MergeTree
ORDER BY topic;

-- The parts of tables that ClickHouse could not read, and has set aside.
CREATE TABLE IF NOT EXISTS damaged_parts (
    table String,
    part String,
    -- ClickHouse can give a later part the same name.
    modified_at DateTime('UTC'),
    noticed_at DateTime('UTC') DEFAULT now()
)
ENGINE = ReplacingMergeTree
ORDER BY (table, part, modified_at);

-- The time of the row's record on its topic, in epoch milliseconds. It is 0 for a row that never went through
-- Kafka, and null for one that was stored before this column existed.
ALTER TABLE reflection_rows ADD COLUMN IF NOT EXISTS published_at Nullable(Int64);

ALTER TABLE feedback_rows ADD COLUMN IF NOT EXISTS published_at Nullable(Int64);

-- More spellings of time are read from here on. An event that got its time of arrival for lack of that must keep it.
INSERT INTO store_settings (name, value)
SELECT 'last_defaulted_time', toString(toUnixTimestamp64Milli(max(occurred_at))) FROM reflection_rows
WHERE occurred_at_defaulted AND published_at IS NULL HAVING count() > 0;

-- The hashes of the users whose words a wording may hold.
ALTER TABLE insight_wordings ADD COLUMN IF NOT EXISTS user_hashes Array(String);
