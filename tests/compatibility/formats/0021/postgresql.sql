--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: pg_trgm; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA public;


--
-- Name: EXTENSION pg_trgm; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON EXTENSION pg_trgm IS 'text similarity measurement and index searching based on trigrams';


--
-- Name: ledger_gate_notice(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_gate_notice() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'public'
    SET enable_seqscan TO 'off'
    AS $$ BEGIN INSERT INTO ledger_gate_watched (id, policy, certificate, acted, ruled_at, noticed_at, changes)
    SELECT id, policy, certificate, outcome = 'act', recorded_at, NEW.recorded_at, 1 FROM ledger_gate_rulings
    WHERE audited AND (outcome = 'act' OR audit = 'watched') AND certificate IS NOT NULL AND id = NEW.id
    ON CONFLICT (id) DO UPDATE SET changes = ledger_gate_watched.changes + 1, noticed_at = excluded.noticed_at; RETURN NULL; END $$;


--
-- Name: ledger_mark_rules(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_mark_rules() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN 
    INSERT INTO ledger_changes VALUES (0, txid_current())
    ON CONFLICT (slot) DO UPDATE SET mark = excluded.mark WHERE ledger_changes.mark <> excluded.mark;
 RETURN NULL; END $$;


--
-- Name: ledger_mark_write(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_mark_write() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN 
    IF NOT EXISTS (SELECT FROM added) THEN
        RETURN NULL;
    END IF;
    IF current_setting('transaction_isolation') = 'read committed' THEN
        IF NOT EXISTS (SELECT FROM ledger_changes WHERE slot = pg_backend_pid()) THEN
            PERFORM pg_stat_clear_snapshot();
            DELETE FROM ledger_changes WHERE slot IN (
                SELECT slot FROM ledger_changes
                WHERE slot <> 0 AND slot NOT IN (SELECT pid FROM pg_stat_get_activity(NULL))
                FOR UPDATE SKIP LOCKED
            );
        END IF;
    END IF;

    INSERT INTO ledger_changes VALUES (pg_backend_pid(), txid_current())
    ON CONFLICT (slot) DO UPDATE SET mark = excluded.mark WHERE ledger_changes.mark <> excluded.mark;
 RETURN NULL; END $$;


--
-- Name: ledger_pairs_enqueue(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_pairs_enqueue() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'public'
    SET enable_seqscan TO 'off'
    AS $$ BEGIN INSERT INTO ledger_waiting_pairs (id, revision, lane)
    SELECT NEW.id, NEW.revision, coalesce((
        SELECT CASE WHEN outcome = 'act' OR audit = 'watched' THEN 1 ELSE 0 END
        FROM ledger_gate_rulings WHERE id = NEW.id
    ), 2) WHERE NOT EXISTS (
        SELECT 1 FROM ledger_retractions WHERE kind = 'pairs' AND id = NEW.id AND revision = NEW.revision
    ); RETURN NULL; END $$;


--
-- Name: ledger_refuse_change(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
            DECLARE
                permitted boolean := false;
            BEGIN
                IF TG_OP = 'DELETE' THEN
                    EXECUTE 'SELECT EXISTS (SELECT FROM ' || quote_ident(TG_TABLE_SCHEMA)
                        || '.ledger_erasure_permits)' INTO permitted;
                END IF;
                IF NOT permitted THEN
                    RAISE restrict_violation
                        USING MESSAGE = TG_TABLE_NAME || ' is append-only: retract or correct the record';
                END IF;
                RETURN NULL;
            END $$;


--
-- Name: ledger_retractions_dequeue(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.ledger_retractions_dequeue() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'public', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$ BEGIN DELETE FROM ledger_waiting_pairs WHERE id = NEW.id AND revision = NEW.revision; RETURN NULL; END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: ledger_answer_heads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_answer_heads (
    check_key text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    counted_at timestamp with time zone NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    finding text NOT NULL,
    previous_finding text,
    action text NOT NULL,
    known_from text NOT NULL,
    measure text NOT NULL,
    unit text,
    effect double precision,
    effect_low double precision,
    effect_high double precision,
    net double precision,
    net_low double precision,
    net_high double precision,
    currency text,
    effect_in_words text NOT NULL,
    net_in_words text NOT NULL,
    summary text NOT NULL,
    in_doubt boolean DEFAULT false NOT NULL
);


--
-- Name: ledger_answers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_answers (
    check_key text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    counted_at timestamp with time zone NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    finding text NOT NULL,
    previous_finding text,
    action text NOT NULL,
    known_from text NOT NULL,
    measure text NOT NULL,
    unit text,
    effect double precision,
    effect_low double precision,
    effect_high double precision,
    net double precision,
    net_low double precision,
    net_high double precision,
    currency text,
    effect_in_words text NOT NULL,
    net_in_words text NOT NULL,
    summary text NOT NULL,
    in_doubt boolean DEFAULT false NOT NULL
);


--
-- Name: ledger_answer_history; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_answer_history AS
 SELECT NULLIF(ledger_answers.check_key, ''::text) AS check_key,
    ledger_answers.number,
    ledger_answers.counted_at,
    ledger_answers.changed_at,
    ledger_answers.finding,
    ledger_answers.previous_finding,
    ledger_answers.action,
    ledger_answers.known_from,
    ledger_answers.measure,
    ledger_answers.unit,
    ledger_answers.effect,
    ledger_answers.effect_low,
    ledger_answers.effect_high,
    ledger_answers.net,
    ledger_answers.net_low,
    ledger_answers.net_high,
    ledger_answers.currency,
    ledger_answers.summary,
    ledger_answers.in_doubt
   FROM public.ledger_answers;


--
-- Name: ledger_changes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_changes (
    slot bigint NOT NULL,
    mark bigint NOT NULL
);


--
-- Name: ledger_current_answers; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_answers AS
 SELECT NULLIF(ledger_answer_heads.check_key, ''::text) AS check_key,
    ledger_answer_heads.number,
    ledger_answer_heads.counted_at,
    ledger_answer_heads.changed_at,
    ledger_answer_heads.finding,
    ledger_answer_heads.previous_finding,
    ledger_answer_heads.action,
    ledger_answer_heads.known_from,
    ledger_answer_heads.measure,
    ledger_answer_heads.unit,
    ledger_answer_heads.effect,
    ledger_answer_heads.effect_low,
    ledger_answer_heads.effect_high,
    ledger_answer_heads.net,
    ledger_answer_heads.net_low,
    ledger_answer_heads.net_high,
    ledger_answer_heads.currency,
    ledger_answer_heads.summary,
    ledger_answer_heads.in_doubt
   FROM public.ledger_answer_heads;


--
-- Name: ledger_decisions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_decisions (
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    recommendation_id text NOT NULL COLLATE pg_catalog."C",
    recommendation_revision integer NOT NULL,
    status text NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    decided_by text COLLATE pg_catalog."C",
    note text,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_decisions_keys_check CHECK (((id <> ''::text) AND (revision >= 1))),
    CONSTRAINT ledger_decisions_status_check CHECK ((status = ANY (ARRAY['adopted'::text, 'dismissed'::text])))
);


--
-- Name: ledger_retractions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_retractions (
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    reason text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_retractions_kind_check CHECK ((kind = ANY (ARRAY['recommendations'::text, 'decisions'::text, 'pairs'::text])))
);


--
-- Name: ledger_current_decisions; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_decisions AS
 SELECT record.id,
    record.recommendation_id,
    record.status,
    record.decided_at,
    record.decided_by,
    record.note,
    record.revision,
    record.recorded_at,
    record.recorded_by
   FROM public.ledger_decisions record
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.ledger_retractions retraction
          WHERE ((retraction.kind = 'decisions'::text) AND (retraction.id = record.id) AND (retraction.revision = record.revision)))));


--
-- Name: ledger_grade_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_grade_settings (
    id text NOT NULL COLLATE pg_catalog."C",
    rules_version integer NOT NULL,
    settings text NOT NULL
);


--
-- Name: ledger_snapshots; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_snapshots (
    decision_id text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    decision_revision integer NOT NULL,
    recommendation_id text NOT NULL COLLATE pg_catalog."C",
    recommendation_revision integer NOT NULL,
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    basis text NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    superseded_at timestamp with time zone,
    series_version bigint NOT NULL,
    settings_id text NOT NULL COLLATE pg_catalog."C",
    baseline_observations bigint NOT NULL,
    baseline_bad bigint NOT NULL,
    result_observations bigint NOT NULL,
    result_bad bigint NOT NULL,
    after_observations bigint NOT NULL,
    after_bad bigint NOT NULL,
    at_boundary_observations bigint NOT NULL,
    outside_window_observations bigint NOT NULL,
    verdict text NOT NULL,
    refusal_codes text NOT NULL,
    would_be_verdict text NOT NULL,
    previous_verdict text,
    recorded_at timestamp with time zone NOT NULL,
    CONSTRAINT ledger_snapshots_counts_check CHECK ((((baseline_bad >= 0) AND (baseline_bad <= baseline_observations)) AND ((result_bad >= 0) AND (result_bad <= result_observations)) AND ((after_bad >= result_bad) AND (after_bad <= after_observations)))),
    CONSTRAINT ledger_snapshots_number_check CHECK ((number >= 1)),
    CONSTRAINT ledger_snapshots_refusal_check CHECK (((verdict = 'refused'::text) = (refusal_codes <> ''::text))),
    CONSTRAINT ledger_snapshots_verdict_check CHECK ((verdict = ANY (ARRAY['holding'::text, 'not-holding'::text, 'refused'::text])))
);


--
-- Name: ledger_grade_history; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_grade_history AS
 SELECT snapshot.decision_id,
    snapshot.number,
    snapshot.recorded_at AS graded_at,
    snapshot.recommendation_id,
    snapshot.subject_id,
    snapshot.check_key,
    snapshot.status,
    snapshot.decided_at,
    snapshot.superseded_at,
    snapshot.verdict,
    snapshot.previous_verdict,
    snapshot.refusal_codes,
    snapshot.baseline_observations,
    snapshot.baseline_bad,
    snapshot.result_observations,
    snapshot.result_bad,
    snapshot.after_observations,
    snapshot.after_bad,
    used.settings,
    used.rules_version
   FROM (public.ledger_snapshots snapshot
     JOIN public.ledger_grade_settings used ON ((used.id = snapshot.settings_id)));


--
-- Name: ledger_heads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_heads (
    decision_id text NOT NULL COLLATE pg_catalog."C",
    decision_revision integer NOT NULL,
    recommendation_id text NOT NULL COLLATE pg_catalog."C",
    recommendation_revision integer NOT NULL,
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    basis text NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    superseded_at timestamp with time zone,
    source text COLLATE pg_catalog."C",
    retracted boolean NOT NULL,
    number integer NOT NULL,
    verdict text,
    series_version bigint,
    settings_id text COLLATE pg_catalog."C",
    generation bigint NOT NULL
)
WITH (fillfactor='50');


--
-- Name: ledger_series; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_series (
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    CONSTRAINT ledger_series_version_check CHECK ((version >= 0))
);


--
-- Name: ledger_current_grades; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_grades AS
 SELECT history.decision_id,
    history.number,
    history.graded_at,
    history.recommendation_id,
    history.subject_id,
    history.check_key,
    history.status,
    history.decided_at,
    history.superseded_at,
    history.verdict,
    history.previous_verdict,
    history.refusal_codes,
    history.baseline_observations,
    history.baseline_bad,
    history.result_observations,
    history.result_bad,
    history.after_observations,
    history.after_bad,
    history.settings,
    history.rules_version,
    head.source,
    (COALESCE(head.series_version, ('-1'::integer)::bigint) <> COALESCE(series.version, (0)::bigint)) AS stale
   FROM ((public.ledger_heads head
     JOIN public.ledger_grade_history history ON (((history.decision_id = head.decision_id) AND (history.number = head.number))))
     LEFT JOIN public.ledger_series series ON (((series.subject_id = head.subject_id) AND (series.check_key = head.check_key))))
  WHERE (NOT head.retracted);


--
-- Name: ledger_observation_retractions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_observation_retractions (
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    version bigint NOT NULL,
    reason text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_observations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_observations (
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    version bigint NOT NULL,
    observed_at timestamp with time zone NOT NULL,
    state text NOT NULL,
    exposed boolean,
    value double precision,
    metadata text,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_observations_keys_check CHECK (((id <> ''::text) AND (subject_id <> ''::text) AND (revision >= 1) AND (version >= 1))),
    CONSTRAINT ledger_observations_state_check CHECK ((state = ANY (ARRAY['good'::text, 'bad'::text])))
);


--
-- Name: ledger_current_observations; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_observations AS
 SELECT record.id,
    record.subject_id,
    record.check_key,
    record.observed_at,
    record.state,
    record.exposed,
    record.value,
    record.metadata,
    record.revision,
    record.recorded_at,
    record.recorded_by
   FROM public.ledger_observations record
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.ledger_observation_retractions retraction
          WHERE ((retraction.subject_id = record.subject_id) AND (retraction.check_key = record.check_key) AND (retraction.id = record.id) AND (retraction.revision = record.revision)))));


--
-- Name: ledger_pairs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_pairs (
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    engine_judgment text COLLATE pg_catalog."C",
    human_judgment text COLLATE pg_catalog."C",
    later_outcome text COLLATE pg_catalog."C",
    "group" text COLLATE pg_catalog."C",
    confidence double precision,
    source text COLLATE pg_catalog."C",
    judged_at timestamp with time zone,
    auto_accepted boolean NOT NULL,
    resolution text,
    metadata text,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    key_order text,
    CONSTRAINT ledger_pairs_confidence_check CHECK (((confidence >= (0)::double precision) AND (confidence <= (1)::double precision))),
    CONSTRAINT ledger_pairs_keys_check CHECK (((id <> ''::text) AND (revision >= 1))),
    CONSTRAINT ledger_pairs_resolution_check CHECK ((resolution = 'could_not_confirm'::text))
);


--
-- Name: ledger_current_pairs; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_pairs AS
 SELECT record.id,
    record.engine_judgment,
    record.human_judgment,
    record.later_outcome,
    record."group",
    record.confidence,
    record.source,
    record.judged_at,
    record.auto_accepted,
    record.resolution,
    record.metadata,
    record.revision,
    record.recorded_at,
    record.recorded_by
   FROM public.ledger_pairs record
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.ledger_retractions retraction
          WHERE ((retraction.kind = 'pairs'::text) AND (retraction.id = record.id) AND (retraction.revision = record.revision)))));


