-- DuckDB 1.4 must be able to run these too. As stored by a later one, it cannot run if().
-- A NULL cost is unknown, and so is any total that includes one.
CREATE OR REPLACE VIEW calls AS
SELECT "at", run, branch, body ->> 'role' AS role, body ->> 'model' AS model,
    body ->> 'work' AS work, (body ->> 'round')::INTEGER AS round, body ->> 'lens' AS lens,
    (body ->> 'input_tokens')::BIGINT AS input_tokens,
    (body ->> 'cached_tokens')::BIGINT AS cached_tokens,
    (body ->> 'written_tokens')::BIGINT AS written_tokens,
    (body ->> 'output_tokens')::BIGINT AS output_tokens,
    (body ->> 'thinking_tokens')::BIGINT AS thinking_tokens, body ->> 'effort' AS effort,
    (body ->> 'flex')::BOOLEAN AS flex,
    (body ->> 'cost')::DOUBLE AS cost, (body ->> 'seconds')::DOUBLE AS seconds,
    nullif(body ->> 'error', '') AS error
FROM events WHERE kind = 'Called';

CREATE OR REPLACE VIEW runs AS
SELECT started.run, started.branch, started."at" AS started_at, finished."at" AS finished_at,
    started.body ->> 'command' AS command, started.body ->> 'snapshot' AS snapshot,
    started.body ->> 'commit' AS "commit", started.body ->> 'finder' AS finder,
    (started.body -> 'verifiers')::VARCHAR[] AS verifiers,
    finished.body ->> 'outcome' AS outcome, finished.body ->> 'reason' AS reason,
    coalesce(spent.calls, 0) AS calls, CASE WHEN spent.calls IS NULL THEN 0 ELSE spent.cost END AS cost
FROM (FROM events WHERE kind = 'RunStarted') AS started
LEFT JOIN (FROM events WHERE kind = 'RunFinished') AS finished USING (run)
LEFT JOIN (
    SELECT run, count(*) AS calls, CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost
    FROM calls GROUP BY run
) AS spent USING (run);

CREATE OR REPLACE VIEW rounds AS
SELECT "at" AS finished_at, run, branch, (body ->> 'round')::INTEGER AS round,
    body ->> 'axis' AS axis, (body ->> 'readings')::INTEGER AS readings,
    (body ->> 'wet_shards')::INTEGER AS wet_shards
FROM events WHERE kind = 'RoundFinished';

CREATE OR REPLACE VIEW readings AS
SELECT "at", run, branch, (body ->> 'round')::INTEGER AS round, body ->> 'shard' AS shard,
    body ->> 'lens' AS lens, body ->> 'model' AS model,
    json_array_length(body, 'claims') AS candidates
FROM events WHERE kind = 'Read';

CREATE OR REPLACE VIEW decisions AS
SELECT seq, "at", body ->> 'finding' AS finding, body ->> '$.decision.action' AS action,
    body ->> '$.decision.why' AS why, body ->> '$.decision.by' AS "by",
    body ->> '$.decision.note' AS note, body ->> '$.decision.symbol_digest' AS symbol_digest,
    (body ->> '$.decision.until')::DATE AS until
FROM events WHERE kind = 'Decided';

-- Statuses are decided in domain/lifecycle.py. These views only read what it gave.
CREATE OR REPLACE VIEW statuses AS
SELECT seq, "at", run, branch, body ->> 'finding' AS finding, body ->> 'status' AS status,
    body ->> 'reason' AS reason
FROM events WHERE kind = 'StatusSet';

CREATE OR REPLACE VIEW claims AS
SELECT body ->> 'finding' AS id, "at" AS found_at, body ->> '$.claim.title' AS title,
    body ->> '$.claim.description' AS description, body ->> 'family' AS family,
    (body ->> 'round')::INTEGER AS round, body ->> 'lens' AS lens, body ->> 'finder' AS finder,
    body ->> 'author' AS author
FROM events WHERE kind = 'Found' QUALIFY seq = min(seq) OVER (PARTITION BY body ->> 'finding');

CREATE OR REPLACE VIEW findings AS
WITH places AS (
    SELECT branch, body ->> 'finding' AS id, arg_max_null(body -> 'place', seq) AS place
    FROM events WHERE kind IN ('Found', 'Placed') GROUP BY 1, 2
), severities AS (
    SELECT finding AS id, arg_min(severity, list_position(['HIGH', 'MED', 'LOW'], severity)) AS severity
    FROM (
        SELECT body ->> 'finding' AS finding,
            coalesce(body ->> '$.claim.severity', body ->> 'severity') AS severity
        FROM events WHERE kind IN ('Found', 'Merged', 'VoteRequested')
    ) GROUP BY finding
), established AS (
    SELECT body ->> 'finding' AS id, arg_max(body ->> '$.vote.description', seq) AS wording
    FROM events WHERE kind = 'Voted' AND (body ->> '$.vote.description') <> '' GROUP BY 1
), standings AS (
    SELECT branch, finding AS id, arg_max(status, seq) AS status FROM statuses GROUP BY ALL
)
SELECT branch, id, coalesce(status, 'unverified') AS status,
    severity, place ->> 'file' AS file, (place ->> 'line')::INTEGER AS line,
    place ->> 'symbol' AS symbol,
    claims.* EXCLUDE (id) REPLACE (coalesce(wording, claims.description) AS description)
