CREATE FUNCTION public.drop_report_block() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN DELETE FROM report_blocks WHERE number = old.seq / 4096; RETURN NULL; END $$;
CREATE FUNCTION public.refuse_to_rewrite() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'the trail of decisions is append-only'; END $$;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.alert_channels (
    name text NOT NULL,
    holder text,
    busy_until timestamp with time zone NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    error text,
    gone text
);
CREATE TABLE public.alert_mutes (
    subject bytea NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE public.posts (
    seq bigint NOT NULL,
    key bytea NOT NULL,
    version bigint NOT NULL,
    source text NOT NULL,
    kind text NOT NULL,
    day date NOT NULL,
    received_at timestamp with time zone NOT NULL,
    text_hash bytea NOT NULL,
    id text,
    text text,
    author_hash bytea,
    url text,
    lang text,
    posted_at timestamp with time zone,
    edited_at timestamp with time zone,
    drug text,
    condition text,
    rating double precision,
    adr boolean NOT NULL,
    score double precision NOT NULL,
    serious boolean NOT NULL,
    unlisted boolean NOT NULL,
    marks text NOT NULL,
    sentiment text,
    model text NOT NULL,
    meddra json,
    status text DEFAULT 'open'::text NOT NULL,
    quiet boolean DEFAULT false NOT NULL,
    author_seal bytea
);
CREATE VIEW public.dashboard_backlog AS
 SELECT count(*) AS posts,
    count(*) FILTER (WHERE posts.serious) AS serious,
    min(posts.received_at) AS oldest
   FROM public.posts
  WHERE ((posts.status = 'open'::text) AND (posts.text IS NOT NULL));
CREATE TABLE public.drugs (
    post bigint NOT NULL,
    "position" integer NOT NULL,
    name text NOT NULL,
    start integer,
    "end" integer
);
CREATE VIEW public.dashboard_drugs AS
 SELECT p.day,
    d.name AS drug,
    count(DISTINCT p.seq) AS posts,
    count(DISTINCT p.seq) FILTER (WHERE p.serious) AS serious
   FROM (public.posts p
     JOIN public.drugs d ON ((d.post = p.seq)))
  WHERE (p.adr AND (p.status <> 'rejected'::text))
  GROUP BY p.day, d.name;
CREATE VIEW public.dashboard_findings AS
 SELECT p.day,
    p.source,
    p.status,
    count(DISTINCT p.seq) AS posts,
    count(DISTINCT p.seq) FILTER (WHERE p.serious) AS serious
   FROM public.posts p
  WHERE p.adr
  GROUP BY p.day, p.source, p.status;
CREATE TABLE public.reactions (
    post bigint NOT NULL,
    "position" integer NOT NULL,
    term text,
    start integer,
    "end" integer,
    drug text,
    listed boolean
);
CREATE VIEW public.dashboard_pairs AS
 SELECT p.day,
    d.name AS drug,
    r.term AS reaction,
    count(DISTINCT p.seq) AS posts,
    count(DISTINCT p.seq) FILTER (WHERE p.serious) AS serious
   FROM ((public.posts p
     JOIN public.drugs d ON ((d.post = p.seq)))
     JOIN public.reactions r ON (((r.post = p.seq) AND (r.term IS NOT NULL))))
  WHERE (p.adr AND (p.status <> 'rejected'::text))
  GROUP BY p.day, d.name, r.term;
CREATE VIEW public.dashboard_reactions AS
 SELECT p.day,
    r.term AS reaction,
    count(DISTINCT p.seq) AS posts,
    count(DISTINCT p.seq) FILTER (WHERE p.serious) AS serious
   FROM (public.posts p
     JOIN public.reactions r ON (((r.post = p.seq) AND (r.term IS NOT NULL))))
  WHERE (p.adr AND (p.status <> 'rejected'::text))
  GROUP BY p.day, r.term;
CREATE TABLE public.dead_letters (
    seq bigint NOT NULL,
    key bytea NOT NULL,
    raw bytea NOT NULL,
    reason text NOT NULL,
    origin text NOT NULL,
    post_key bytea,
    author_hash bytea,
    received_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    source text DEFAULT 'default'::text NOT NULL
);
CREATE SEQUENCE public.dead_letters_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dead_letters_seq_seq OWNED BY public.dead_letters.seq;
CREATE TABLE public.decision_notes (
    decision bigint NOT NULL,
    key bytea NOT NULL,
    comment text NOT NULL,
    before json,
    after json
);
CREATE TABLE public.decisions (
    seq bigint NOT NULL,
    key bytea NOT NULL,
    text_hash bytea NOT NULL,
    status text NOT NULL,
    reviewer text NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    model text NOT NULL
);
CREATE SEQUENCE public.decisions_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.decisions_seq_seq OWNED BY public.decisions.seq;
CREATE TABLE public.outbox (
    seq bigint NOT NULL,
    id text NOT NULL,
    channel text NOT NULL,
    rule text NOT NULL,
    type text NOT NULL,
    post_key bytea,
    pair json,
    created_at timestamp with time zone NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_seq_seq OWNED BY public.outbox.seq;
CREATE SEQUENCE public.posts_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.posts_seq_seq OWNED BY public.posts.seq;
CREATE TABLE public.report_blocks (
    number bigint NOT NULL,
    ticket text NOT NULL,
    data bytea
);
ALTER TABLE ONLY public.report_blocks ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE public.state (
    name text NOT NULL,
    value json NOT NULL
);
CREATE TABLE public.tombstones (
    key bytea NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.dead_letters ALTER COLUMN seq SET DEFAULT nextval('public.dead_letters_seq_seq'::regclass);
ALTER TABLE ONLY public.decisions ALTER COLUMN seq SET DEFAULT nextval('public.decisions_seq_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN seq SET DEFAULT nextval('public.outbox_seq_seq'::regclass);
ALTER TABLE ONLY public.posts ALTER COLUMN seq SET DEFAULT nextval('public.posts_seq_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0006');
INSERT INTO public.decision_notes VALUES (1, '\x52e54897b1e4141dcc41fe264625510e', 'confirmed confirmed', NULL, NULL);
INSERT INTO public.decision_notes VALUES (2, '\x7842821a070f35d3d1d45aa18f00f816', 'rejected rejected', NULL, NULL);
INSERT INTO public.decision_notes VALUES (3, '\x96eff98c1995dc02b8b79a6e087265d0', 'recoded recoded', '[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]', '[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO public.decision_notes VALUES (4, '\x96eff98c1995dc02b8b79a6e087265d0', 'recoded recoded', '[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]', '[{"term": "vomiting", "drug": "sertraline", "listed": null}, {"term": null, "drug": "sertraline", "listed": null}, {"term": "rash", "drug": "aspirin", "listed": null}]');
INSERT INTO public.decision_notes VALUES (5, '\x71172fd2c76539918267a2ab8b4ff05c', 'recoded reopened', '[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]', '[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO public.decision_notes VALUES (6, '\x71172fd2c76539918267a2ab8b4ff05c', 'open reopened', '[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]', '[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO public.decision_notes VALUES (8, '\xc6ffb7d1f33ab543e4c25f90315a9b5d', 'recoded exposure', '[]', '[{"term": "tremor", "drug": "sertraline", "listed": null}]');
INSERT INTO public.decisions VALUES (1, '\x52e54897b1e4141dcc41fe264625510e', '\x1b2e55f03c82893227f94c6861912143', 'confirmed', 'kim', '2027-01-07 09:35:34.489325+09', 'm');
INSERT INTO public.decisions VALUES (2, '\x7842821a070f35d3d1d45aa18f00f816', '\x10c37be3844cdd91686cd9480c09f36d', 'rejected', 'kim', '2027-01-07 09:35:34.573441+09', 'm');
INSERT INTO public.decisions VALUES (3, '\x96eff98c1995dc02b8b79a6e087265d0', '\xecf77ae6fc9045697e0abccbf9c64127', 'recoded', 'kim', '2027-01-07 09:35:34.765867+09', 'm');
INSERT INTO public.decisions VALUES (4, '\x96eff98c1995dc02b8b79a6e087265d0', '\xecf77ae6fc9045697e0abccbf9c64127', 'recoded', 'kim', '2027-01-07 09:35:34.868861+09', 'm');
INSERT INTO public.decisions VALUES (5, '\x71172fd2c76539918267a2ab8b4ff05c', '\x06f07f793aaa124847f002bc0793fb59', 'recoded', 'kim', '2027-01-07 09:35:35.0295+09', 'm');
INSERT INTO public.decisions VALUES (6, '\x71172fd2c76539918267a2ab8b4ff05c', '\x06f07f793aaa124847f002bc0793fb59', 'open', 'kim', '2027-01-07 09:35:35.165476+09', 'm');
INSERT INTO public.decisions VALUES (7, '\xe97b81f3a8189b649251b2be9de6672a', '\x08a9b0c1184ed61116b5523a84f50af5', 'recoded', 'kim', '2027-01-07 09:35:35.278515+09', 'm');
INSERT INTO public.decisions VALUES (8, '\xc6ffb7d1f33ab543e4c25f90315a9b5d', '\x78455a5880c09e508ecea8e160b61bfb', 'recoded', 'kim', '2027-01-07 09:35:35.345312+09', 'm');
INSERT INTO public.drugs VALUES (1, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (1, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (2, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (2, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (3, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (3, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (4, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (4, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (6, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (6, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (7, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (7, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (8, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (8, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (9, 0, 'sertraline', NULL, NULL);
INSERT INTO public.drugs VALUES (9, 1, 'aspirin', NULL, NULL);
INSERT INTO public.drugs VALUES (10, 0, 'sertraline', 0, 10);
INSERT INTO public.drugs VALUES (10, 1, 'aspirin', 12, 19);
INSERT INTO public.drugs VALUES (11, 0, 'oxycodone', 0, 10);
INSERT INTO public.drugs VALUES (11, 1, 'acetaminophen', 0, 10);
INSERT INTO public.posts VALUES (8, '\x2a2a69523de5363298f0986ad7a19b41', 0, 'default', 'tweet', '2027-01-07', '2027-01-07 09:35:34.254756+09', '\x6fb03ee23796129c14172b6eed89e509', 'undated', 'sertraline, aspirin: nausea and headache (undated)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 0.9, true, false, '', NULL, 'm', NULL, 'open', false, NULL);
INSERT INTO public.posts VALUES (9, '\x517e24da769e9ed23373c877caf4ec96', 0, 'x', 'tweet', '2026-03-01', '2027-01-07 09:00:00+09', '\xb67747b75832ca3bb52172019e5070a1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'open', true, NULL);
INSERT INTO public.posts VALUES (11, '\x16c7bbcd0ee7c2245992de1bd79638c5', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x3b5e1615c444a24501999c9573345b1b', 'combination', 'sertraline, aspirin: nausea and headache (combination)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'open', true, NULL);
INSERT INTO public.posts VALUES (1, '\x52e54897b1e4141dcc41fe264625510e', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x1b2e55f03c82893227f94c6861912143', 'confirmed', 'sertraline, aspirin: nausea and headache (confirmed)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'confirmed', true, NULL);
INSERT INTO public.posts VALUES (2, '\x7842821a070f35d3d1d45aa18f00f816', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x10c37be3844cdd91686cd9480c09f36d', 'rejected', 'sertraline, aspirin: nausea and headache (rejected)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'rejected', true, NULL);
INSERT INTO public.posts VALUES (3, '\x96eff98c1995dc02b8b79a6e087265d0', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\xecf77ae6fc9045697e0abccbf9c64127', 'recoded', 'sertraline, aspirin: nausea and headache (recoded)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'recoded', true, NULL);
INSERT INTO public.posts VALUES (6, '\x3a7b91ed0be5549be986bc0c4aa643e8', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\xecf77ae6fc9045697e0abccbf9c64127', 'copy', 'sertraline, aspirin: nausea and headache (recoded)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'recoded', true, NULL);
INSERT INTO public.posts VALUES (4, '\x71172fd2c76539918267a2ab8b4ff05c', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x06f07f793aaa124847f002bc0793fb59', 'reopened', 'sertraline, aspirin: nausea and headache (reopened)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'open', true, NULL);
INSERT INTO public.posts VALUES (7, '\x2fa805a70e4fa776cdb9c10015849a89', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x08a9b0c1184ed61116b5523a84f50af5', 'orphan', 'sertraline, aspirin: nausea and headache (erased)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, true, 0.9, false, false, '', NULL, 'm', NULL, 'recoded', true, NULL);
INSERT INTO public.posts VALUES (10, '\xc6ffb7d1f33ab543e4c25f90315a9b5d', 0, 'default', 'tweet', '2026-03-01', '2027-01-07 09:35:34.254756+09', '\x78455a5880c09e508ecea8e160b61bfb', 'exposure', 'sertraline, aspirin: nausea and headache (exposure)', NULL, NULL, NULL, '2026-03-01 21:00:00+09', NULL, NULL, NULL, NULL, false, 0.9, false, false, '', NULL, 'm', NULL, 'recoded', true, NULL);
INSERT INTO public.reactions VALUES (1, 0, 'nausea', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (1, 1, 'headache', 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (2, 0, 'nausea', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (2, 1, 'headache', 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (8, 0, 'nausea', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (8, 1, 'headache', 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (9, 0, 'nausea', NULL, NULL, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (9, 1, 'headache', NULL, NULL, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (11, 0, 'nausea', 21, 27, 'oxycodone', NULL);
INSERT INTO public.reactions VALUES (11, 1, 'headache', 32, 40, 'oxycodone', NULL);
INSERT INTO public.reactions VALUES (3, 0, 'vomiting', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (3, 1, NULL, 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (3, 2, 'rash', NULL, NULL, 'aspirin', NULL);
INSERT INTO public.reactions VALUES (6, 0, 'vomiting', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (6, 1, NULL, 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (6, 2, 'rash', NULL, NULL, 'aspirin', NULL);
INSERT INTO public.reactions VALUES (4, 0, 'nausea', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (4, 1, 'headache', 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (7, 0, 'tremor', 21, 27, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (7, 1, 'headache', 32, 40, 'sertraline', NULL);
INSERT INTO public.reactions VALUES (10, 0, 'tremor', NULL, NULL, 'sertraline', NULL);
INSERT INTO public.state VALUES ('hash_key', '{"secret": null, "check": "90c8c2616383e7ee1aff2f2322bb6cb4"}');
INSERT INTO public.tombstones VALUES ('\xe97b81f3a8189b649251b2be9de6672a', 9223372036854775807, '2027-01-07 09:35:35.359856+09');
SELECT pg_catalog.setval('public.dead_letters_seq_seq', 1, false);
SELECT pg_catalog.setval('public.decisions_seq_seq', 8, true);
SELECT pg_catalog.setval('public.outbox_seq_seq', 1, false);
SELECT pg_catalog.setval('public.posts_seq_seq', 11, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.alert_channels
    ADD CONSTRAINT alert_channels_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.alert_mutes
    ADD CONSTRAINT alert_mutes_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY public.decision_notes
    ADD CONSTRAINT decision_notes_pkey PRIMARY KEY (decision);
ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT pk_dead_letters PRIMARY KEY (seq);
ALTER TABLE ONLY public.drugs
    ADD CONSTRAINT pk_drugs PRIMARY KEY (post, "position");
ALTER TABLE ONLY public.posts
    ADD CONSTRAINT pk_posts PRIMARY KEY (seq);
ALTER TABLE ONLY public.reactions
    ADD CONSTRAINT pk_reactions PRIMARY KEY (post, "position");
ALTER TABLE ONLY public.state
    ADD CONSTRAINT pk_state PRIMARY KEY (name);
ALTER TABLE ONLY public.tombstones
    ADD CONSTRAINT pk_tombstones PRIMARY KEY (key);
ALTER TABLE ONLY public.report_blocks
    ADD CONSTRAINT report_blocks_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT uq_dead_letters_key UNIQUE (key);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT uq_outbox_id_channel UNIQUE (id, channel);
ALTER TABLE ONLY public.posts
    ADD CONSTRAINT uq_posts_key UNIQUE (key);
CREATE INDEX ix_alert_mutes_until ON public.alert_mutes USING btree (until);
CREATE INDEX ix_dead_letters_author_hash ON public.dead_letters USING btree (author_hash);
CREATE INDEX ix_dead_letters_expires_at ON public.dead_letters USING btree (expires_at);
CREATE INDEX ix_dead_letters_post_key ON public.dead_letters USING btree (post_key);
CREATE INDEX ix_decision_notes_key ON public.decision_notes USING btree (key);
CREATE INDEX ix_decisions_key ON public.decisions USING btree (key);
CREATE INDEX ix_decisions_text_hash ON public.decisions USING btree (text_hash);
CREATE INDEX ix_drugs_name_post ON public.drugs USING btree (name, post);
CREATE INDEX ix_outbox_channel_state_due_at_seq ON public.outbox USING btree (channel, state, due_at, seq);
CREATE INDEX ix_outbox_created_at ON public.outbox USING btree (created_at);
CREATE INDEX ix_posts_author_hash ON public.posts USING btree (author_hash);
CREATE INDEX ix_posts_day ON public.posts USING btree (day);
CREATE INDEX ix_posts_decided ON public.posts USING btree (text_hash) WHERE (status <> 'open'::text);
CREATE INDEX ix_posts_marked ON public.posts USING btree (status, serious, unlisted, score, seq) WHERE (marks <> ''::text);
CREATE INDEX ix_posts_queue ON public.posts USING btree (status, serious, unlisted, score, seq, source, day) WHERE (text IS NOT NULL);
CREATE INDEX ix_posts_sealed ON public.posts USING btree (author_seal, key) WHERE (author_seal IS NOT NULL);
CREATE INDEX ix_posts_text_hash ON public.posts USING btree (text_hash);
CREATE INDEX ix_reactions_drug_term_post ON public.reactions USING btree (drug, term, post);
CREATE INDEX ix_reactions_term_post ON public.reactions USING btree (term, post);
CREATE INDEX ix_tombstones_created_at ON public.tombstones USING btree (created_at);
CREATE TRIGGER drop_block_on_delete AFTER DELETE ON public.posts FOR EACH ROW EXECUTE FUNCTION public.drop_report_block();
CREATE TRIGGER drop_block_on_update AFTER UPDATE ON public.posts FOR EACH ROW EXECUTE FUNCTION public.drop_report_block();
CREATE TRIGGER no_delete_decisions BEFORE DELETE ON public.decisions FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_to_rewrite();
CREATE TRIGGER no_update_decision_notes BEFORE UPDATE ON public.decision_notes FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_to_rewrite();
CREATE TRIGGER no_update_decisions BEFORE UPDATE ON public.decisions FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_to_rewrite();
ALTER TABLE ONLY public.decision_notes
    ADD CONSTRAINT fk_decision_notes_decision FOREIGN KEY (decision) REFERENCES public.decisions(seq);
ALTER TABLE ONLY public.decision_notes
    ADD CONSTRAINT fk_decision_notes_key FOREIGN KEY (key) REFERENCES public.posts(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.drugs
    ADD CONSTRAINT fk_drugs_post FOREIGN KEY (post) REFERENCES public.posts(seq) ON DELETE CASCADE;
ALTER TABLE ONLY public.reactions
    ADD CONSTRAINT fk_reactions_post FOREIGN KEY (post) REFERENCES public.posts(seq) ON DELETE CASCADE;