--
-- Name: ledger_recommendations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_recommendations (
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text COLLATE pg_catalog."C",
    proposed_at timestamp with time zone,
    source text COLLATE pg_catalog."C",
    confidence double precision,
    basis text NOT NULL,
    text text,
    metadata text,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    key_order text,
    CONSTRAINT ledger_recommendations_basis_check CHECK ((basis = ANY (ARRAY['observed'::text, 'model-proposed'::text]))),
    CONSTRAINT ledger_recommendations_confidence_check CHECK (((confidence >= (0)::double precision) AND (confidence <= (1)::double precision))),
    CONSTRAINT ledger_recommendations_keys_check CHECK (((id <> ''::text) AND (subject_id <> ''::text) AND (revision >= 1)))
);


--
-- Name: ledger_current_recommendations; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_current_recommendations AS
 SELECT record.id,
    record.subject_id,
    record.check_key,
    record.proposed_at,
    record.source,
    record.confidence,
    record.basis,
    record.text,
    record.metadata,
    record.revision,
    record.recorded_at,
    record.recorded_by
   FROM public.ledger_recommendations record
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.ledger_retractions retraction
          WHERE ((retraction.kind = 'recommendations'::text) AND (retraction.id = record.id) AND (retraction.revision = record.revision)))));


--
-- Name: ledger_erasure_permits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_erasure_permits (
    id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: ledger_erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_erasures (
    id text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    counts text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_gate_alarms; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_alarms (
    policy text NOT NULL COLLATE pg_catalog."C",
    certificate integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_gate_attempts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_attempts (
    digest text NOT NULL COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_gate_entities; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_entities (
    entity_id text NOT NULL COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    state text,
    fingerprint text,
    steps bigint NOT NULL,
    CONSTRAINT ledger_gate_entities_state_check CHECK (((state IS NULL) = (fingerprint IS NULL)))
);


--
-- Name: ledger_gate_policies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_policies (
    policy text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    text text,
    chart text,
    fingerprint text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    terms text,
    CONSTRAINT ledger_gate_policies_form_check CHECK (((text IS NULL) <> (chart IS NULL)))
);


--
-- Name: ledger_gate_readings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_readings (
    policy text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    read_at timestamp with time zone NOT NULL,
    writer bigint,
    turns integer NOT NULL,
    findings text NOT NULL
);


--
-- Name: ledger_gate_rulings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_rulings (
    id text NOT NULL COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    request_digest text NOT NULL,
    policy text NOT NULL COLLATE pg_catalog."C",
    policy_version integer NOT NULL,
    settings_version integer NOT NULL,
    certificate integer,
    entity_id text NOT NULL COLLATE pg_catalog."C",
    step bigint NOT NULL,
    event text NOT NULL,
    outcome text NOT NULL COLLATE pg_catalog."C",
    cause text NOT NULL,
    proposed_action text COLLATE pg_catalog."C",
    state_before text NOT NULL,
    state_after text NOT NULL,
    audited boolean NOT NULL,
    source text COLLATE pg_catalog."C",
    confidence double precision,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    evidence text NOT NULL,
    details text NOT NULL,
    review_chance double precision,
    metadata text,
    segment text COLLATE pg_catalog."C",
    audit text,
    CONSTRAINT ledger_gate_rulings_action_check CHECK (((proposed_action IS NOT NULL) OR ((outcome = 'hold'::text) AND (NOT audited)))),
    CONSTRAINT ledger_gate_rulings_outcome_check CHECK ((outcome = ANY (ARRAY['act'::text, 'hold'::text])))
);


--
-- Name: ledger_gate_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_settings (
    policy text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    digest text NOT NULL,
    certificate integer,
    max_risk double precision,
    ever_certified boolean NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    provenance text,
    settings text NOT NULL,
    certificates text,
    CONSTRAINT ledger_gate_settings_certificate_check CHECK (((certificate IS NULL) = (max_risk IS NULL)))
);


--
-- Name: ledger_gate_tallies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_tallies (
    policy text NOT NULL COLLATE pg_catalog."C",
    certificate integer NOT NULL,
    limit_number integer NOT NULL,
    counts_at timestamp with time zone NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    bets text NOT NULL
);


--
-- Name: ledger_gate_tried; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_tried (
    attempts integer NOT NULL,
    part integer NOT NULL,
    hashes text NOT NULL
);


--
-- Name: ledger_gate_tried_cases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_tried_cases (
    hash text NOT NULL COLLATE pg_catalog."C",
    attempts integer NOT NULL
);


--
-- Name: ledger_gate_verdicts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_verdicts (
    policy text NOT NULL COLLATE pg_catalog."C",
    certificate integer NOT NULL,
    limit_number integer NOT NULL,
    counts_at timestamp with time zone NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    correct boolean NOT NULL
);


--
-- Name: ledger_gate_watched; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_gate_watched (
    id text NOT NULL COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    certificate integer NOT NULL,
    acted boolean NOT NULL,
    ruled_at timestamp with time zone NOT NULL,
    noticed_at timestamp with time zone NOT NULL,
    changes integer NOT NULL,
    waits boolean
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000', vacuum_index_cleanup='on');


--
-- Name: ledger_last_count; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_last_count (
    id text NOT NULL COLLATE pg_catalog."C",
    inputs text NOT NULL,
    as_of timestamp with time zone NOT NULL,
    ripens_at timestamp with time zone,
    contents text NOT NULL
);


--
-- Name: ledger_outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_outbox (
    webhook text NOT NULL COLLATE pg_catalog."C",
    item_id text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    attempts integer NOT NULL,
    due_at timestamp with time zone NOT NULL,
    last_error text,
    message text,
    report text
);


--
-- Name: ledger_recommendation_heads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_recommendation_heads (
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    state text NOT NULL,
    CONSTRAINT ledger_recommendation_heads_state_check CHECK ((state = ANY (ARRAY['open'::text, 'decided'::text, 'retracted'::text])))
);


--
-- Name: ledger_regraders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_regraders (
    id text NOT NULL COLLATE pg_catalog."C",
    policy_digest text NOT NULL,
    live_until timestamp with time zone NOT NULL
);


--
-- Name: ledger_reviews; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_reviews (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    item_id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    action text NOT NULL,
    value text,
    note text,
    undoes text COLLATE pg_catalog."C",
    pair_revision integer,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    blind boolean,
    CONSTRAINT ledger_reviews_kind_check CHECK ((kind = ANY (ARRAY['pair'::text, 'recommendation'::text]))),
    CONSTRAINT ledger_reviews_undo_check CHECK (((action = 'undo'::text) = (undoes IS NOT NULL)))
);


--
-- Name: ledger_review_history; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_review_history AS
 SELECT review.id,
    review.kind,
    review.item_id,
    review.action,
    review.value,
    review.note,
    COALESCE(review.blind, false) AS blind,
    review.undoes,
    (EXISTS ( SELECT 1
           FROM public.ledger_reviews undo
          WHERE ((undo.kind = review.kind) AND (undo.item_id = review.item_id) AND (undo.undoes = review.id)))) AS undone,
    review.recorded_at,
    review.recorded_by
   FROM public.ledger_reviews review;


--
-- Name: ledger_review_leases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_review_leases (
    kind text NOT NULL COLLATE pg_catalog."C",
    item_id text NOT NULL COLLATE pg_catalog."C",
    reviewer text NOT NULL COLLATE pg_catalog."C",
    desk text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: ledger_review_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_review_settings (
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    words text,
    blind boolean,
    second_opinions double precision,
    skip_with_outcome boolean,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_review_settings_scope_check CHECK ((scope = ANY (ARRAY['sample'::text, 'group'::text, 'ledger'::text])))
);


--
-- Name: ledger_ruling_history; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.ledger_ruling_history AS
 SELECT ruling.id,
    ruling.policy,
    ruling.policy_version,
    ruling.settings_version,
    ruling.certificate,
    ruling.entity_id,
    ruling.step,
    ruling.event,
    ruling.outcome,
    ruling.cause,
    ruling.proposed_action,
    ruling.state_before,
    ruling.state_after,
    ruling.audited,
    ruling.review_chance,
    ruling.source,
    ruling.confidence,
    pair.human_judgment,
    pair.later_outcome,
    ruling.recorded_at,
    ruling.recorded_by
   FROM (public.ledger_gate_rulings ruling
     LEFT JOIN public.ledger_current_pairs pair ON ((pair.id = ruling.id)));


--
-- Name: ledger_runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_runs (
    journal text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    occurred_at timestamp with time zone NOT NULL,
    outcome text NOT NULL,
    steps double precision,
    tags text,
    metadata text,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_runs_outcome_check CHECK ((outcome = ANY (ARRAY['success'::text, 'failure'::text])))
);


--
-- Name: ledger_sample_draws; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_sample_draws (
    pair_id text NOT NULL COLLATE pg_catalog."C",
    sample integer NOT NULL,
    "position" integer
);


--
-- Name: ledger_sample_frames; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_sample_frames (
    pair_id text NOT NULL COLLATE pg_catalog."C",
    sample integer NOT NULL
);


--
-- Name: ledger_sample_pool; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_sample_pool (
    pair_id text NOT NULL COLLATE pg_catalog."C",
    since integer NOT NULL
);


--
-- Name: ledger_sample_redraws; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_sample_redraws (
    pair_id text NOT NULL COLLATE pg_catalog."C",
    sample integer NOT NULL
);


--
-- Name: ledger_samples; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_samples (
    number integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    source text COLLATE pg_catalog."C",
    "group" text COLLATE pg_catalog."C",
    seed bigint NOT NULL,
    size integer NOT NULL,
    drawn_from integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    drawn_by text,
    words text,
    CONSTRAINT ledger_samples_size_check CHECK (((size >= 1) AND (size <= drawn_from)))
);


--
-- Name: ledger_schema_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_schema_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: ledger_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_settings (
    version integer NOT NULL,
    given text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_sign_ins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_sign_ins (
    digest text NOT NULL COLLATE pg_catalog."C",
    token_digest text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: ledger_synced_rows; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_synced_rows (
    sync text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    subject_id text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    checksum bigint
);


--
-- Name: ledger_syncs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_syncs (
    name text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL,
    cursors text NOT NULL,
    version bigint NOT NULL,
    scales text,
    erased integer
);


--
-- Name: ledger_tokens; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_tokens (
    digest text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL,
    revoked_at timestamp with time zone,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    CONSTRAINT ledger_tokens_scope_check CHECK ((scope = ANY (ARRAY['read'::text, 'write'::text, 'engine'::text, 'review'::text])))
);


--
-- Name: ledger_trial_assignments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_trial_assignments (
    trial text NOT NULL COLLATE pg_catalog."C",
    subject_id text NOT NULL COLLATE pg_catalog."C",
    withheld boolean NOT NULL,
    assigned_at timestamp with time zone NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    metadata text
);


--
-- Name: ledger_trial_stops; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_trial_stops (
    trial text NOT NULL COLLATE pg_catalog."C",
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C"
);


--
-- Name: ledger_trials; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_trials (
    name text NOT NULL COLLATE pg_catalog."C",
    check_key text NOT NULL COLLATE pg_catalog."C",
    withhold double precision NOT NULL,
    follow_up_days integer NOT NULL,
    salt text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    planned_subjects integer,
    CONSTRAINT ledger_trials_terms_check CHECK (((withhold > (0)::double precision) AND (withhold < (1)::double precision) AND (follow_up_days >= 1)))
);


--
-- Name: ledger_troubles; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_troubles (
    type text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    summary text NOT NULL,
    since timestamp with time zone NOT NULL
);


--
-- Name: ledger_waiting_pairs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_waiting_pairs (
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    lane integer NOT NULL
);


--
-- Name: ledger_webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger_webhooks (
    name text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    secret text NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    recorded_by text COLLATE pg_catalog."C",
    paused_until timestamp with time zone,
    disabled_at timestamp with time zone,
    events text DEFAULT 'verdict.changed'::text NOT NULL
);


--
-- Data for Name: ledger_answer_heads; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_answer_heads VALUES ('c', 1, '2027-01-01 00:33:50.971612+13:45', '2027-01-01 00:33:50.971612+13:45', 'refused', NULL, 'find_out', 'nothing', 'bad_rate', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', '', 'Whether it helps is not known yet. The trial ''bearings'', which has no estimate yet.', false);
INSERT INTO public.ledger_answer_heads VALUES ('faults', 1, '2027-01-01 00:33:50.971612+13:45', '2027-01-01 00:33:50.971612+13:45', 'refused', NULL, 'find_out', 'nothing', 'events', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'EUR', '', '', 'Whether it helps is not known yet. The trial ''planned'', which has no estimate yet.', false);


--
-- Data for Name: ledger_answers; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_answers VALUES ('c', 1, '2027-01-01 00:33:50.971612+13:45', '2027-01-01 00:33:50.971612+13:45', 'refused', NULL, 'find_out', 'nothing', 'bad_rate', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', '', 'Whether it helps is not known yet. The trial ''bearings'', which has no estimate yet.', false);
INSERT INTO public.ledger_answers VALUES ('faults', 1, '2027-01-01 00:33:50.971612+13:45', '2027-01-01 00:33:50.971612+13:45', 'refused', NULL, 'find_out', 'nothing', 'events', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'EUR', '', '', 'Whether it helps is not known yet. The trial ''planned'', which has no estimate yet.', false);


--
-- Data for Name: ledger_changes; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_changes VALUES (4504, 727);
INSERT INTO public.ledger_changes VALUES (0, 727);


--
-- Data for Name: ledger_decisions; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_decisions VALUES ('d1', 1, 'r1', 1, 'adopted', '2026-02-01 13:45:00+13:45', NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_decisions VALUES ('d1', 2, 'r1', 1, 'adopted', '2026-02-01 13:45:00+13:45', NULL, 'agreed', '2027-01-01 00:33:49.307313+13:45', 'ops');
INSERT INTO public.ledger_decisions VALUES ('review-00e323eac3e7d87f9f985f6a024b', 1, 'r2', 1, 'dismissed', '2027-01-01 00:33:49.389695+13:45', 'ops', NULL, '2027-01-01 00:33:49.389695+13:45', 'ops');


--
-- Data for Name: ledger_erasure_permits; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_erasures; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_erasures VALUES ('902911bb7e954c239ff22314d17e98f9', 'asked', '{"decisions":0,"observations":1,"pairs":0,"recommendations":0,"reviews":0,"rulings":0,"snapshots":0}', '2027-01-01 00:33:49.31419+13:45', 'ops');


--
-- Data for Name: ledger_gate_alarms; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_gate_attempts; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_attempts VALUES ('1b0a2ceeeb37167796af17813eeb855333c0a635fe801c618631a58ec236e928', 'judge', 1, '2027-01-01 00:33:50.766674+13:45', 'ops');
INSERT INTO public.ledger_gate_attempts VALUES ('b660e56aef9d41728102fb31ba772cf7f72de866c5b5e5666d62223c519ab9a9', 'limited', 1, '2027-01-01 00:33:50.946551+13:45', 'ops');


--
-- Data for Name: ledger_gate_entities; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_entities VALUES ('a', 'fraud', 's1', '2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0', 1);
INSERT INTO public.ledger_gate_entities VALUES ('b', 'fraud', 's2', '2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0', 2);
INSERT INTO public.ledger_gate_entities VALUES ('c0', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c1', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c10', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c11', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c2', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c3', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c4', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c5', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c6', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c7', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c8', 'judge', NULL, NULL, 0);
INSERT INTO public.ledger_gate_entities VALUES ('c9', 'judge', NULL, NULL, 0);


--
-- Data for Name: ledger_gate_policies; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_policies VALUES ('fraud', 1, 'test(flagged) ; test(confirmed) ; act(block)', NULL, '2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0', '2027-01-01 00:33:49.570949+13:45', 'ops', '{"no_news_is_good":false,"settle_days":null,"truth":"outcome"}');
INSERT INTO public.ledger_gate_policies VALUES ('judge', 1, 'threshold', NULL, 'threshold', '2027-01-01 00:33:50.547099+13:45', 'ops', '{"no_news_is_good":false,"settle_days":null,"truth":"human"}');
INSERT INTO public.ledger_gate_policies VALUES ('limited', 1, 'threshold', NULL, 'threshold', '2027-01-01 00:33:50.920516+13:45', 'ops', '{"no_news_is_good":false,"settle_days":null,"truth":"human"}');


--
-- Data for Name: ledger_gate_readings; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_gate_rulings; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3f8e579d256bcb7e1ce', 'a-flagged', '98eee23e7f14099f26c4b7b6c269aa931912e49fd87b94957bd66d5ba9f721be', 'fraud', 1, 1, NULL, 'a', 1, 'flagged', 'hold', 'nothing_proposed', NULL, 's0', 's1', false, NULL, NULL, '2027-01-01 00:33:50.507129+13:45', 'ops', '{"agreement":0.55,"calibration_scores":[],"degree":9.0,"density":0.6,"density_cutoff":0.08,"n":16,"score":null,"support":0.2}', '{"checks":[{"bar":null,"name":"analysable","passed":true,"question":"Is the policy simple enough to analyse?","summary":"each event leads to one state, with at most one action","trust":"operational","value":null},{"bar":null,"name":"progress","passed":true,"question":"Can the workflow keep going?","summary":"the workflow can always finish or keep making progress","trust":"paper","value":null},{"bar":1.05,"name":"agreement","passed":true,"question":"Do the related cases agree?","summary":"the related cases agree (strength 2.72, needs more than 1.05)","trust":"paper","value":2.7225000000000006},{"bar":0.20936463423717228,"name":"knife_edge","passed":true,"question":"Are we clear of the knife-edge?","summary":"clear of the knife-edge (density 0.60 is above the cut-off of 0.08 by 0.52, needs more than 0.21)","trust":"operational","value":0.52},{"bar":0.1,"name":"familiarity","passed":true,"question":"Have we seen cases like this?","summary":"familiarity not measured: this case has no score","trust":"paper","value":1.0},{"bar":0.5,"name":"support","passed":false,"question":"Do the related cases support this action?","summary":"too few of the related cases support this action (support 0.20, needs at least 0.50)","trust":"operational","value":0.2}],"explanation":"The gate did nothing. The policy proposes nothing in state ''s1''.","fingerprint":"2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0","reason":"the policy proposes nothing in state ''s1''","settings":{"alpha":0.1,"audit_in_doubt":true,"audit_rate":1.0,"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}}', 1, NULL, NULL, NULL);
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3f8fa3a56f4ee6f8086', 'b-flagged', 'cbc346c14c6651878ae2b8c32d5662221256dcf02d6377fdaeb8dcf1aad3a1a7', 'fraud', 1, 1, NULL, 'b', 1, 'flagged', 'hold', 'nothing_proposed', NULL, 's0', 's1', false, NULL, NULL, '2027-01-01 00:33:50.512442+13:45', 'ops', '{"agreement":0.55,"calibration_scores":[],"degree":9.0,"density":0.6,"density_cutoff":0.08,"n":16,"score":null,"support":0.2}', '{"checks":[{"bar":null,"name":"analysable","passed":true,"question":"Is the policy simple enough to analyse?","summary":"each event leads to one state, with at most one action","trust":"operational","value":null},{"bar":null,"name":"progress","passed":true,"question":"Can the workflow keep going?","summary":"the workflow can always finish or keep making progress","trust":"paper","value":null},{"bar":1.05,"name":"agreement","passed":true,"question":"Do the related cases agree?","summary":"the related cases agree (strength 2.72, needs more than 1.05)","trust":"paper","value":2.7225000000000006},{"bar":0.20936463423717228,"name":"knife_edge","passed":true,"question":"Are we clear of the knife-edge?","summary":"clear of the knife-edge (density 0.60 is above the cut-off of 0.08 by 0.52, needs more than 0.21)","trust":"operational","value":0.52},{"bar":0.1,"name":"familiarity","passed":true,"question":"Have we seen cases like this?","summary":"familiarity not measured: this case has no score","trust":"paper","value":1.0},{"bar":0.5,"name":"support","passed":false,"question":"Do the related cases support this action?","summary":"too few of the related cases support this action (support 0.20, needs at least 0.50)","trust":"operational","value":0.2}],"explanation":"The gate did nothing. The policy proposes nothing in state ''s1''.","fingerprint":"2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0","reason":"the policy proposes nothing in state ''s1''","settings":{"alpha":0.1,"audit_in_doubt":true,"audit_rate":1.0,"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}}', 1, NULL, NULL, NULL);
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3f90ec16bb05cfb66e7', 'b-confirmed', '31b5373504c20104d437d1d8cd0762662b313ad8668d44424f3c30e06d2a6f99', 'fraud', 1, 1, NULL, 'b', 2, 'confirmed', 'hold', 'checks_failed', 'block', 's1', 's2', true, NULL, NULL, '2027-01-01 00:33:50.517697+13:45', 'ops', '{"agreement":0.55,"calibration_scores":[],"degree":9.0,"density":0.6,"density_cutoff":0.08,"n":16,"score":null,"support":0.2}', '{"checks":[{"bar":null,"name":"analysable","passed":true,"question":"Is the policy simple enough to analyse?","summary":"each event leads to one state, with at most one action","trust":"operational","value":null},{"bar":null,"name":"progress","passed":true,"question":"Can the workflow keep going?","summary":"the workflow can always finish or keep making progress","trust":"paper","value":null},{"bar":1.05,"name":"agreement","passed":true,"question":"Do the related cases agree?","summary":"the related cases agree (strength 2.72, needs more than 1.05)","trust":"paper","value":2.7225000000000006},{"bar":0.20936463423717228,"name":"knife_edge","passed":true,"question":"Are we clear of the knife-edge?","summary":"clear of the knife-edge (density 0.60 is above the cut-off of 0.08 by 0.52, needs more than 0.21)","trust":"operational","value":0.52},{"bar":0.1,"name":"familiarity","passed":true,"question":"Have we seen cases like this?","summary":"familiarity not measured: this case has no score","trust":"paper","value":1.0},{"bar":0.5,"name":"support","passed":false,"question":"Do the related cases support this action?","summary":"too few of the related cases support this action (support 0.20, needs at least 0.50)","trust":"operational","value":0.2}],"explanation":"The gate held ''block'' for a person to decide. Do the related cases support this action? No: too few of the related cases support this action (support 0.20, needs at least 0.50).","fingerprint":"2faceefb2b1f6e903bb8ef2c0129cec081a6206e4ad6a2b48c123fa7f5b505d0","reason":"too few of the related cases support this action (support 0.20, needs at least 0.50)","settings":{"alpha":0.1,"audit_in_doubt":true,"audit_rate":1.0,"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}}', 1, NULL, NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3f9ec4992eaa8bb52bc', NULL, '', 'judge', 1, 1, NULL, 'c0', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.574409+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fa6711b076647f023c', NULL, '', 'judge', 1, 1, NULL, 'c1', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.605841+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fab2b262a7b1f98f3f', NULL, '', 'judge', 1, 1, NULL, 'c2', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.625202+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3faf46d44580dbf08c4', NULL, '', 'judge', 1, 1, NULL, 'c3', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.642029+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fb23eb9bdc0ad159a3', NULL, '', 'judge', 1, 1, NULL, 'c4', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.654187+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fb49f0d25b53fa37b8', NULL, '', 'judge', 1, 1, NULL, 'c5', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.66392+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fb839629f3b134e06a', NULL, '', 'judge', 1, 1, NULL, 'c6', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.678678+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fbb06f19c78db5c1ab', NULL, '', 'judge', 1, 1, NULL, 'c7', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.690159+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fbde62d1e441be01a0', NULL, '', 'judge', 1, 1, NULL, 'c8', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.701922+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fc0de5483964dc8490', NULL, '', 'judge', 1, 1, NULL, 'c9', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.714085+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fc3d07cc917fe64d1e', NULL, '', 'judge', 1, 1, NULL, 'c10', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.726151+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');
INSERT INTO public.ledger_gate_rulings VALUES ('ruling-00e323eac3fc660c282e81a0e6c5', NULL, '', 'judge', 1, 1, NULL, 'c11', 1, '', 'hold', 'not_certified', 'keep', '', '', true, 'v1', 0.9, '2027-01-01 00:33:50.736652+13:45', 'ops', 'null', '{"checks":[],"explanation":"The gate held ''keep'' for a person to decide. The source ''v1'' has no certified threshold yet; review its calls, and certify it.","fingerprint":"threshold","reason":"the source ''v1'' has no certified threshold yet; review its calls, and certify it","settings":{"audit_rate":1.0,"hold_reason":null,"threshold":null}}', 1, '{"z": 1, "a": 2}', NULL, 'drawn');


--
-- Data for Name: ledger_gate_settings; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_settings VALUES ('fraud', 1, '2561681ab8d826b05ac719b4eceefc350636346852f8593c6b1ca1db52a4f7b9', NULL, NULL, false, '2027-01-01 00:33:49.570949+13:45', 'ops', NULL, '{"alpha":0.1,"audit_in_doubt":true,"audit_rate":0.05,"calibration_scores":{},"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}', '[]');
INSERT INTO public.ledger_gate_settings VALUES ('judge', 1, '2561681ab8d826b05ac719b4eceefc350636346852f8593c6b1ca1db52a4f7b9', NULL, NULL, false, '2027-01-01 00:33:50.547099+13:45', 'ops', NULL, '{"alpha":0.1,"audit_in_doubt":true,"audit_rate":0.05,"calibration_scores":{},"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}', '[]');
INSERT INTO public.ledger_gate_settings VALUES ('judge', 2, '06969292d8cfa8d03c43bc4d18893df89c1030007fe7d7f052bf6354a909e811', 2, 0.5, true, '2027-01-01 00:33:50.771034+13:45', 'ops', '{"act_rate":1.0,"attempt":1,"cases_needed":12,"confidence":0.95,"history_hash":"1b0a2ceeeb37167796af17813eeb855333c0a635fe801c618631a58ec236e928","max_risk":0.5,"options":{},"ordering_cases":0,"package_version":"0.1.0","seed":0,"source":"v1","tested":[],"testing_cases":12}', '{"alpha":0.1,"audit_in_doubt":true,"audit_rate":0.05,"calibration_scores":{},"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}', '[{"act_rate":1.0,"actions":["keep"],"attempt":1,"by":null,"cases":12,"confidence":0.95,"earned_at":"2026-12-31T10:48:50.771034Z","evidence_fields":[],"fingerprint":"threshold","groups":[],"limits":[{"kind":"risk","segment":null,"share":0.5,"summary":"At a confidence of 0.9 or more, at most 50% of acts are wrong.","threshold":0.9,"word":null}],"max_risk":0.5,"sources":["v1"],"terms":{"no_news_is_good":false,"settle_days":null,"truth":"human"},"threshold":0.9,"unbounded":["It does not bound how much of a true class is missed.","It does not bound the errors within any one group or segment."],"version":2}]');
INSERT INTO public.ledger_gate_settings VALUES ('limited', 1, '2561681ab8d826b05ac719b4eceefc350636346852f8593c6b1ca1db52a4f7b9', NULL, NULL, false, '2027-01-01 00:33:50.920516+13:45', 'ops', NULL, '{"alpha":0.1,"audit_in_doubt":true,"audit_rate":0.05,"calibration_scores":{},"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}', '[]');
INSERT INTO public.ledger_gate_settings VALUES ('limited', 2, '896bd8e69769420d589eb22a6048b66095935a1d9f9e6f47ad892b11249818b6', 2, 0.5, true, '2027-01-01 00:33:50.950752+13:45', 'ops', '{"act_rate":1.0,"attempt":1,"cases_needed":40,"confidence":0.95,"history_hash":"b660e56aef9d41728102fb31ba772cf7f72de866c5b5e5666d62223c519ab9a9","max_risk":0.5,"options":{"max_missed":{"drop":0.5},"max_risk":{"drop":0.5,"keep":0.4}},"ordering_cases":0,"package_version":"0.1.0","seed":0,"source":"v2","tested":[],"testing_cases":40}', '{"alpha":0.1,"audit_in_doubt":true,"audit_rate":0.05,"calibration_scores":{},"hold_reason":null,"hold_unwatched":false,"knife_edge_scale":1.0,"min_strength":1.05,"min_support":0.5,"require_calibration":false,"unwatched_days":7.0}', '[{"act_rate":1.0,"actions":["drop","keep"],"attempt":1,"by":null,"cases":40,"confidence":0.95,"earned_at":"2026-12-31T10:48:50.950752Z","evidence_fields":[],"fingerprint":"threshold","groups":[null],"limits":[{"kind":"risk","segment":null,"share":0.5,"summary":"At a confidence of 0.9 or more, at most 50% of ''drop'' acts are wrong.","threshold":0.9,"word":"drop"},{"kind":"risk","segment":null,"share":0.4,"summary":"At a confidence of 0.9 or more, at most 40% of ''keep'' acts are wrong.","threshold":0.9,"word":"keep"},{"kind":"missed","segment":null,"share":0.5,"summary":"Of the cases whose truth is ''drop'', the gate acts with another word on at most 50%.","threshold":null,"word":"drop"}],"max_risk":0.5,"sources":["v2"],"terms":{"no_news_is_good":false,"settle_days":null,"truth":"human"},"threshold":null,"unbounded":["It does not bound how much of a true class other than ''drop'' is missed.","It does not bound the errors within any one group or segment."],"version":2}]');


--
-- Data for Name: ledger_gate_tallies; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_gate_tried; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_gate_tried VALUES (1, 0, 'Kep+oUN8WRGhpN/8DXQ7M87S0qIsTDc8skLW/z9jWWptSoxWnU4+fpvoMR9H3Id+E0At1j7s6oT/MJgqUWPpj04r2RUCYIbR72xRVHmAV9V6X+ImWJvm3D8Mm3WWleD4ENY4XMqB2AtRm6FUH6foGoUsiSGKn9QeECYfdNFV/h9ZCZZkdRQIJN7kEuWpCXcwZKNdxU59YTNDl+dvshGsNV/43uIDiNZNNVp67luOaluUD+gaX/SeXHjrvOtmJUpm6lVcenPIk3d4mMsh4AIihMh8wbpaX/OIFCQrB1OSCYuNJlGmPs1njGDv6uOi2bCPhS6IWka5pZDPS8rI71i8kt2RkiINp7mWbp0X5szqfKLSPsl5x6MIpWmgcZ4a1M6oqgGQvDyHLammn1bcE7t+qQ74ojK+rvG2fRTnT7QH6bozAgeYE+VlwZQ6/bARmZrMrC7a1OyGn8wnMfDO8L0X1jZd+KCnXzjb5L5NB35TsuxW2hDdY7xL74rzRDmu34HvWMBQ90UWTfDL5MwENq+g8I3aGJMfouzzUrG7103RZf4=');


--
-- Data for Name: ledger_gate_tried_cases; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_gate_verdicts; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_gate_watched; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_grade_settings; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_grade_settings VALUES ('20d0616340ff93ce', 1, '{"min_baseline_bad_observations":1,"min_baseline_observations":3,"min_exposed_result_observations":3,"min_result_observations":3,"propose_threshold":2,"refute_threshold":2,"require_observed_basis":false}');
INSERT INTO public.ledger_grade_settings VALUES ('4e9122d044da1f1e', 1, '{"bad_above":0.05,"min_baseline_bad_observations":1,"min_baseline_observations":3,"min_exposed_result_observations":3,"min_result_observations":3,"propose_threshold":2,"refute_threshold":2,"require_observed_basis":false,"result_days":9}');


--
-- Data for Name: ledger_heads; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_heads VALUES ('d1', 2, 'r1', 1, 's', 'c', 'adopted', 'observed', '2026-02-01 13:45:00+13:45', NULL, NULL, false, 2, 'refused', 3, '4e9122d044da1f1e', 3552732457990358);
INSERT INTO public.ledger_heads VALUES ('review-00e323eac3e7d87f9f985f6a024b', 1, 'r2', 1, 's', 'c', 'dismissed', 'observed', '2027-01-01 00:33:49.389695+13:45', NULL, 'model', false, 1, 'refused', 3, '4e9122d044da1f1e', 3859133818972755);


--
-- Data for Name: ledger_last_count; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_observation_retractions; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_observation_retractions VALUES ('s', 'c', 'o1', 1, 3, 'unplugged', '2027-01-01 00:33:49.271944+13:45', 'ops');


--
-- Data for Name: ledger_observations; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_observations VALUES ('s', 'c', 'd7213eac780eef9f909314b0-1', 1, 2, '2026-01-02 13:45:00+13:45', 'good', NULL, 0.1, '{"shift":"nuit"}', '2027-01-01 00:33:49.198333+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'd7213eac780eef9f909314b0-2', 1, 2, '2026-01-02 13:45:00+13:45', 'good', NULL, 0.1, '{"shift":"nuit"}', '2027-01-01 00:33:49.198333+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o1', 1, 1, '2026-01-10 13:45:00+13:45', 'bad', NULL, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o2', 1, 1, '2026-01-11 13:45:00+13:45', 'bad', NULL, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o3', 1, 1, '2026-01-12 13:45:00+13:45', 'bad', NULL, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o4', 1, 1, '2026-02-10 13:45:00+13:45', 'good', true, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o5', 1, 1, '2026-02-11 13:45:00+13:45', 'good', true, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');
INSERT INTO public.ledger_observations VALUES ('s', 'c', 'o6', 1, 1, '2026-02-12 13:45:00+13:45', 'bad', true, NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops');


--
-- Data for Name: ledger_outbox; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_pairs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_pairs VALUES ('009aac8f3b004178beb2fda33ee31d70', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('1dc5ea3c55414a5488b6cd363270f204', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('227f6d783387433b8f0d75ab37771eb9', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('22e0a3a459304ee48ef8f7e7688c90a0', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('26b6266492e946c0b1c2808f4110cdbd', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('27062ef5b866455a99f97a04b20de3ef', 1, 'keep', NULL, NULL, NULL, 0.9, 'v3', NULL, false, NULL, NULL, '2027-01-01 00:33:50.953746+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('27ef914d7edd48debdf9e6f0e604a55b', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('2e0404a6e3504615975da3229b7d5c2b', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('2efce12825394d5297d024937aff283b', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('2fe1c544ed6b4927aa592c7e658eb347', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('3cd88dbb62a242dd82bcdcd6cf13666c', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('3cfafc0ab9a243f6beaef1738cc95120', 1, 'drop', NULL, NULL, NULL, 0.9, 'v3', NULL, false, NULL, NULL, '2027-01-01 00:33:50.953746+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('44915d6ede6041c7b738d54b654e4a68', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('4806e83d731f4cb38387747a49ea9919', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('49041c6223a341b8aa28422f624a1409', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('49a8dd1991c042929c7aa29a00c07d2d', 1, 'keep', NULL, NULL, NULL, 0.9, 'v3', NULL, false, NULL, NULL, '2027-01-01 00:33:50.953746+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('4adf0ed316044428b7602a645fad0a14', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('57919140ef1a465db8d6e8545ce8d8ee', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('661827787d4b4152b66e30a56f13c8ea', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('671a2bf6eb014804810492faaa7211f4', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('6a8879bc861c4185916a38574fb91345', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('6c1def85c93841109f13e2970b22122d', 1, 'drop', NULL, NULL, NULL, 0.9, 'v3', NULL, false, NULL, NULL, '2027-01-01 00:33:50.953746+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('70bee7a45edf43c88c029066f703d428', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('73d9a881f2a14d16aa90f154964e03b9', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('77af89417848496597940301947f3111', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('8a804bafff1745faaf22c500f7a4f13f', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('99153979026b4c3fa0b5e7711b4e5822', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('9d9c673e194e4f0f96a3aa0bdcb6283f', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('9f033a3873c042cc81e887f2bd9e7afe', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('a4128421bf294da2a02eb7c95218a957', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('b6e3987691c54ca3bfadf7cd7264a299', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('c1733661e97a4f3bb1cfa810d0b3e80b', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('ce125cff8e3942fb88a0956a321ea610', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('d6f047b12bda4f06ae98e2df4772bd3e', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('d7017cc92a49401494fbd8b988c9b106', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('d79ced93fd20444fbf06fdf97fca6f8e', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('d82f53b2419144b49921b7e4febbce0c', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('e064e8e0d4304bca881563f0fb4384b5', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('e59c2806d862444b8ade27f968b2de82', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('e65c47348a82491c8920aaf76c37d43b', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('f596350eed234e788f62d8ce44d7da70', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('f79f054b0c27451994736e683f42b96f', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('f9aeac57bf5840bfb28e5a8467aa0e18', 1, 'keep', 'keep', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('fb1e8993e63c4157b3c17cc8ba6cddfa', 1, 'drop', 'drop', NULL, NULL, 0.9, 'v2', NULL, false, NULL, NULL, '2027-01-01 00:33:50.890333+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('p', 1, 'keep', 'drop', NULL, 'g', 0.9, NULL, NULL, false, NULL, NULL, '2027-01-01 00:33:49.434232+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('p', 2, 'keep', 'drop', 'keep', 'g', 0.9, NULL, NULL, false, NULL, NULL, '2027-01-01 00:33:49.441342+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('q', 1, 'keep', NULL, NULL, NULL, NULL, 'synced', NULL, false, NULL, NULL, '2027-01-01 00:33:50.791278+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3f90ec16bb05cfb66e7', 1, 'block', NULL, NULL, 'fraud', NULL, NULL, NULL, false, NULL, '{"entity_id":"b","event":"confirmed","gate":"hold"}', '2027-01-01 00:33:50.517697+13:45', 'ops', NULL);
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3f9ec4992eaa8bb52bc', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c0","gate":"hold","z":1}', '2027-01-01 00:33:50.574409+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3f9ec4992eaa8bb52bc', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.59103+13:45', false, NULL, '{"a":2,"entity_id":"c0","gate":"hold","z":1}', '2027-01-01 00:33:50.59103+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fa6711b076647f023c', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c1","gate":"hold","z":1}', '2027-01-01 00:33:50.605841+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fa6711b076647f023c', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.614674+13:45', false, NULL, '{"a":2,"entity_id":"c1","gate":"hold","z":1}', '2027-01-01 00:33:50.614674+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fab2b262a7b1f98f3f', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c2","gate":"hold","z":1}', '2027-01-01 00:33:50.625202+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fab2b262a7b1f98f3f', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.631566+13:45', false, NULL, '{"a":2,"entity_id":"c2","gate":"hold","z":1}', '2027-01-01 00:33:50.631566+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3faf46d44580dbf08c4', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c3","gate":"hold","z":1}', '2027-01-01 00:33:50.642029+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3faf46d44580dbf08c4', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.646403+13:45', false, NULL, '{"a":2,"entity_id":"c3","gate":"hold","z":1}', '2027-01-01 00:33:50.646403+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb23eb9bdc0ad159a3', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c4","gate":"hold","z":1}', '2027-01-01 00:33:50.654187+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb23eb9bdc0ad159a3', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.657732+13:45', false, NULL, '{"a":2,"entity_id":"c4","gate":"hold","z":1}', '2027-01-01 00:33:50.657732+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb49f0d25b53fa37b8', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c5","gate":"hold","z":1}', '2027-01-01 00:33:50.66392+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb49f0d25b53fa37b8', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.666478+13:45', false, NULL, '{"a":2,"entity_id":"c5","gate":"hold","z":1}', '2027-01-01 00:33:50.666478+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb839629f3b134e06a', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c6","gate":"hold","z":1}', '2027-01-01 00:33:50.678678+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fb839629f3b134e06a', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.682247+13:45', false, NULL, '{"a":2,"entity_id":"c6","gate":"hold","z":1}', '2027-01-01 00:33:50.682247+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fbb06f19c78db5c1ab', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c7","gate":"hold","z":1}', '2027-01-01 00:33:50.690159+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fbb06f19c78db5c1ab', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.694399+13:45', false, NULL, '{"a":2,"entity_id":"c7","gate":"hold","z":1}', '2027-01-01 00:33:50.694399+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fbde62d1e441be01a0', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c8","gate":"hold","z":1}', '2027-01-01 00:33:50.701922+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fbde62d1e441be01a0', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.706297+13:45', false, NULL, '{"a":2,"entity_id":"c8","gate":"hold","z":1}', '2027-01-01 00:33:50.706297+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc0de5483964dc8490', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c9","gate":"hold","z":1}', '2027-01-01 00:33:50.714085+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc0de5483964dc8490', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.718323+13:45', false, NULL, '{"a":2,"entity_id":"c9","gate":"hold","z":1}', '2027-01-01 00:33:50.718323+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc3d07cc917fe64d1e', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c10","gate":"hold","z":1}', '2027-01-01 00:33:50.726151+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc3d07cc917fe64d1e', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.730412+13:45', false, NULL, '{"a":2,"entity_id":"c10","gate":"hold","z":1}', '2027-01-01 00:33:50.730412+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc660c282e81a0e6c5', 1, 'keep', NULL, NULL, 'judge', 0.9, 'v1', NULL, false, NULL, '{"a":2,"entity_id":"c11","gate":"hold","z":1}', '2027-01-01 00:33:50.736652+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');
INSERT INTO public.ledger_pairs VALUES ('ruling-00e323eac3fc660c282e81a0e6c5', 2, 'keep', 'keep', NULL, 'judge', 0.9, 'v1', '2027-01-01 00:33:50.738834+13:45', false, NULL, '{"a":2,"entity_id":"c11","gate":"hold","z":1}', '2027-01-01 00:33:50.738834+13:45', 'ops', '{"z":0,"a":0,"entity_id":0,"gate":0}');


--
-- Data for Name: ledger_recommendation_heads; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_recommendation_heads VALUES ('r1', 1, 'decided');
INSERT INTO public.ledger_recommendation_heads VALUES ('r2', 1, 'decided');


--
-- Data for Name: ledger_recommendations; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_recommendations VALUES ('r1', 1, 's', 'c', NULL, NULL, NULL, 'observed', NULL, NULL, '2027-01-01 00:33:48.798532+13:45', 'ops', NULL);
INSERT INTO public.ledger_recommendations VALUES ('r2', 1, 's', 'c', NULL, 'model', 0.30000000000000004, 'observed', 'Zoë said "no",
then =1+1', '{"n":[1,2.5,null]}', '2027-01-01 00:33:48.798532+13:45', 'ops', NULL);


--
-- Data for Name: ledger_regraders; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_retractions; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_retractions VALUES ('decisions', 'd1', 1, 'late note', '2027-01-01 00:33:49.307313+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'p', 1, 'filled in', '2027-01-01 00:33:49.441342+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3f9ec4992eaa8bb52bc', 1, 'filled in', '2027-01-01 00:33:50.59103+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fa6711b076647f023c', 1, 'filled in', '2027-01-01 00:33:50.614674+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fab2b262a7b1f98f3f', 1, 'filled in', '2027-01-01 00:33:50.631566+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3faf46d44580dbf08c4', 1, 'filled in', '2027-01-01 00:33:50.646403+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fb23eb9bdc0ad159a3', 1, 'filled in', '2027-01-01 00:33:50.657732+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fb49f0d25b53fa37b8', 1, 'filled in', '2027-01-01 00:33:50.666478+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fb839629f3b134e06a', 1, 'filled in', '2027-01-01 00:33:50.682247+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fbb06f19c78db5c1ab', 1, 'filled in', '2027-01-01 00:33:50.694399+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fbde62d1e441be01a0', 1, 'filled in', '2027-01-01 00:33:50.706297+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fc0de5483964dc8490', 1, 'filled in', '2027-01-01 00:33:50.718323+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fc3d07cc917fe64d1e', 1, 'filled in', '2027-01-01 00:33:50.730412+13:45', 'ops');
INSERT INTO public.ledger_retractions VALUES ('pairs', 'ruling-00e323eac3fc660c282e81a0e6c5', 1, 'filled in', '2027-01-01 00:33:50.738834+13:45', 'ops');


--
-- Data for Name: ledger_review_leases; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_review_settings; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_review_settings VALUES ('sample', 'first', '["keep", "drop"]', true, NULL, NULL, '2027-01-01 00:33:50.870618+13:45', 'ops');


--
-- Data for Name: ledger_reviews; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3e7d87f9f985f6a024b', 'recommendation', 'r2', 1, 'dismiss', NULL, NULL, NULL, NULL, '2027-01-01 00:33:49.389695+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fa2d36f22305dc86eb', 'pair', 'ruling-00e323eac3f9ec4992eaa8bb52bc', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.59103+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fa89924875f741029d', 'pair', 'ruling-00e323eac3fa6711b076647f023c', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.614674+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3facb8e2db334f858f7', 'pair', 'ruling-00e323eac3fab2b262a7b1f98f3f', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.631566+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fb05836a4dae8c31cb', 'pair', 'ruling-00e323eac3faf46d44580dbf08c4', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.646403+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fb31c4afc2b9eccdbc', 'pair', 'ruling-00e323eac3fb23eb9bdc0ad159a3', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.657732+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fb53eef23125470a4f', 'pair', 'ruling-00e323eac3fb49f0d25b53fa37b8', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.666478+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fb91878f0bd6522558', 'pair', 'ruling-00e323eac3fb839629f3b134e06a', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.682247+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fbc0ffe7a66ac08a6f', 'pair', 'ruling-00e323eac3fbb06f19c78db5c1ab', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.694399+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fbef79fcdf8f7bcc61', 'pair', 'ruling-00e323eac3fbde62d1e441be01a0', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.706297+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fc1e73439681180c6e', 'pair', 'ruling-00e323eac3fc0de5483964dc8490', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.718323+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fc4dac620a4acf883f', 'pair', 'ruling-00e323eac3fc3d07cc917fe64d1e', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.730412+13:45', 'ops', false);
INSERT INTO public.ledger_reviews VALUES ('review-00e323eac3fc6e92b90f9106cb46', 'pair', 'ruling-00e323eac3fc660c282e81a0e6c5', 1, 'affirm', 'keep', NULL, NULL, 2, '2027-01-01 00:33:50.738834+13:45', 'ops', false);


--
-- Data for Name: ledger_runs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_runs VALUES ('default', 1, 'run', '2026-01-01 13:45:00+13:45', 'success', NULL, '["t"]', NULL, '2027-01-01 00:33:49.455148+13:45', 'ops');


--
-- Data for Name: ledger_sample_draws; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_sample_draws VALUES ('49a8dd1991c042929c7aa29a00c07d2d', 2, 0);
INSERT INTO public.ledger_sample_draws VALUES ('6c1def85c93841109f13e2970b22122d', 2, 1);
INSERT INTO public.ledger_sample_draws VALUES ('q', 1, 0);


--
-- Data for Name: ledger_sample_frames; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_sample_pool; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_sample_pool VALUES ('27062ef5b866455a99f97a04b20de3ef', 2);
INSERT INTO public.ledger_sample_pool VALUES ('3cfafc0ab9a243f6beaef1738cc95120', 2);
INSERT INTO public.ledger_sample_pool VALUES ('49a8dd1991c042929c7aa29a00c07d2d', 2);
INSERT INTO public.ledger_sample_pool VALUES ('6c1def85c93841109f13e2970b22122d', 2);
INSERT INTO public.ledger_sample_pool VALUES ('q', 1);


--
-- Data for Name: ledger_sample_redraws; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_samples; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_samples VALUES (1, 'first', 'synced', NULL, 0, 1, 1, '2027-01-01 00:33:50.86657+13:45', 'ops', NULL, NULL);
INSERT INTO public.ledger_samples VALUES (2, 'by-word', 'v3', NULL, 0, 2, 4, '2027-01-01 00:33:50.959706+13:45', 'ops', 'engine_judgment', '{"drop": [1, 2], "keep": [1, 2]}');


--
-- Data for Name: ledger_schema_version; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_schema_version VALUES ('0021');


--
-- Data for Name: ledger_series; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_series VALUES ('s', 'c', 3);


--
-- Data for Name: ledger_settings; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_settings VALUES (1, '{"common":{"bad_above":0.05,"result_days":9},"overrides":{}}', '2027-01-01 00:33:50.522946+13:45', 'ops');
INSERT INTO public.ledger_settings VALUES (2, '{"common":{"bad_above":0.05,"result_days":9},"overrides":{"faults":{"cost_per_unit":5.0,"currency":"EUR","measure":"events"}}}', '2027-01-01 00:33:50.878253+13:45', 'ops');


--
-- Data for Name: ledger_sign_ins; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_snapshots; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_snapshots VALUES ('d1', 1, 1, 'r1', 1, 's', 'c', 'adopted', 'observed', '2026-02-01 13:45:00+13:45', NULL, 1, '20d0616340ff93ce', 3, 3, 3, 1, 3, 1, 0, 0, 'holding', '', 'holding', NULL, '2027-01-01 00:33:48.874852+13:45');
INSERT INTO public.ledger_snapshots VALUES ('d1', 2, 2, 'r1', 1, 's', 'c', 'adopted', 'observed', '2026-02-01 13:45:00+13:45', NULL, 3, '4e9122d044da1f1e', 4, 4, 1, 0, 1, 0, 0, 2, 'refused', 'result_below_minimum,exposed_result_below_minimum', 'refused', 'holding', '2027-01-01 00:33:49.426464+13:45');
INSERT INTO public.ledger_snapshots VALUES ('review-00e323eac3e7d87f9f985f6a024b', 1, 1, 'r2', 1, 's', 'c', 'dismissed', 'observed', '2027-01-01 00:33:49.389695+13:45', NULL, 3, '4e9122d044da1f1e', 7, 5, 0, 0, 0, 0, 0, 0, 'refused', 'result_below_minimum,exposed_result_below_minimum', 'refused', NULL, '2027-01-01 00:33:49.426464+13:45');


--
-- Data for Name: ledger_synced_rows; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_synced_rows VALUES ('labels', 'pairs', '', '', 'q', 1, NULL);


--
-- Data for Name: ledger_syncs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_syncs VALUES ('labels', 'sqlite://', '{}', 1, '{"pairs.engine_judgment":0,"pairs.id":0,"pairs.source":0}', 0);


--
-- Data for Name: ledger_tokens; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_trial_assignments; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_trial_assignments VALUES ('bearings', 't1', false, '2026-01-01 13:45:00+13:45', '2027-01-01 00:33:50.531868+13:45', 'ops', NULL);
INSERT INTO public.ledger_trial_assignments VALUES ('bearings', 't2', false, '2026-01-01 13:45:00+13:45', '2027-01-01 00:33:50.537309+13:45', 'ops', NULL);
INSERT INTO public.ledger_trial_assignments VALUES ('bearings', 't3', true, '2026-01-01 13:45:00+13:45', '2027-01-01 00:33:50.539509+13:45', 'ops', NULL);
INSERT INTO public.ledger_trial_assignments VALUES ('planned', 't4', false, '2026-01-01 13:45:00+13:45', '2027-01-01 00:33:50.883744+13:45', 'ops', '{"site":"north"}');


--
-- Data for Name: ledger_trial_stops; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_trials; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_trials VALUES ('bearings', 'c', 0.5, 30, '3bfd57ca815e7101b7d786d4e75dacfd', '2027-01-01 00:33:50.52554+13:45', 'ops', NULL);
INSERT INTO public.ledger_trials VALUES ('planned', 'faults', 0.5, 7, '3acef7b682bbd0a225a6151fc6793939', '2027-01-01 00:33:50.879742+13:45', 'ops', 40);


--
-- Data for Name: ledger_troubles; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: ledger_waiting_pairs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.ledger_waiting_pairs VALUES ('27062ef5b866455a99f97a04b20de3ef', 1, 2);
INSERT INTO public.ledger_waiting_pairs VALUES ('3cfafc0ab9a243f6beaef1738cc95120', 1, 2);
INSERT INTO public.ledger_waiting_pairs VALUES ('49a8dd1991c042929c7aa29a00c07d2d', 1, 2);
INSERT INTO public.ledger_waiting_pairs VALUES ('6c1def85c93841109f13e2970b22122d', 1, 2);
INSERT INTO public.ledger_waiting_pairs VALUES ('q', 1, 2);
INSERT INTO public.ledger_waiting_pairs VALUES ('ruling-00e323eac3f90ec16bb05cfb66e7', 1, 0);


--
-- Data for Name: ledger_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Name: ledger_answer_heads ledger_answer_heads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_answer_heads
    ADD CONSTRAINT ledger_answer_heads_pkey PRIMARY KEY (check_key);


--
-- Name: ledger_answers ledger_answers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_answers
    ADD CONSTRAINT ledger_answers_pkey PRIMARY KEY (check_key, number);


--
-- Name: ledger_changes ledger_changes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_changes
    ADD CONSTRAINT ledger_changes_pkey PRIMARY KEY (slot);


--
-- Name: ledger_decisions ledger_decisions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_decisions
    ADD CONSTRAINT ledger_decisions_pkey PRIMARY KEY (id, revision);


--
-- Name: ledger_erasure_permits ledger_erasure_permits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_erasure_permits
    ADD CONSTRAINT ledger_erasure_permits_pkey PRIMARY KEY (id);


--
-- Name: ledger_erasures ledger_erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_erasures
    ADD CONSTRAINT ledger_erasures_pkey PRIMARY KEY (id);


--
-- Name: ledger_gate_alarms ledger_gate_alarms_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_alarms
    ADD CONSTRAINT ledger_gate_alarms_pkey PRIMARY KEY (policy, certificate);


--
-- Name: ledger_gate_attempts ledger_gate_attempts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_attempts
    ADD CONSTRAINT ledger_gate_attempts_pkey PRIMARY KEY (digest);


--
-- Name: ledger_gate_entities ledger_gate_entities_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_entities
    ADD CONSTRAINT ledger_gate_entities_pkey PRIMARY KEY (entity_id, policy);


--
-- Name: ledger_gate_policies ledger_gate_policies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_policies
    ADD CONSTRAINT ledger_gate_policies_pkey PRIMARY KEY (policy, version);


--
-- Name: ledger_gate_readings ledger_gate_readings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_readings
    ADD CONSTRAINT ledger_gate_readings_pkey PRIMARY KEY (policy, number);


--
-- Name: ledger_gate_rulings ledger_gate_rulings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_rulings
    ADD CONSTRAINT ledger_gate_rulings_pkey PRIMARY KEY (id);


--
-- Name: ledger_gate_settings ledger_gate_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_settings
    ADD CONSTRAINT ledger_gate_settings_pkey PRIMARY KEY (policy, version);


--
-- Name: ledger_gate_tallies ledger_gate_tallies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_tallies
    ADD CONSTRAINT ledger_gate_tallies_pkey PRIMARY KEY (policy, certificate, limit_number, counts_at, id);


--
-- Name: ledger_gate_tried_cases ledger_gate_tried_cases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_tried_cases
    ADD CONSTRAINT ledger_gate_tried_cases_pkey PRIMARY KEY (hash);


--
-- Name: ledger_gate_tried ledger_gate_tried_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_tried
    ADD CONSTRAINT ledger_gate_tried_pkey PRIMARY KEY (attempts, part);


--
-- Name: ledger_gate_verdicts ledger_gate_verdicts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_verdicts
    ADD CONSTRAINT ledger_gate_verdicts_pkey PRIMARY KEY (policy, certificate, limit_number, counts_at, id);


--
-- Name: ledger_gate_watched ledger_gate_watched_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_watched
    ADD CONSTRAINT ledger_gate_watched_pkey PRIMARY KEY (id);


--
-- Name: ledger_grade_settings ledger_grade_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_grade_settings
    ADD CONSTRAINT ledger_grade_settings_pkey PRIMARY KEY (id);


--
-- Name: ledger_heads ledger_heads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_heads
    ADD CONSTRAINT ledger_heads_pkey PRIMARY KEY (decision_id);


--
-- Name: ledger_last_count ledger_last_count_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_last_count
    ADD CONSTRAINT ledger_last_count_pkey PRIMARY KEY (id);


--
-- Name: ledger_observation_retractions ledger_observation_retractions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_observation_retractions
    ADD CONSTRAINT ledger_observation_retractions_pkey PRIMARY KEY (subject_id, check_key, id, revision);


--
-- Name: ledger_observations ledger_observations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_observations
    ADD CONSTRAINT ledger_observations_pkey PRIMARY KEY (subject_id, check_key, id, revision);


--
-- Name: ledger_outbox ledger_outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_outbox
    ADD CONSTRAINT ledger_outbox_pkey PRIMARY KEY (webhook, item_id, number);


--
-- Name: ledger_pairs ledger_pairs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_pairs
    ADD CONSTRAINT ledger_pairs_pkey PRIMARY KEY (id, revision);


--
-- Name: ledger_recommendation_heads ledger_recommendation_heads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_recommendation_heads
    ADD CONSTRAINT ledger_recommendation_heads_pkey PRIMARY KEY (id);


--
-- Name: ledger_recommendations ledger_recommendations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_recommendations
    ADD CONSTRAINT ledger_recommendations_pkey PRIMARY KEY (id, revision);


--
-- Name: ledger_regraders ledger_regraders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_regraders
    ADD CONSTRAINT ledger_regraders_pkey PRIMARY KEY (id);


--
-- Name: ledger_retractions ledger_retractions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_retractions
    ADD CONSTRAINT ledger_retractions_pkey PRIMARY KEY (kind, id, revision);


--
-- Name: ledger_review_leases ledger_review_leases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_review_leases
    ADD CONSTRAINT ledger_review_leases_pkey PRIMARY KEY (kind, item_id);


--
-- Name: ledger_review_settings ledger_review_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_review_settings
    ADD CONSTRAINT ledger_review_settings_pkey PRIMARY KEY (scope, name);


--
-- Name: ledger_reviews ledger_reviews_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_reviews
    ADD CONSTRAINT ledger_reviews_pkey PRIMARY KEY (id);


--
-- Name: ledger_runs ledger_runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_runs
    ADD CONSTRAINT ledger_runs_pkey PRIMARY KEY (journal, "position");


--
-- Name: ledger_sample_draws ledger_sample_draws_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_sample_draws
    ADD CONSTRAINT ledger_sample_draws_pkey PRIMARY KEY (pair_id);


--
-- Name: ledger_sample_frames ledger_sample_frames_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_sample_frames
    ADD CONSTRAINT ledger_sample_frames_pkey PRIMARY KEY (pair_id, sample);


--
-- Name: ledger_sample_pool ledger_sample_pool_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_sample_pool
    ADD CONSTRAINT ledger_sample_pool_pkey PRIMARY KEY (pair_id);


--
-- Name: ledger_sample_redraws ledger_sample_redraws_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_sample_redraws
    ADD CONSTRAINT ledger_sample_redraws_pkey PRIMARY KEY (pair_id);


--
-- Name: ledger_samples ledger_samples_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_samples
    ADD CONSTRAINT ledger_samples_pkey PRIMARY KEY (number);


--
-- Name: ledger_schema_version ledger_schema_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_schema_version
    ADD CONSTRAINT ledger_schema_version_pkc PRIMARY KEY (version_num);


--
-- Name: ledger_series ledger_series_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_series
    ADD CONSTRAINT ledger_series_pkey PRIMARY KEY (subject_id, check_key);


--
-- Name: ledger_settings ledger_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_settings
    ADD CONSTRAINT ledger_settings_pkey PRIMARY KEY (version);


--
-- Name: ledger_sign_ins ledger_sign_ins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_sign_ins
    ADD CONSTRAINT ledger_sign_ins_pkey PRIMARY KEY (digest);


--
-- Name: ledger_snapshots ledger_snapshots_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_snapshots
    ADD CONSTRAINT ledger_snapshots_pkey PRIMARY KEY (decision_id, number);


--
-- Name: ledger_synced_rows ledger_synced_rows_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_synced_rows
    ADD CONSTRAINT ledger_synced_rows_pkey PRIMARY KEY (sync, kind, subject_id, check_key, id);


--
-- Name: ledger_syncs ledger_syncs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_syncs
    ADD CONSTRAINT ledger_syncs_pkey PRIMARY KEY (name);


--
-- Name: ledger_tokens ledger_tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_tokens
    ADD CONSTRAINT ledger_tokens_pkey PRIMARY KEY (digest);


--
-- Name: ledger_trial_assignments ledger_trial_assignments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_trial_assignments
    ADD CONSTRAINT ledger_trial_assignments_pkey PRIMARY KEY (trial, subject_id);


--
-- Name: ledger_trial_stops ledger_trial_stops_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_trial_stops
    ADD CONSTRAINT ledger_trial_stops_pkey PRIMARY KEY (trial);


--
-- Name: ledger_trials ledger_trials_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_trials
    ADD CONSTRAINT ledger_trials_pkey PRIMARY KEY (name);


--
-- Name: ledger_troubles ledger_troubles_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_troubles
    ADD CONSTRAINT ledger_troubles_pkey PRIMARY KEY (type, name);


--
-- Name: ledger_waiting_pairs ledger_waiting_pairs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_waiting_pairs
    ADD CONSTRAINT ledger_waiting_pairs_pkey PRIMARY KEY (id, revision);


--
-- Name: ledger_webhooks ledger_webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_webhooks
    ADD CONSTRAINT ledger_webhooks_pkey PRIMARY KEY (name);


--
-- Name: ledger_decisions_by_recommendation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_decisions_by_recommendation ON public.ledger_decisions USING btree (recommendation_id, decided_at);


--
-- Name: ledger_decisions_by_recorded_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_decisions_by_recorded_at ON public.ledger_decisions USING btree (recorded_at);


--
-- Name: ledger_gate_rulings_audited; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_rulings_audited ON public.ledger_gate_rulings USING btree (id) WHERE audited;


--
-- Name: ledger_gate_rulings_by_entity; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_rulings_by_entity ON public.ledger_gate_rulings USING btree (entity_id, id);


--
-- Name: ledger_gate_rulings_by_key; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ledger_gate_rulings_by_key ON public.ledger_gate_rulings USING btree (idempotency_key);


--
-- Name: ledger_gate_rulings_by_outcome; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_rulings_by_outcome ON public.ledger_gate_rulings USING btree (outcome, id);


--
-- Name: ledger_gate_rulings_by_policy; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_rulings_by_policy ON public.ledger_gate_rulings USING btree (policy, id);


--
-- Name: ledger_gate_rulings_watched; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_rulings_watched ON public.ledger_gate_rulings USING btree (policy, certificate, id) WHERE (audited AND (outcome = 'act'::text));


--
-- Name: ledger_gate_verdicts_by_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_verdicts_by_id ON public.ledger_gate_verdicts USING btree (id);


--
-- Name: ledger_gate_watched_unread; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_watched_unread ON public.ledger_gate_watched USING btree (policy, noticed_at) WHERE (changes > 0);


--
-- Name: ledger_gate_watched_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_gate_watched_waiting ON public.ledger_gate_watched USING btree (policy, certificate, acted, ruled_at) WHERE waits;


--
-- Name: ledger_heads_by_series; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_heads_by_series ON public.ledger_heads USING btree (subject_id, check_key);


--
-- Name: ledger_heads_by_verdict; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_heads_by_verdict ON public.ledger_heads USING btree (verdict, decision_id);


--
-- Name: ledger_observations_by_instant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_observations_by_instant ON public.ledger_observations USING btree (subject_id, check_key, observed_at, version, state, exposed, value);


--
-- Name: ledger_outbox_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_outbox_due ON public.ledger_outbox USING btree (webhook, due_at, item_id, number);


--
-- Name: ledger_pairs_by_engine_judgment; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_pairs_by_engine_judgment ON public.ledger_pairs USING btree ("group", engine_judgment) WHERE (length(engine_judgment) <= 100);


--
-- Name: ledger_pairs_by_human_judgment; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_pairs_by_human_judgment ON public.ledger_pairs USING btree ("group", human_judgment) WHERE ((engine_judgment <> human_judgment) AND (length(human_judgment) <= 100));


--
-- Name: ledger_pairs_by_later_outcome; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_pairs_by_later_outcome ON public.ledger_pairs USING btree ("group", later_outcome) WHERE ((engine_judgment <> later_outcome) AND (length(later_outcome) <= 100));


--
-- Name: ledger_pairs_by_recorded_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_pairs_by_recorded_at ON public.ledger_pairs USING btree (recorded_at);


--
-- Name: ledger_pairs_divergent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_pairs_divergent ON public.ledger_pairs USING btree ("group", id) WHERE (engine_judgment <> human_judgment);


--
-- Name: ledger_recommendation_heads_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_recommendation_heads_open ON public.ledger_recommendation_heads USING btree (id) WHERE (state = 'open'::text);


--
-- Name: ledger_recommendations_by_recorded_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_recommendations_by_recorded_at ON public.ledger_recommendations USING btree (recorded_at);


--
-- Name: ledger_recommendations_by_subject; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_recommendations_by_subject ON public.ledger_recommendations USING btree (subject_id);


--
-- Name: ledger_recommendations_search; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_recommendations_search ON public.ledger_recommendations USING gin ((((((((((id || ' '::text) || subject_id) || ' '::text) || COALESCE(check_key, ''::text)) || ' '::text) || COALESCE(source, ''::text)) || ' '::text) || COALESCE(text, ''::text))) public.gin_trgm_ops);


--
-- Name: ledger_retractions_by_recorded_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_retractions_by_recorded_at ON public.ledger_retractions USING btree (recorded_at);


--
-- Name: ledger_reviews_by_item; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ledger_reviews_by_item ON public.ledger_reviews USING btree (kind, item_id, revision);


--
-- Name: ledger_reviews_by_reviewer; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_reviews_by_reviewer ON public.ledger_reviews USING btree (recorded_by, id);


--
-- Name: ledger_sample_draws_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_sample_draws_in_order ON public.ledger_sample_draws USING btree (sample, "position");


--
-- Name: ledger_samples_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ledger_samples_by_name ON public.ledger_samples USING btree (name);


--
-- Name: ledger_snapshots_by_recorded_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_snapshots_by_recorded_at ON public.ledger_snapshots USING btree (recorded_at);


--
-- Name: ledger_snapshots_verdict_changes; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_snapshots_verdict_changes ON public.ledger_snapshots USING btree (recorded_at) WHERE (verdict <> previous_verdict);


--
-- Name: ledger_trial_assignments_by_subject; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_trial_assignments_by_subject ON public.ledger_trial_assignments USING btree (subject_id);


--
-- Name: ledger_waiting_pairs_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ledger_waiting_pairs_in_order ON public.ledger_waiting_pairs USING btree (lane, id);


--
-- Name: ledger_answers ledger_answers_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_answers_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_answers FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_decisions ledger_decisions_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_decisions_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_decisions FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_decisions ledger_decisions_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_decisions_mark AFTER INSERT ON public.ledger_decisions REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_erasures ledger_erasures_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_erasures_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_erasures FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_erasures ledger_erasures_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_erasures_mark AFTER INSERT ON public.ledger_erasures REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_gate_alarms ledger_gate_alarms_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_alarms_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_gate_alarms FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_gate_alarms ledger_gate_alarms_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_alarms_mark AFTER INSERT ON public.ledger_gate_alarms FOR EACH ROW EXECUTE FUNCTION public.ledger_mark_rules();


--
-- Name: ledger_gate_attempts ledger_gate_attempts_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_attempts_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_gate_attempts FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_gate_policies ledger_gate_policies_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_policies_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_gate_policies FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_gate_policies ledger_gate_policies_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_policies_mark AFTER INSERT ON public.ledger_gate_policies FOR EACH ROW EXECUTE FUNCTION public.ledger_mark_rules();


--
-- Name: ledger_gate_rulings ledger_gate_rulings_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_rulings_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_gate_rulings FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_gate_rulings ledger_gate_rulings_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_rulings_mark AFTER INSERT ON public.ledger_gate_rulings REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_gate_settings ledger_gate_settings_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_settings_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_gate_settings FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_gate_settings ledger_gate_settings_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_gate_settings_mark AFTER INSERT ON public.ledger_gate_settings FOR EACH ROW EXECUTE FUNCTION public.ledger_mark_rules();


--
-- Name: ledger_grade_settings ledger_grade_settings_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_grade_settings_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_grade_settings FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_observation_retractions ledger_observation_retractions_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_observation_retractions_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_observation_retractions FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_observations ledger_observations_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_observations_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_observations FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_pairs ledger_pairs_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_pairs_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_pairs FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_pairs ledger_pairs_enqueue; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_pairs_enqueue AFTER INSERT ON public.ledger_pairs FOR EACH ROW WHEN (((COALESCE(new.human_judgment, ''::text) = ''::text) AND (new.resolution IS NULL) AND (NOT new.auto_accepted))) EXECUTE FUNCTION public.ledger_pairs_enqueue();


--
-- Name: ledger_pairs ledger_pairs_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_pairs_mark AFTER INSERT ON public.ledger_pairs REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_pairs ledger_pairs_notice; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_pairs_notice AFTER INSERT ON public.ledger_pairs FOR EACH ROW WHEN ((substr(new.id, 1, 7) = 'ruling-'::text)) EXECUTE FUNCTION public.ledger_gate_notice();


--
-- Name: ledger_recommendations ledger_recommendations_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_recommendations_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_recommendations FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_recommendations ledger_recommendations_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_recommendations_mark AFTER INSERT ON public.ledger_recommendations REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_retractions ledger_retractions_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_retractions_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_retractions FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_retractions ledger_retractions_dequeue; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_retractions_dequeue AFTER INSERT ON public.ledger_retractions FOR EACH ROW WHEN ((new.kind = 'pairs'::text)) EXECUTE FUNCTION public.ledger_retractions_dequeue();


--
-- Name: ledger_retractions ledger_retractions_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_retractions_mark AFTER INSERT ON public.ledger_retractions REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_retractions ledger_retractions_notice; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_retractions_notice AFTER INSERT ON public.ledger_retractions FOR EACH ROW WHEN ((substr(new.id, 1, 7) = 'ruling-'::text)) EXECUTE FUNCTION public.ledger_gate_notice();


--
-- Name: ledger_reviews ledger_reviews_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_reviews_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_reviews FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_reviews ledger_reviews_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_reviews_mark AFTER INSERT ON public.ledger_reviews REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_runs ledger_runs_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_runs_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_runs FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_sample_draws ledger_sample_draws_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_sample_draws_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_sample_draws FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_sample_frames ledger_sample_frames_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_sample_frames_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_sample_frames FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_sample_pool ledger_sample_pool_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_sample_pool_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_sample_pool FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_sample_redraws ledger_sample_redraws_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_sample_redraws_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_sample_redraws FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_samples ledger_samples_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_samples_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_samples FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_settings ledger_settings_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_settings_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_settings FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_snapshots ledger_snapshots_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_snapshots_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_snapshots FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_snapshots ledger_snapshots_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_snapshots_mark AFTER INSERT ON public.ledger_snapshots REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_mark_write();


--
-- Name: ledger_tokens ledger_tokens_mark; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_tokens_mark AFTER INSERT ON public.ledger_tokens FOR EACH ROW EXECUTE FUNCTION public.ledger_mark_rules();


--
-- Name: ledger_trial_assignments ledger_trial_assignments_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_trial_assignments_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_trial_assignments FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_trial_stops ledger_trial_stops_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_trial_stops_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_trial_stops FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_trials ledger_trials_append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER ledger_trials_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_trials FOR EACH STATEMENT EXECUTE FUNCTION public.ledger_refuse_change();


--
-- Name: ledger_decisions ledger_decisions_recommendation_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_decisions
    ADD CONSTRAINT ledger_decisions_recommendation_id_fkey FOREIGN KEY (recommendation_id, recommendation_revision) REFERENCES public.ledger_recommendations(id, revision);


--
-- Name: ledger_gate_alarms ledger_gate_alarms_policy_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_gate_alarms
    ADD CONSTRAINT ledger_gate_alarms_policy_fkey FOREIGN KEY (policy, certificate) REFERENCES public.ledger_gate_settings(policy, version);


--
-- Name: ledger_observation_retractions ledger_observation_retractions_subject_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_observation_retractions
    ADD CONSTRAINT ledger_observation_retractions_subject_id_fkey FOREIGN KEY (subject_id, check_key, id, revision) REFERENCES public.ledger_observations(subject_id, check_key, id, revision);


--
-- Name: ledger_snapshots ledger_snapshots_decision_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_snapshots
    ADD CONSTRAINT ledger_snapshots_decision_id_fkey FOREIGN KEY (decision_id, decision_revision) REFERENCES public.ledger_decisions(id, revision);


--
-- Name: ledger_trial_assignments ledger_trial_assignments_trial_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_trial_assignments
    ADD CONSTRAINT ledger_trial_assignments_trial_fkey FOREIGN KEY (trial) REFERENCES public.ledger_trials(name);


--
-- Name: ledger_trial_stops ledger_trial_stops_trial_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger_trial_stops
    ADD CONSTRAINT ledger_trial_stops_trial_fkey FOREIGN KEY (trial) REFERENCES public.ledger_trials(name);


--
-- Name: FUNCTION ledger_mark_rules(); Type: ACL; Schema: public; Owner: -
--

REVOKE ALL ON FUNCTION public.ledger_mark_rules() FROM PUBLIC;


--
-- Name: FUNCTION ledger_mark_write(); Type: ACL; Schema: public; Owner: -
--

REVOKE ALL ON FUNCTION public.ledger_mark_write() FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