FROM places JOIN claims USING (id) JOIN severities USING (id) LEFT JOIN established USING (id)
LEFT JOIN standings USING (branch, id)
WHERE (place ->> 'file') IS NOT NULL;

-- A branch that inherits a bug inherits the rounds of the branch that found it, the empty ones too.
CREATE OR REPLACE VIEW round_curve AS
WITH bugs AS (
    SELECT DISTINCT branch, body ->> 'finding' AS id FROM events
    WHERE kind = 'StatusSet' AND (body ->> 'decision') = ''
        AND (body ->> 'settled') IN ('confirmed', 'half-fixed', 'fixed')
), confirmations AS (
    SELECT branch, round, count(*) AS confirmed FROM bugs JOIN claims USING (id)
    WHERE round > 0 GROUP BY ALL
), own AS (
    SELECT DISTINCT branch, round FROM readings WHERE round > 0
), sources AS (
    SELECT DISTINCT bugs.branch, found.branch AS source FROM bugs
    JOIN (SELECT branch, body ->> 'finding' AS id FROM events WHERE kind = 'Found') AS found USING (id)
)
SELECT branch, round,
    coalesce(['domain', 'failure', 'family', 'specialist'][round], 'free') AS axis,
    coalesce(confirmed, 0) AS confirmed
FROM (FROM own UNION SELECT sources.branch, round FROM sources JOIN own ON own.branch = source)
FULL JOIN confirmations USING (branch, round)
ORDER BY branch, round;

CREATE OR REPLACE VIEW verifications AS
WITH judgements AS (
    SELECT "at", run, branch, body ->> 'finding' AS finding,
        coalesce(body -> 'vote', body -> 'check') AS judgement
    FROM events WHERE kind IN ('Voted', 'FixChecked')
)
SELECT "at", run, branch, finding, claims.author, claims.finder,
    nullif(judgement ->> 'model', '') AS verifier,
    coalesce(judgement ->> 'question', 'fix') AS question,
    judgement ->> '$.basis.snapshot' AS snapshot,
    (judgement ->> 'calibrated')::BOOLEAN AS calibrated,
    judgement ->> '$.reproduction.state' AS reproduction,
    coalesce(judgement ->> 'verdict', judgement ->> 'status') AS result,
    judgement ->> 'reason' AS reason
FROM judgements JOIN claims ON claims.id = judgements.finding;

-- A vote's cost is charged to the lens that found what was voted on. Lenses that share a call share
-- its cost evenly.
CREATE OR REPLACE VIEW lens_yields AS
SELECT lens, reads, candidates, coalesce(confirmed, 0) AS confirmed, cost,
    cost / nullif(confirmed, 0) AS cost_per_confirmed
FROM (SELECT lens, count(*) AS reads, sum(candidates) AS candidates FROM readings GROUP BY lens)
LEFT JOIN (
    SELECT lens, count(DISTINCT id) AS confirmed
    FROM findings WHERE status IN ('confirmed', 'half-fixed', 'fixed') GROUP BY lens
) USING (lens)
LEFT JOIN (
    SELECT lens, CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost
    FROM (SELECT unnest(lenses) AS lens, cost / len(lenses) AS cost
        FROM (SELECT string_split(lens, '+') AS lenses, cost FROM calls))
    GROUP BY lens
) USING (lens);

-- Each verifier's last vote on a finding that a person called true or false.
CREATE OR REPLACE VIEW judged_votes AS
WITH truths AS (
    SELECT finding, action = 'confirm' AS is_bug
    FROM (FROM decisions QUALIFY seq = max(seq) OVER (PARTITION BY finding))
    WHERE action = 'confirm' OR why IN ('false', 'intended')
)
SELECT finding, verifier, question, is_bug, (arg_max(result, "at") = 'stands') <> is_bug AS wrong
FROM verifications JOIN truths USING (finding) WHERE question <> 'fix'
GROUP BY finding, verifier, question, is_bug;

CREATE OR REPLACE VIEW verifier_records AS
SELECT verifier, question, count(*) AS judged,
    count(*) FILTER (wrong AND NOT is_bug) AS false_alarms_passed,
    count(*) FILTER (wrong AND is_bug) AS bugs_refuted
FROM judged_votes GROUP BY ALL;

CREATE OR REPLACE VIEW verifier_pairs AS
SELECT a.verifier || ' (' || a.question || ')' AS first,
    b.verifier || ' (' || b.question || ')' AS second, count(*) AS judged,
    count(*) FILTER (a.wrong OR b.wrong) AS either_wrong,
    count(*) FILTER (a.wrong AND b.wrong) AS both_wrong
FROM judged_votes AS a JOIN judged_votes AS b
    ON a.finding = b.finding AND (a.question, a.verifier) < (b.question, b.verifier)
GROUP BY ALL;
