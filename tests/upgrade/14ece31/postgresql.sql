-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


CREATE TABLE public.attempts (
    run integer NOT NULL,
    number integer NOT NULL,
    host text NOT NULL,
    started_at timestamp without time zone NOT NULL,
    finished_at timestamp without time zone,
    error json,
    wait double precision,
    log text NOT NULL,
    rejected text,
    usage json
);


CREATE TABLE public.cards (
    token text NOT NULL,
    chat bigint NOT NULL,
    message bigint,
    decision integer,
    actions json NOT NULL,
    used boolean NOT NULL,
    expires_at timestamp without time zone
);


CREATE TABLE public.channels (
    key text NOT NULL,
    seen integer NOT NULL,
    failures integer NOT NULL,
    retry_at timestamp without time zone,
    stated boolean NOT NULL,
    error text
);


CREATE TABLE public.decisions (
    id integer NOT NULL,
    job text NOT NULL,
    run integer NOT NULL,
    kind text NOT NULL,
    why text NOT NULL,
    version integer,
    created_at timestamp without time zone NOT NULL,
    expires_at timestamp without time zone,
    outcome text,
    decided_by text,
    decided_at timestamp without time zone
);


CREATE SEQUENCE public.decisions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.decisions_id_seq OWNED BY public.decisions.id;


CREATE TABLE public.deliveries (
    notice integer NOT NULL,
    channel text NOT NULL,
    tries integer NOT NULL,
    sent boolean NOT NULL,
    parts json
);


CREATE TABLE public.destinations (
    job text NOT NULL,
    output text NOT NULL,
    version integer NOT NULL,
    slot timestamp without time zone NOT NULL,
    sha256 text NOT NULL,
    signature text,
    since timestamp without time zone NOT NULL
);


CREATE TABLE public.history (
    id integer NOT NULL,
    job text NOT NULL,
    version integer NOT NULL,
    event text NOT NULL,
    slot timestamp without time zone NOT NULL,
    output text NOT NULL,
    back_to integer
);


CREATE SEQUENCE public.history_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.history_id_seq OWNED BY public.history.id;


CREATE TABLE public.jobs (
    name text NOT NULL,
    schedule text,
    cursor timestamp without time zone,
    paused boolean NOT NULL
);


CREATE TABLE public.members (
    key text NOT NULL,
    worker bigint NOT NULL,
    facts json NOT NULL,
    steady_since double precision NOT NULL,
    steady_until double precision NOT NULL
);


CREATE TABLE public.memos (
    job text NOT NULL,
    topic text NOT NULL,
    key text NOT NULL,
    value json NOT NULL,
    written_at timestamp without time zone NOT NULL
);


CREATE TABLE public.notices (
    id integer NOT NULL,
    audience text NOT NULL,
    kind text NOT NULL,
    job text,
    run integer,
    decision integer,
    text text NOT NULL,
    created_at timestamp without time zone NOT NULL
);


CREATE SEQUENCE public.notices_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.notices_id_seq OWNED BY public.notices.id;


CREATE TABLE public.runs (
    id integer NOT NULL,
    job text NOT NULL,
    slot timestamp without time zone NOT NULL,
    date date NOT NULL,
    trigger text NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    failures integer NOT NULL,
    created_at timestamp without time zone NOT NULL,
    started_at timestamp without time zone,
    finished_at timestamp without time zone,
    not_before timestamp without time zone,
    output text,
    version integer,
    published boolean NOT NULL,
    error json,
    note text,
    options json NOT NULL,
    owner text,
    claim text,
    lock text,
    dirty boolean NOT NULL,
    seen integer,
    cancel boolean NOT NULL
);


CREATE SEQUENCE public.runs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;


CREATE TABLE public.troubles (
    job text NOT NULL,
    kind text NOT NULL,
    times integer NOT NULL,
    folded integer NOT NULL,
    since timestamp without time zone NOT NULL,
    slot timestamp without time zone NOT NULL,
    told json NOT NULL
);


CREATE TABLE public.versions (
    id integer NOT NULL,
    job text NOT NULL,
    name text NOT NULL,
    sha256 text NOT NULL,
    size bigint NOT NULL,
    records bigint,
    origin text NOT NULL,
    valid boolean NOT NULL,
    slot timestamp without time zone NOT NULL,
    output text,
    run integer,
    notes json NOT NULL,
    created_at timestamp without time zone NOT NULL
);


CREATE SEQUENCE public.versions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.versions_id_seq OWNED BY public.versions.id;


ALTER TABLE ONLY public.decisions ALTER COLUMN id SET DEFAULT nextval('public.decisions_id_seq'::regclass);


ALTER TABLE ONLY public.history ALTER COLUMN id SET DEFAULT nextval('public.history_id_seq'::regclass);


ALTER TABLE ONLY public.notices ALTER COLUMN id SET DEFAULT nextval('public.notices_id_seq'::regclass);


ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);


ALTER TABLE ONLY public.versions ALTER COLUMN id SET DEFAULT nextval('public.versions_id_seq'::regclass);


INSERT INTO public.alembic_version VALUES ('0001');


INSERT INTO public.attempts VALUES (1, 1, 'host', '2024-03-01 01:00:05.793834', '2024-03-01 01:00:05.891585', NULL, NULL, 'logs/2024-03-01/sales.1.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (3, 1, 'host', '2024-03-01 01:00:05.80419', '2024-03-01 01:00:05.902566', NULL, NULL, 'logs/2024-03-01/journal.3.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (4, 1, 'host', '2024-03-01 01:00:05.82149', '2024-03-01 01:00:05.92843', NULL, NULL, 'logs/2024-03-01/lessons.4.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (5, 1, 'host', '2024-03-01 01:00:05.837603', '2024-03-01 01:00:05.940545', NULL, NULL, 'logs/2024-03-01/memory.5.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (9, 1, 'host', '2024-03-01 01:00:05.95859', '2024-03-01 01:00:05.965015', NULL, NULL, 'logs/2024-03-01/sync.9.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (8, 1, 'host', '2024-03-01 01:00:05.955024', '2024-03-01 01:00:05.968713', NULL, NULL, 'logs/2024-03-01/invoices.8.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (7, 1, 'host', '2024-03-01 01:00:05.918262', '2024-03-01 01:00:05.974231', NULL, NULL, 'logs/2024-03-01/prices.7.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (6, 1, 'host', '2024-03-01 01:00:05.909908', '2024-03-01 01:00:05.980179', NULL, NULL, 'logs/2024-03-01/exports.6.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (2, 1, 'host', '2024-03-01 01:00:05.984949', '2024-03-01 01:00:06.005727', NULL, NULL, 'logs/2024-03-01/totals.2.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (10, 1, 'host', '2024-03-01 01:00:06.456984', '2024-03-01 01:00:06.488995', NULL, NULL, 'logs/2024-03-01/stock.10.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (11, 1, 'host', '2024-03-02 01:00:04.997294', '2024-03-02 01:00:05.094232', '{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}', 0, 'logs/2024-03-02/sales.11.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (13, 1, 'host', '2024-03-02 01:00:05.01255', '2024-03-02 01:00:05.123654', NULL, NULL, 'logs/2024-03-02/journal.13.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (14, 1, 'host', '2024-03-02 01:00:05.033422', '2024-03-02 01:00:05.136769', NULL, NULL, 'logs/2024-03-02/lessons.14.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (15, 1, 'host', '2024-03-02 01:00:05.070632', '2024-03-02 01:00:05.153614', NULL, NULL, 'logs/2024-03-02/memory.15.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (18, 1, 'host', '2024-03-02 01:00:05.172986', '2024-03-02 01:00:05.186269', NULL, NULL, 'logs/2024-03-02/invoices.18.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (19, 1, 'host', '2024-03-02 01:00:05.179228', '2024-03-02 01:00:05.197872', NULL, NULL, 'logs/2024-03-02/sync.19.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (16, 1, 'host', '2024-03-02 01:00:05.103631', '2024-03-02 01:00:05.2069', NULL, NULL, 'logs/2024-03-02/exports.16.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (17, 1, 'host', '2024-03-02 01:00:05.147545', '2024-03-02 01:00:05.228311', NULL, NULL, 'logs/2024-03-02/prices.17.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (20, 1, 'host', '2024-03-02 01:00:05.921012', '2024-03-02 01:00:05.964316', NULL, NULL, 'logs/2024-03-02/sales.20.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (11, 2, 'host', '2024-03-02 01:00:05.220958', '2024-03-02 01:00:05.266162', '{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}', NULL, 'logs/2024-03-02/sales.11.2.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (21, 1, 'host', '2024-03-02 01:00:05.979644', '2024-03-02 01:00:06.010846', NULL, NULL, 'logs/2024-03-02/totals.21.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (22, 1, 'host', '2024-03-02 01:00:07.563438', '2024-03-02 01:00:07.59205', NULL, NULL, 'logs/2024-03-02/stock.22.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (23, 1, 'host', '2024-03-03 01:00:05.20633', '2024-03-03 01:00:05.299747', NULL, NULL, 'logs/2024-03-03/sales.23.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (26, 1, 'host', '2024-03-03 01:00:05.217719', '2024-03-03 01:00:05.331838', NULL, NULL, 'logs/2024-03-03/lessons.26.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (27, 1, 'host', '2024-03-03 01:00:05.249505', '2024-03-03 01:00:05.344778', NULL, NULL, 'logs/2024-03-03/memory.27.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (25, 1, 'host', '2024-03-03 01:00:05.229961', '2024-03-03 01:00:05.359382', NULL, NULL, 'logs/2024-03-03/journal.25.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (30, 1, 'host', '2024-03-03 01:00:05.369432', '2024-03-03 01:00:05.382056', NULL, NULL, 'logs/2024-03-03/invoices.30.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (28, 1, 'host', '2024-03-03 01:00:05.319705', '2024-03-03 01:00:05.391294', NULL, NULL, 'logs/2024-03-03/exports.28.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (29, 1, 'host', '2024-03-03 01:00:05.353885', '2024-03-03 01:00:05.398128', NULL, NULL, 'logs/2024-03-03/prices.29.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (24, 1, 'host', '2024-03-03 01:00:05.378404', '2024-03-03 01:00:05.410927', NULL, NULL, 'logs/2024-03-03/totals.24.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (32, 1, 'host', '2024-03-03 01:00:05.855791', '2024-03-03 01:00:07.183581', NULL, NULL, 'logs/2024-03-03/shops.32.1.jsonl', NULL, '{"models": ["test-model"], "tokens_in": 100, "tokens_out": 20, "seconds": 0.076, "requests": 1}');
INSERT INTO public.attempts VALUES (33, 1, 'host', '2024-03-03 01:00:07.651336', '2024-03-03 01:00:08.302746', NULL, NULL, 'logs/2024-03-03/audit.33.1.jsonl', NULL, '{"models": ["test-model"], "tokens_in": 100, "tokens_out": 20, "seconds": 0.073, "requests": 1}');
INSERT INTO public.attempts VALUES (34, 1, 'host', '2024-03-04 01:00:05.369833', '2024-03-04 01:00:05.484641', NULL, NULL, 'logs/2024-03-04/sales.34.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (37, 1, 'host', '2024-03-04 01:00:05.385467', '2024-03-04 01:00:05.517778', NULL, NULL, 'logs/2024-03-04/lessons.37.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (38, 1, 'host', '2024-03-04 01:00:05.403212', '2024-03-04 01:00:05.554973', NULL, NULL, 'logs/2024-03-04/memory.38.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (36, 1, 'host', '2024-03-04 01:00:05.428785', '2024-03-04 01:00:05.606946', NULL, NULL, 'logs/2024-03-04/journal.36.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (41, 1, 'host', '2024-03-04 01:00:05.589136', '2024-03-04 01:00:05.61838', NULL, NULL, 'logs/2024-03-04/invoices.41.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (39, 1, 'host', '2024-03-04 01:00:05.513268', '2024-03-04 01:00:05.654345', NULL, NULL, 'logs/2024-03-04/exports.39.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (40, 1, 'host', '2024-03-04 01:00:05.568985', '2024-03-04 01:00:05.677618', NULL, NULL, 'logs/2024-03-04/prices.40.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (35, 1, 'host', '2024-03-04 01:00:05.640657', '2024-03-04 01:00:05.715808', NULL, NULL, 'logs/2024-03-04/totals.35.1.jsonl', NULL, NULL);
INSERT INTO public.attempts VALUES (44, 1, 'host', '2024-03-04 01:00:07.395344', '2024-03-04 01:00:07.443955', NULL, NULL, 'logs/2024-03-04/stock.44.1.jsonl', NULL, NULL);


INSERT INTO public.channels VALUES ('aef4e0836a7ef2e8', 8, 1, '2024-03-04 01:00:17.659385', false, 'JSON: Failed to send JSON POST notification: Servers are overloaded., error=503.');


INSERT INTO public.decisions VALUES (1, 'stock', 10, 'publish', 'stock needs approval to publish for 2024-03-01', 9, '2024-03-01 01:00:06.491024', NULL, 'approved', 'user 0 (command line)', '2024-03-01 01:00:07.454711');
INSERT INTO public.decisions VALUES (2, 'lessons', 14, 'publish', 'it may repeat an earlier lesson', 11, '2024-03-02 01:00:05.140411', NULL, 'approved', 'user 0 (command line)', '2024-03-02 01:00:06.849993');
INSERT INTO public.decisions VALUES (3, 'stock', 22, 'publish', 'stock needs approval to publish for 2024-03-02', 17, '2024-03-02 01:00:07.593978', NULL, 'rejected', 'user 0 (command line)', '2024-03-02 01:00:08.472464');
INSERT INTO public.decisions VALUES (4, 'lessons', 37, 'publish', 'it may repeat an earlier lesson', 29, '2024-03-04 01:00:05.523397', NULL, NULL, NULL, NULL);
INSERT INTO public.decisions VALUES (5, 'stock', 44, 'publish', 'stock needs approval to publish for 2024-03-04', 35, '2024-03-04 01:00:07.446362', NULL, NULL, NULL, NULL);
INSERT INTO public.decisions VALUES (6, 'cleanup', 45, 'proposal', 'user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full', NULL, '2024-03-04 01:00:10.296526', NULL, NULL, NULL, NULL);


INSERT INTO public.deliveries VALUES (1, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (2, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (3, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (4, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (5, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (6, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (7, 'aef4e0836a7ef2e8', 0, true, NULL);
INSERT INTO public.deliveries VALUES (8, 'aef4e0836a7ef2e8', 1, false, '[]');


INSERT INTO public.destinations VALUES ('sales', 'sales/2024-03-01.csv', 1, '2024-03-01 01:00:00', '1fec8ba68f60e96f89092307e5d34f19244d48641a2baaa815896413ef4e6ec0', '2548651:24:1798867328864689804:1798867328875527578', '2024-03-01 01:00:05.889607');
INSERT INTO public.destinations VALUES ('stock', 'stock.txt', 9, '2024-03-01 01:00:06.408474', 'b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41', '2548676:6:1798867330501620782:1798867330503605842', '2024-03-01 01:00:07.508875');
INSERT INTO public.destinations VALUES ('sales', 'sales/2024-03-02.csv', 15, '2024-03-02 01:00:00', 'c4a362eaaed9d1becb07f4c511440fcc299340e9185a392c94bfde69bde8681f', '2547842:24:1798867331953343609:1798867331956684059', '2024-03-02 01:00:05.9633');
INSERT INTO public.destinations VALUES ('sales', 'sales/2024-03-03.csv', 18, '2024-03-03 01:00:00', '3f67b90063ff14f60c5037c305e4db2f72e4cf1adf20fc010b607b7ac2fba7d6', '2548731:24:1798867335271993077:1798867335280684212', '2024-03-03 01:00:05.297492');
INSERT INTO public.destinations VALUES ('lessons', 'lessons.md', 20, '2024-03-03 01:00:00', '5fdb605874bf7fae1d584e6dafef49a0c6014a6084c6f05c3b5601acc9e2e55f', '2548741:63:1798867335303147208:1798867335316684214', '2024-03-03 01:00:05.330081');
INSERT INTO public.destinations VALUES ('shops', 'shops.csv', 26, '2024-03-03 01:00:05.813672', '43500cc78f658782f3c41eeaa46b8a57446bca8be49ae518e2bbadaa6d3eb63c', '2548751:30:1798867337174714679:1798867337176347023', '2024-03-03 01:00:07.182735');
INSERT INTO public.destinations VALUES ('audit', 'audit.jsonl', 27, '2024-03-03 01:00:07.608087', '8df4da2cf8db2487520a6317a596c9cdc4962858509c4c6598d009bdabdc1b6f', '2548774:992:1798867338293635832:1798867338295258848', '2024-03-03 01:00:08.301823');
INSERT INTO public.destinations VALUES ('sales', 'sales/2024-03-04.csv', 28, '2024-03-04 01:00:00', '2cfadf860d33463bc8e2ee39fb6e061182cac34dc68ed2b479ea5d25452738b1', '2548841:24:1798867339462170423:1798867339468684405', '2024-03-04 01:00:05.480135');
INSERT INTO public.destinations VALUES ('memory', 'MEMORY.md', 30, '2024-03-04 01:00:00', 'f74a77a6abddc6abc62395f66435daafe384de60fe244e71a7c68de046bd6b1b', '2548534:53:1798867339462170423:1798867339462170423', '2024-03-04 01:00:05.547607');
INSERT INTO public.destinations VALUES ('journal', 'journal.csv', 31, '2024-03-04 01:00:00', '0f53a0c8a5ae59a8e5103db693a916d34ff6e732eb274f4ed38db2a8e0cae649', '2548832:105:1798867339557536345:1798867339580684410', '2024-03-04 01:00:05.605686');
INSERT INTO public.destinations VALUES ('exports', 'exports/', 32, '2024-03-04 01:00:00', 'f4c87d0d71dc1dfdd74192e0977df7cad4859f841e9950a8fdd3724c418cb721', '4f62bee570b3f50306fc48931e2872c23b12bdcc77e56101dc20cc6219d81475', '2024-03-04 01:00:05.653678');
INSERT INTO public.destinations VALUES ('totals', 'totals.txt', 34, '2024-03-04 01:00:00', '33fd75b16fd97297bf208f79a26554a04d9d8665bcefeb30eb1b0ed19afefa26', '2548740:14:1798867339699485651:1798867339704684416', '2024-03-04 01:00:05.715396');
INSERT INTO public.destinations VALUES ('prices', 'prices.txt', 24, '2024-03-04 01:00:00', '1d3bff848bb9272918d76dc6b6c29d210141a2380d72415450921282715b4769', '2548884:11:1798867340881730145:1798867340888684471', '2024-03-04 01:00:06.898853');


INSERT INTO public.history VALUES (1, 'memory', 3, 'found', '2024-03-01 01:00:00', 'MEMORY.md', NULL);
INSERT INTO public.history VALUES (2, 'sales', 1, 'published', '2024-03-01 01:00:00', 'sales/2024-03-01.csv', NULL);
INSERT INTO public.history VALUES (3, 'journal', 2, 'published', '2024-03-01 01:00:00', 'journal.csv', NULL);
INSERT INTO public.history VALUES (4, 'lessons', 4, 'published', '2024-03-01 01:00:00', 'lessons.md', NULL);
INSERT INTO public.history VALUES (5, 'memory', 5, 'published', '2024-03-01 01:00:00', 'MEMORY.md', NULL);
INSERT INTO public.history VALUES (6, 'prices', 6, 'published', '2024-03-01 01:00:00', 'prices.txt', NULL);
INSERT INTO public.history VALUES (7, 'exports', 7, 'published', '2024-03-01 01:00:00', 'exports/', NULL);
INSERT INTO public.history VALUES (8, 'totals', 8, 'published', '2024-03-01 01:00:00', 'totals.txt', NULL);
INSERT INTO public.history VALUES (9, 'stock', 9, 'published', '2024-03-01 01:00:06.408474', 'stock.txt', NULL);
INSERT INTO public.history VALUES (10, 'journal', 10, 'published', '2024-03-02 01:00:00', 'journal.csv', NULL);
INSERT INTO public.history VALUES (11, 'memory', 12, 'published', '2024-03-02 01:00:00', 'MEMORY.md', NULL);
INSERT INTO public.history VALUES (12, 'exports', 13, 'published', '2024-03-02 01:00:00', 'exports/', NULL);
INSERT INTO public.history VALUES (13, 'prices', 14, 'published', '2024-03-02 01:00:00', 'prices.txt', NULL);
INSERT INTO public.history VALUES (14, 'sales', 15, 'published', '2024-03-02 01:00:00', 'sales/2024-03-02.csv', NULL);
INSERT INTO public.history VALUES (15, 'totals', 16, 'published', '2024-03-02 01:00:00', 'totals.txt', NULL);
INSERT INTO public.history VALUES (16, 'lessons', 11, 'published', '2024-03-02 01:00:00', 'lessons.md', NULL);
INSERT INTO public.history VALUES (17, 'journal', 19, 'found', '2024-03-02 01:00:00', 'journal.csv', NULL);
INSERT INTO public.history VALUES (18, 'sales', 18, 'published', '2024-03-03 01:00:00', 'sales/2024-03-03.csv', NULL);
INSERT INTO public.history VALUES (19, 'lessons', 20, 'published', '2024-03-03 01:00:00', 'lessons.md', NULL);
INSERT INTO public.history VALUES (20, 'memory', 21, 'published', '2024-03-03 01:00:00', 'MEMORY.md', NULL);
INSERT INTO public.history VALUES (21, 'journal', 22, 'published', '2024-03-03 01:00:00', 'journal.csv', NULL);
INSERT INTO public.history VALUES (22, 'exports', 23, 'published', '2024-03-03 01:00:00', 'exports/', NULL);
INSERT INTO public.history VALUES (23, 'prices', 24, 'published', '2024-03-03 01:00:00', 'prices.txt', NULL);
INSERT INTO public.history VALUES (24, 'totals', 25, 'published', '2024-03-03 01:00:00', 'totals.txt', NULL);
INSERT INTO public.history VALUES (25, 'shops', 26, 'published', '2024-03-03 01:00:05.813672', 'shops.csv', NULL);
INSERT INTO public.history VALUES (26, 'audit', 27, 'published', '2024-03-03 01:00:07.608087', 'audit.jsonl', NULL);
INSERT INTO public.history VALUES (27, 'sales', 28, 'published', '2024-03-04 01:00:00', 'sales/2024-03-04.csv', NULL);
INSERT INTO public.history VALUES (28, 'memory', 30, 'published', '2024-03-04 01:00:00', 'MEMORY.md', NULL);
INSERT INTO public.history VALUES (29, 'journal', 31, 'published', '2024-03-04 01:00:00', 'journal.csv', NULL);
INSERT INTO public.history VALUES (30, 'exports', 32, 'published', '2024-03-04 01:00:00', 'exports/', NULL);
INSERT INTO public.history VALUES (31, 'prices', 33, 'published', '2024-03-04 01:00:00', 'prices.txt', NULL);
INSERT INTO public.history VALUES (32, 'totals', 34, 'published', '2024-03-04 01:00:00', 'totals.txt', NULL);
INSERT INTO public.history VALUES (33, 'prices', 24, 'restored', '2024-03-04 01:00:00', 'prices.txt', 23);


INSERT INTO public.jobs VALUES ('sales', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('journal', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('lessons', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('memory', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('exports', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('prices', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('invoices', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', false);
INSERT INTO public.jobs VALUES ('sync', '0 2 * * * Europe/Warsaw', '2024-03-04 01:00:05.288096', true);


INSERT INTO public.memos VALUES ('shops', 'sql_pins', 'cafe6ce30291117b1239609230b2593c', '{"header": "-- Goal: the amount sold by each shop\n-- Model: test-model\n-- Generated: 2024-03-03T02:00:07+01:00\n-- Tokens: 100 in, 20 out\n-- Latency: 0.1 s in 1 request\n-- Reasoning: none given\n-- Attempt 1 (model): passed\n", "sql": "SELECT shop, sum(amount) AS sold FROM orders GROUP BY shop ORDER BY shop", "tables": ["orders"], "schema": "5ff9800b9592a3b9", "withdrawn": false}', '2024-03-03 01:00:07.180681');
INSERT INTO public.memos VALUES ('audit', 'judgements', 'ac2583279d8d55c194b3e42dd51e4e717c4b4c8b4bc6', '{"reasoning": "About 3842873878.", "verdict": "pass", "score": 22, "confidence": 95, "notes": "", "model": "test-model"}', '2024-03-03 01:00:08.177538');
INSERT INTO public.memos VALUES ('audit', 'judgements', 'ac2583279d8d79cf1a3ae20b726611796d8cd9822867', '{"reasoning": "About 1236626586.", "verdict": "pass", "score": 59, "confidence": 20, "notes": "", "model": "test-model"}', '2024-03-03 01:00:08.177538');
INSERT INTO public.memos VALUES ('audit', 'judgements', 'ac2583279d8d87ee72d4dc77af366290579b67f2ecc9', '{"reasoning": "About 2522719866.", "verdict": "pass", "score": 42, "confidence": 30, "notes": "", "model": "test-model"}', '2024-03-03 01:00:08.177538');
INSERT INTO public.memos VALUES ('audit', 'judgements', 'ac2583279d8dcdc915d9370f740c7bac6988559bb2b2', '{"reasoning": "About 1978300808.", "verdict": "fail", "score": 72, "confidence": 90, "notes": "", "model": "test-model"}', '2024-03-03 01:00:08.177538');
INSERT INTO public.memos VALUES ('audit', 'judge_waiting', '87ee72d4dc77af366290579b67f2ecc9', '{"item": {"text": "Well", "say_verdict": "pass", "say_confidence": "30"}, "date": "2024-03-03", "verdicts": ["pass", "fail"], "judge": "ac2583279d8d", "judgement": {"reasoning": "About 2522719866.", "verdict": "pass", "score": 42, "confidence": 30, "notes": ""}, "error": null}', '2024-03-03 01:00:08.185009');
INSERT INTO public.memos VALUES ('audit', 'judge_nights', '2024-03-03', '{"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}', '2024-03-03 01:00:08.299693');
INSERT INTO public.memos VALUES ('audit', 'judge_reviewed', '79cf1a3ae20b726611796d8cd9822867', '{"item": {"text": "Hmm", "say_verdict": "pass", "say_confidence": "20"}, "date": "2024-03-03", "verdicts": ["pass", "fail"], "judge": "ac2583279d8d", "judgement": {"reasoning": "About 1236626586.", "verdict": "pass", "score": 59, "confidence": 20, "notes": ""}, "error": null, "verdict": "fail", "notes": "It is curt.", "by": "operator", "at": "2024-03-03T01:00:08+00:00"}', '2024-03-03 01:00:08.913613');


INSERT INTO public.notices VALUES (1, 'people', 'held', 'stock', 10, 1, 'stock needs approval to publish for 2024-03-01', '2024-03-01 01:00:06.493562');
INSERT INTO public.notices VALUES (2, 'people', 'held', 'lessons', 14, 2, 'it may repeat an earlier lesson', '2024-03-02 01:00:05.143855');
INSERT INTO public.notices VALUES (3, 'people', 'failed', 'sales', 11, NULL, 'sales: failed after 2 attempts: exit status 1: the till is closed.
sales/2024-03-01.csv still holds the version of 2024-03-01. Rerun: lastgood run sales --date 2024-03-02', '2024-03-02 01:00:05.270858');
INSERT INTO public.notices VALUES (4, 'people', 'recovered', 'sales', 20, NULL, 'sales (2024-03-02): succeeded, published sales/2024-03-02.csv. It has recovered, after 1 failure since 2024-03-02 02:00.', '2024-03-02 01:00:05.969929');
INSERT INTO public.notices VALUES (5, 'people', 'held', 'stock', 22, 3, 'stock needs approval to publish for 2024-03-02', '2024-03-02 01:00:07.595978');
INSERT INTO public.notices VALUES (6, 'people', 'held', 'lessons', 37, 4, 'it may repeat an earlier lesson', '2024-03-04 01:00:05.529974');
INSERT INTO public.notices VALUES (7, 'people', 'held', 'stock', 44, 5, 'stock needs approval to publish for 2024-03-04', '2024-03-04 01:00:07.448859');
INSERT INTO public.notices VALUES (8, 'people', 'held', 'cleanup', 45, 6, 'user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full', '2024-03-04 01:00:10.299808');


INSERT INTO public.runs VALUES (2, 'totals', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.734641', '2024-03-01 01:00:05.984949', '2024-03-01 01:00:06.005727', NULL, 'totals.txt', 8, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 7, false);
INSERT INTO public.runs VALUES (20, 'sales', '2024-03-02 01:00:00', '2024-03-02', 'manual', 'succeeded', 1, 0, '2024-03-02 01:00:05.877316', '2024-03-02 01:00:05.921012', '2024-03-02 01:00:05.964316', NULL, 'sales/2024-03-02.csv', 15, true, NULL, NULL, '{"force": false, "pausable": true}', '0d8ab9f4d6f81150', NULL, NULL, false, 14, false);
INSERT INTO public.runs VALUES (18, 'invoices', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.926001', '2024-03-02 01:00:05.172986', '2024-03-02 01:00:05.186269', NULL, NULL, NULL, false, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (1, 'sales', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.734326', '2024-03-01 01:00:05.793834', '2024-03-01 01:00:05.891585', NULL, 'sales/2024-03-01.csv', 1, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 0, false);
INSERT INTO public.runs VALUES (3, 'journal', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.735239', '2024-03-01 01:00:05.80419', '2024-03-01 01:00:05.902566', NULL, 'journal.csv', 2, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 0, false);
INSERT INTO public.runs VALUES (10, 'stock', '2024-03-01 01:00:06.408474', '2024-03-01', 'manual', 'succeeded', 1, 0, '2024-03-01 01:00:06.410311', '2024-03-01 01:00:06.456984', '2024-03-01 01:00:07.510113', NULL, 'stock.txt', 9, true, NULL, NULL, '{"force": false, "pausable": false, "may_publish": true}', '4be89a97fcca58d1', NULL, NULL, false, 9, false);
INSERT INTO public.runs VALUES (4, 'lessons', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.735692', '2024-03-01 01:00:05.82149', '2024-03-01 01:00:05.92843', NULL, 'lessons.md', 4, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 0, false);
INSERT INTO public.runs VALUES (5, 'memory', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.736271', '2024-03-01 01:00:05.837603', '2024-03-01 01:00:05.940545', NULL, 'MEMORY.md', 5, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 3, false);
INSERT INTO public.runs VALUES (9, 'sync', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.738233', '2024-03-01 01:00:05.95859', '2024-03-01 01:00:05.965015', NULL, NULL, NULL, false, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (8, 'invoices', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.737838', '2024-03-01 01:00:05.955024', '2024-03-01 01:00:05.968713', NULL, NULL, NULL, false, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (7, 'prices', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.737411', '2024-03-01 01:00:05.918262', '2024-03-01 01:00:05.974231', NULL, 'prices.txt', 6, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 5, false);
INSERT INTO public.runs VALUES (6, 'exports', '2024-03-01 01:00:00', '2024-03-01', 'schedule', 'succeeded', 1, 0, '2024-03-01 01:00:05.736871', '2024-03-01 01:00:05.909908', '2024-03-01 01:00:05.980179', NULL, 'exports/', 7, true, NULL, NULL, '{}', '23f54be0530ce573', NULL, NULL, false, 4, false);
INSERT INTO public.runs VALUES (19, 'sync', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.926338', '2024-03-02 01:00:05.179228', '2024-03-02 01:00:05.197872', NULL, NULL, NULL, false, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (16, 'exports', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.925282', '2024-03-02 01:00:05.103631', '2024-03-02 01:00:05.2069', NULL, 'exports/', 13, true, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, 10, false);
INSERT INTO public.runs VALUES (17, 'prices', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.925664', '2024-03-02 01:00:05.147545', '2024-03-02 01:00:05.228311', NULL, 'prices.txt', 14, true, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, 12, false);
INSERT INTO public.runs VALUES (11, 'sales', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'failed', 2, 2, '2024-03-02 01:00:04.923034', '2024-03-02 01:00:04.997294', '2024-03-02 01:00:05.266162', NULL, 'sales/2024-03-02.csv', NULL, false, '{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}', 'sales/2024-03-01.csv still holds the version of 2024-03-01. Rerun: lastgood run sales --date 2024-03-02', '{"waited": 0, "wait": 0.0}', 'e307f657c003e9f1', NULL, NULL, false, 9, false);
INSERT INTO public.runs VALUES (12, 'totals', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'skipped', 0, 0, '2024-03-02 01:00:04.923513', NULL, '2024-03-02 01:00:05.276978', NULL, 'totals.txt', NULL, false, '{"kind": "fatal", "reason": "upstream", "message": "sales has not succeeded for this slot", "retry_after": null}', NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (13, 'journal', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.923983', '2024-03-02 01:00:05.01255', '2024-03-02 01:00:05.123654', NULL, 'journal.csv', 10, true, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, 9, false);
INSERT INTO public.runs VALUES (21, 'totals', '2024-03-02 01:00:00', '2024-03-02', 'manual', 'succeeded', 1, 0, '2024-03-02 01:00:05.879055', '2024-03-02 01:00:05.979644', '2024-03-02 01:00:06.010846', NULL, 'totals.txt', 16, true, NULL, NULL, '{"force": false, "pausable": true}', '0d8ab9f4d6f81150', NULL, NULL, false, 15, false);
INSERT INTO public.runs VALUES (15, 'memory', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.924784', '2024-03-02 01:00:05.070632', '2024-03-02 01:00:05.153614', NULL, 'MEMORY.md', 12, true, NULL, NULL, '{}', 'e307f657c003e9f1', NULL, NULL, false, 10, false);
INSERT INTO public.runs VALUES (14, 'lessons', '2024-03-02 01:00:00', '2024-03-02', 'schedule', 'succeeded', 1, 0, '2024-03-02 01:00:04.924393', '2024-03-02 01:00:05.033422', '2024-03-02 01:00:06.907305', NULL, 'lessons.md', 11, true, NULL, NULL, '{"may_publish": true}', 'f6a98229eef56595', NULL, NULL, false, 11, false);
INSERT INTO public.runs VALUES (23, 'sales', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.150173', '2024-03-03 01:00:05.20633', '2024-03-03 01:00:05.299747', NULL, 'sales/2024-03-03.csv', 18, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 17, false);
INSERT INTO public.runs VALUES (28, 'exports', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.151545', '2024-03-03 01:00:05.319705', '2024-03-03 01:00:05.391294', NULL, 'exports/', 23, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 22, false);
INSERT INTO public.runs VALUES (22, 'stock', '2024-03-02 01:00:07.521265', '2024-03-02', 'manual', 'rejected', 1, 0, '2024-03-02 01:00:07.523096', '2024-03-02 01:00:07.563438', '2024-03-02 01:00:08.470826', NULL, 'stock.txt', 17, false, NULL, 'rejected by user 0 (command line): stock needs approval to publish for 2024-03-02', '{"force": false, "pausable": false}', NULL, NULL, NULL, false, 17, false);
INSERT INTO public.runs VALUES (24, 'totals', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.150496', '2024-03-03 01:00:05.378404', '2024-03-03 01:00:05.410927', NULL, 'totals.txt', 25, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 24, false);
INSERT INTO public.runs VALUES (26, 'lessons', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.151017', '2024-03-03 01:00:05.217719', '2024-03-03 01:00:05.331838', NULL, 'lessons.md', 20, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 17, false);
INSERT INTO public.runs VALUES (27, 'memory', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.151244', '2024-03-03 01:00:05.249505', '2024-03-03 01:00:05.344778', NULL, 'MEMORY.md', 21, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 17, false);
INSERT INTO public.runs VALUES (25, 'journal', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.150778', '2024-03-03 01:00:05.229961', '2024-03-03 01:00:05.359382', NULL, 'journal.csv', 22, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 19, false);
INSERT INTO public.runs VALUES (31, 'sync', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'skipped', 0, 0, '2024-03-03 01:00:05.152156', NULL, '2024-03-03 01:00:05.152151', NULL, NULL, NULL, false, NULL, 'the job is paused', '{}', NULL, NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (34, 'sales', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.291951', '2024-03-04 01:00:05.369833', '2024-03-04 01:00:05.484641', NULL, 'sales/2024-03-04.csv', 28, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 27, false);
INSERT INTO public.runs VALUES (30, 'invoices', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.151953', '2024-03-03 01:00:05.369432', '2024-03-03 01:00:05.382056', NULL, NULL, NULL, false, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (29, 'prices', '2024-03-03 01:00:00', '2024-03-03', 'schedule', 'succeeded', 1, 0, '2024-03-03 01:00:05.151751', '2024-03-03 01:00:05.353885', '2024-03-03 01:00:05.398128', NULL, 'prices.txt', 24, true, NULL, NULL, '{}', 'e371f8ebe82cce8c', NULL, NULL, false, 22, false);
INSERT INTO public.runs VALUES (32, 'shops', '2024-03-03 01:00:05.813672', '2024-03-03', 'manual', 'succeeded', 1, 0, '2024-03-03 01:00:05.815394', '2024-03-03 01:00:05.855791', '2024-03-03 01:00:07.183581', NULL, 'shops.csv', 26, true, NULL, NULL, '{"force": false, "pausable": false}', '97e6853a46ea7e10', NULL, NULL, false, 25, false);
INSERT INTO public.runs VALUES (33, 'audit', '2024-03-03 01:00:07.608087', '2024-03-03', 'manual', 'succeeded', 1, 0, '2024-03-03 01:00:07.609843', '2024-03-03 01:00:07.651336', '2024-03-03 01:00:08.302746', NULL, 'audit.jsonl', 27, true, NULL, NULL, '{"force": false, "pausable": false}', 'bb58dfe43dc7e6bf', NULL, NULL, false, 26, false);
INSERT INTO public.runs VALUES (42, 'sync', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'skipped', 0, 0, '2024-03-04 01:00:05.29402', NULL, '2024-03-04 01:00:05.294015', NULL, NULL, NULL, false, NULL, 'the job is paused', '{}', NULL, NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (44, 'stock', '2024-03-04 01:00:07.339032', '2024-03-04', 'manual', 'held', 1, 0, '2024-03-04 01:00:07.340888', '2024-03-04 01:00:07.395344', NULL, NULL, 'stock.txt', 35, false, NULL, 'stock needs approval to publish for 2024-03-04', '{"force": false, "pausable": false}', NULL, NULL, NULL, false, 35, false);
INSERT INTO public.runs VALUES (38, 'memory', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.29304', '2024-03-04 01:00:05.403212', '2024-03-04 01:00:05.554973', NULL, 'MEMORY.md', 30, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 27, false);
INSERT INTO public.runs VALUES (45, 'cleanup', '2024-03-04 01:00:10.293158', '2024-03-04', 'proposal', 'held', 0, 0, '2024-03-04 01:00:10.293348', NULL, NULL, NULL, NULL, NULL, false, NULL, 'user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full', '{"params": {"days": "7"}, "retries": 0}', NULL, NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (36, 'journal', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.292535', '2024-03-04 01:00:05.428785', '2024-03-04 01:00:05.606946', NULL, 'journal.csv', 31, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 28, false);
INSERT INTO public.runs VALUES (41, 'invoices', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.293822', '2024-03-04 01:00:05.589136', '2024-03-04 01:00:05.61838', NULL, NULL, NULL, false, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, NULL, false);
INSERT INTO public.runs VALUES (39, 'exports', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.293402', '2024-03-04 01:00:05.513268', '2024-03-04 01:00:05.654345', NULL, 'exports/', 32, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 30, false);
INSERT INTO public.runs VALUES (40, 'prices', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.293625', '2024-03-04 01:00:05.568985', '2024-03-04 01:00:05.677618', NULL, 'prices.txt', 33, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 31, false);
INSERT INTO public.runs VALUES (35, 'totals', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'succeeded', 1, 0, '2024-03-04 01:00:05.292252', '2024-03-04 01:00:05.640657', '2024-03-04 01:00:05.715808', NULL, 'totals.txt', 34, true, NULL, NULL, '{}', '21e15c99e14fb544', NULL, NULL, false, 33, false);
INSERT INTO public.runs VALUES (37, 'lessons', '2024-03-04 01:00:00', '2024-03-04', 'schedule', 'held', 1, 0, '2024-03-04 01:00:05.292793', '2024-03-04 01:00:05.385467', NULL, NULL, 'lessons.md', 29, false, NULL, 'it may repeat an earlier lesson', '{}', NULL, NULL, NULL, false, 30, false);
INSERT INTO public.runs VALUES (43, 'prices', '2024-03-04 01:00:00', '2024-03-04', 'restore', 'succeeded', 0, 0, '2024-03-04 01:00:06.868196', '2024-03-04 01:00:06.879408', '2024-03-04 01:00:06.899909', NULL, 'prices.txt', 24, true, NULL, NULL, '{"by": "user 0 (command line)", "may_publish": true, "back_to": 23}', '2e3cf6f06a454cbb', NULL, NULL, false, NULL, false);


INSERT INTO public.versions VALUES (1, 'sales', '20240301T010005.820Z-1fec8ba68f60.csv', '1fec8ba68f60e96f89092307e5d34f19244d48641a2baaa815896413ef4e6ec0', 24, 1, 'run', true, '2024-03-01 01:00:00', 'sales/2024-03-01.csv', 1, '{"doubts": []}', '2024-03-01 01:00:05.846214');
INSERT INTO public.versions VALUES (2, 'journal', '20240301T010005.845Z-de39bd6a7ef0.csv', 'de39bd6a7ef091c8e9f7d50097ea8c459b5bc88a60a9a4c00ed103b2e349b743', 27, 1, 'run', true, '2024-03-01 01:00:00', 'journal.csv', 3, '{"base": null, "appended_at": 0, "doubts": []}', '2024-03-01 01:00:05.860256');
INSERT INTO public.versions VALUES (3, 'memory', '20240301T010005.856Z-d7870cdadd1a.md', 'd7870cdadd1ac3b46461cce0776275aeb54f15f19338e597fafd0f277b1f0070', 9, NULL, 'found', true, '2024-03-01 01:00:00', 'MEMORY.md', NULL, '{}', '2024-03-01 01:00:05.86636');
INSERT INTO public.versions VALUES (4, 'lessons', '20240301T010005.870Z-35f57240e62c.md', '35f57240e62c6c81d63558ffbb9072c5500e83d7293e26911d7274803c8c3ff7', 21, NULL, 'run', true, '2024-03-01 01:00:00', 'lessons.md', 4, '{"base": null, "appended_at": 0, "doubts": []}', '2024-03-01 01:00:05.880345');
INSERT INTO public.versions VALUES (5, 'memory', '20240301T010005.900Z-f092495d6ac1.md', 'f092495d6ac10f877d01d8e9041a9080053457fa6bec9e0cfe04bf3d8af8884c', 20, NULL, 'run', true, '2024-03-01 01:00:00', 'MEMORY.md', 5, '{"base": null, "doubts": []}', '2024-03-01 01:00:05.912336');
INSERT INTO public.versions VALUES (6, 'prices', '20240301T010005.931Z-19a32fc767a5.txt', '19a32fc767a51b544def1a2431052cebe0c33466574f11a4a0704c5864b6f32b', 11, NULL, 'run', true, '2024-03-01 01:00:00', 'prices.txt', 7, '{"doubts": []}', '2024-03-01 01:00:05.947195');
INSERT INTO public.versions VALUES (7, 'exports', '20240301T010005.934Z-7592356a242e', '7592356a242ecefb12815800494f5f9b63e5479939d8ab57a2c2fafdaeb9d541', 16, NULL, 'run', true, '2024-03-01 01:00:00', 'exports/', 6, '{"doubts": []}', '2024-03-01 01:00:05.949641');
INSERT INTO public.versions VALUES (8, 'totals', '20240301T010005.995Z-adde766af9b3.txt', 'adde766af9b399ac93ca2bbfa9d48f811dd05f4629fb889736df224ea8876ce8', 14, NULL, 'run', true, '2024-03-01 01:00:00', 'totals.txt', 2, '{"doubts": []}', '2024-03-01 01:00:05.998967');
INSERT INTO public.versions VALUES (9, 'stock', '20240301T010006.477Z-b640e840b19d.txt', 'b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41', 6, NULL, 'run', true, '2024-03-01 01:00:06.408474', 'stock.txt', 10, '{"doubts": []}', '2024-03-01 01:00:06.481171');
INSERT INTO public.versions VALUES (10, 'journal', '20240302T010005.075Z-c6229fa0ab94.csv', 'c6229fa0ab94690f56686102804f560cfcd8d4df8cce9495a82524ff2eb05e75', 45, 2, 'run', true, '2024-03-02 01:00:00', 'journal.csv', 13, '{"base": 2, "appended_at": 27, "doubts": []}', '2024-03-02 01:00:05.087625');
INSERT INTO public.versions VALUES (11, 'lessons', '20240302T010005.102Z-4fcb7f556817.md', '4fcb7f556817225491faffb2c6ce298ed8573cd99a1881ed317e96022b6bacc9', 42, NULL, 'run', true, '2024-03-02 01:00:00', 'lessons.md', 14, '{"base": 4, "appended_at": 21, "doubts": ["it may repeat an earlier lesson"]}', '2024-03-02 01:00:05.111596');
INSERT INTO public.versions VALUES (12, 'memory', '20240302T010005.118Z-0b14ff9cb599.md', '0b14ff9cb5994622997e5f0956506236e0e56b53f05883b239332b65e3f8e899', 31, NULL, 'run', true, '2024-03-02 01:00:00', 'MEMORY.md', 15, '{"base": 5, "doubts": []}', '2024-03-02 01:00:05.130358');
INSERT INTO public.versions VALUES (13, 'exports', '20240302T010005.135Z-893eeefa985e', '893eeefa985ea58e08914c97f40a19691608442b2223146e103f8f4a27bf51e4', 16, NULL, 'run', true, '2024-03-02 01:00:00', 'exports/', 16, '{"doubts": []}', '2024-03-02 01:00:05.160547');
INSERT INTO public.versions VALUES (14, 'prices', '20240302T010005.160Z-1ca0b0632ba1.txt', '1ca0b0632ba10480af02215fa79fe2a6c7ec49cdfa8d642a756e3695e536533a', 11, NULL, 'run', true, '2024-03-02 01:00:00', 'prices.txt', 17, '{"doubts": []}', '2024-03-02 01:00:05.18284');
INSERT INTO public.versions VALUES (15, 'sales', '20240302T010005.942Z-c4a362eaaed9.csv', 'c4a362eaaed9d1becb07f4c511440fcc299340e9185a392c94bfde69bde8681f', 24, 1, 'run', true, '2024-03-02 01:00:00', 'sales/2024-03-02.csv', 20, '{"doubts": []}', '2024-03-02 01:00:05.946215');
INSERT INTO public.versions VALUES (16, 'totals', '20240302T010005.995Z-44a4213f048b.txt', '44a4213f048bd48724acf8843874c4fcbee642f028c9410b6da4ec2676bd63d3', 14, NULL, 'run', true, '2024-03-02 01:00:00', 'totals.txt', 21, '{"doubts": []}', '2024-03-02 01:00:05.998212');
INSERT INTO public.versions VALUES (17, 'stock', '20240302T010007.582Z-480c2336b410.txt', '480c2336b410f1ad5f8bf1b28944490255804b65350c527787e74ebdd511e3a4', 7, NULL, 'run', true, '2024-03-02 01:00:07.521265', 'stock.txt', 22, '{"doubts": []}', '2024-03-02 01:00:07.585324');
INSERT INTO public.versions VALUES (18, 'sales', '20240303T010005.232Z-3f67b90063ff.csv', '3f67b90063ff14f60c5037c305e4db2f72e4cf1adf20fc010b607b7ac2fba7d6', 24, 1, 'run', true, '2024-03-03 01:00:00', 'sales/2024-03-03.csv', 23, '{"doubts": []}', '2024-03-03 01:00:05.259039');
INSERT INTO public.versions VALUES (19, 'journal', '20240303T010005.255Z-da6da1136c6d.csv', 'da6da1136c6d10def3ab2d5a99e3e3efc511985750bb56b162a2ac5c723675a7', 70, 3, 'found', true, '2024-03-02 01:00:00', 'journal.csv', NULL, '{}', '2024-03-03 01:00:05.267446');
INSERT INTO public.versions VALUES (20, 'lessons', '20240303T010005.270Z-5fdb605874bf.md', '5fdb605874bf7fae1d584e6dafef49a0c6014a6084c6f05c3b5601acc9e2e55f', 63, NULL, 'run', true, '2024-03-03 01:00:00', 'lessons.md', 26, '{"base": 11, "appended_at": 42, "doubts": []}', '2024-03-03 01:00:05.283312');
INSERT INTO public.versions VALUES (21, 'memory', '20240303T010005.298Z-0e0141c09602.md', '0e0141c0960215b8252f45923c87a7e4d4d5d5d8533c7c714399cf2148489ec5', 42, NULL, 'run', true, '2024-03-03 01:00:00', 'MEMORY.md', 27, '{"base": 12, "doubts": []}', '2024-03-03 01:00:05.312034');
INSERT INTO public.versions VALUES (22, 'journal', '20240303T010005.314Z-f47002b771ad.csv', 'f47002b771ad0baa066eff4d932e9df3e5e37a6e307320d08bf08950a91406fa', 87, 4, 'run', true, '2024-03-03 01:00:00', 'journal.csv', 25, '{"base": 10, "appended_at": 70, "doubts": []}', '2024-03-03 01:00:05.323748');
INSERT INTO public.versions VALUES (23, 'exports', '20240303T010005.355Z-9b9a75c119bf', '9b9a75c119bfd4e99baedc3ae9d0de62463b27262c8e65ef2ddf41ef8b5db6d3', 16, NULL, 'run', true, '2024-03-03 01:00:00', 'exports/', 28, '{"doubts": []}', '2024-03-03 01:00:05.371383');
INSERT INTO public.versions VALUES (24, 'prices', '20240303T010005.365Z-1d3bff848bb9.txt', '1d3bff848bb9272918d76dc6b6c29d210141a2380d72415450921282715b4769', 11, NULL, 'run', true, '2024-03-03 01:00:00', 'prices.txt', 29, '{"doubts": []}', '2024-03-03 01:00:05.374871');
INSERT INTO public.versions VALUES (25, 'totals', '20240303T010005.399Z-cf755364fc38.txt', 'cf755364fc38fcde9f08c675ca930c4180ff37c9851c510ffa8c1a81aafa5012', 14, NULL, 'run', true, '2024-03-03 01:00:00', 'totals.txt', 24, '{"doubts": []}', '2024-03-03 01:00:05.402496');
INSERT INTO public.versions VALUES (26, 'shops', '20240303T010007.159Z-43500cc78f65.csv', '43500cc78f658782f3c41eeaa46b8a57446bca8be49ae518e2bbadaa6d3eb63c', 30, 2, 'run', true, '2024-03-03 01:00:05.813672', 'shops.csv', 32, '{"memos": [["sql_pins", "cafe6ce30291117b1239609230b2593c", {"header": "-- Goal: the amount sold by each shop\n-- Model: test-model\n-- Generated: 2024-03-03T02:00:07+01:00\n-- Tokens: 100 in, 20 out\n-- Latency: 0.1 s in 1 request\n-- Reasoning: none given\n-- Attempt 1 (model): passed\n", "sql": "SELECT shop, sum(amount) AS sold FROM orders GROUP BY shop ORDER BY shop", "tables": ["orders"], "schema": "5ff9800b9592a3b9", "withdrawn": false}]], "doubts": []}', '2024-03-03 01:00:07.165948');
INSERT INTO public.versions VALUES (27, 'audit', '20240303T010008.279Z-8df4da2cf8db.jsonl', '8df4da2cf8db2487520a6317a596c9cdc4962858509c4c6598d009bdabdc1b6f', 992, 4, 'run', true, '2024-03-03 01:00:07.608087', 'audit.jsonl', 33, '{"judge": {"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}, "memos": [["judge_nights", "2024-03-03", {"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}]], "doubts": []}', '2024-03-03 01:00:08.284823');
INSERT INTO public.versions VALUES (28, 'sales', '20240304T010005.399Z-2cfadf860d33.csv', '2cfadf860d33463bc8e2ee39fb6e061182cac34dc68ed2b479ea5d25452738b1', 24, 1, 'run', true, '2024-03-04 01:00:00', 'sales/2024-03-04.csv', 34, '{"doubts": []}', '2024-03-04 01:00:05.433121');
INSERT INTO public.versions VALUES (29, 'lessons', '20240304T010005.462Z-50fd45dd1981.md', '50fd45dd1981a6e48673a64f49a6efb187d3c4ad5db60fc984420a0e41232c5c', 84, NULL, 'run', true, '2024-03-04 01:00:00', 'lessons.md', 37, '{"base": 20, "appended_at": 63, "doubts": ["it may repeat an earlier lesson"]}', '2024-03-04 01:00:05.491834');
INSERT INTO public.versions VALUES (30, 'memory', '20240304T010005.471Z-f74a77a6abdd.md', 'f74a77a6abddc6abc62395f66435daafe384de60fe244e71a7c68de046bd6b1b', 53, NULL, 'run', true, '2024-03-04 01:00:00', 'MEMORY.md', 38, '{"base": 21, "doubts": []}', '2024-03-04 01:00:05.498844');
INSERT INTO public.versions VALUES (32, 'exports', '20240304T010005.564Z-f4c87d0d71dc', 'f4c87d0d71dc1dfdd74192e0977df7cad4859f841e9950a8fdd3724c418cb721', 16, NULL, 'run', true, '2024-03-04 01:00:00', 'exports/', 39, '{"doubts": []}', '2024-03-04 01:00:05.598232');
INSERT INTO public.versions VALUES (31, 'journal', '20240304T010005.518Z-0f53a0c8a5ae.csv', '0f53a0c8a5ae59a8e5103db693a916d34ff6e732eb274f4ed38db2a8e0cae649', 105, 5, 'run', true, '2024-03-04 01:00:00', 'journal.csv', 36, '{"base": 22, "appended_at": 87, "doubts": []}', '2024-03-04 01:00:05.53469');
INSERT INTO public.versions VALUES (34, 'totals', '20240304T010005.670Z-33fd75b16fd9.txt', '33fd75b16fd97297bf208f79a26554a04d9d8665bcefeb30eb1b0ed19afefa26', 14, NULL, 'run', true, '2024-03-04 01:00:00', 'totals.txt', 35, '{"doubts": []}', '2024-03-04 01:00:05.68898');
INSERT INTO public.versions VALUES (33, 'prices', '20240304T010005.604Z-ff0e153a3f55.txt', 'ff0e153a3f555e51f14842a069ead7d36158c797231ef1c4174d3f8ab3c91790', 11, NULL, 'run', true, '2024-03-04 01:00:00', 'prices.txt', 40, '{"doubts": []}', '2024-03-04 01:00:05.628243');
INSERT INTO public.versions VALUES (35, 'stock', '20240304T010007.426Z-623ce79a89d0.txt', '623ce79a89d04cf86243b0755848db665fe7d8e814b7b463498238de756e3569', 7, NULL, 'run', true, '2024-03-04 01:00:07.339032', 'stock.txt', 44, '{"doubts": []}', '2024-03-04 01:00:07.435715');


SELECT pg_catalog.setval('public.decisions_id_seq', 6, true);


SELECT pg_catalog.setval('public.history_id_seq', 33, true);


SELECT pg_catalog.setval('public.notices_id_seq', 8, true);


SELECT pg_catalog.setval('public.runs_id_seq', 45, true);


SELECT pg_catalog.setval('public.versions_id_seq', 35, true);


ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkey PRIMARY KEY (version_num);


ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (run, number);


ALTER TABLE ONLY public.cards
    ADD CONSTRAINT cards_pkey PRIMARY KEY (token);


ALTER TABLE ONLY public.channels
    ADD CONSTRAINT channels_pkey PRIMARY KEY (key);


ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (notice, channel);


ALTER TABLE ONLY public.destinations
    ADD CONSTRAINT destinations_pkey PRIMARY KEY (job, output);


ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (key);


ALTER TABLE ONLY public.memos
    ADD CONSTRAINT memos_pkey PRIMARY KEY (job, topic, key);


ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.troubles
    ADD CONSTRAINT troubles_pkey PRIMARY KEY (job, kind);


ALTER TABLE ONLY public.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (id);


CREATE INDEX decisions_by_outcome ON public.decisions USING btree (outcome, job);


CREATE INDEX decisions_by_run ON public.decisions USING btree (run);


CREATE INDEX destinations_by_slot ON public.destinations USING btree (job, slot);


CREATE INDEX eventful_runs ON public.runs USING btree (job, slot) WHERE ((status <> 'succeeded'::text) OR (attempts > 1));


CREATE INDEX failed_attempts ON public.attempts USING btree (finished_at) WHERE (error IS NOT NULL);


CREATE INDEX history_by_job ON public.history USING btree (job, slot, id);


CREATE UNIQUE INDEX one_attempt_a_job ON public.runs USING btree (job) WHERE (status = 'running'::text);


CREATE UNIQUE INDEX one_holder_a_lock ON public.runs USING btree (lock) WHERE (status = 'running'::text);


CREATE UNIQUE INDEX one_run_a_slot ON public.runs USING btree (job, slot) WHERE (trigger = 'schedule'::text);


CREATE INDEX runs_by_job ON public.runs USING btree (job, slot, id);


CREATE INDEX runs_by_job_and_id ON public.runs USING btree (job, id);


CREATE INDEX runs_by_outcome ON public.runs USING btree (job, status, slot, trigger);


CREATE INDEX runs_by_status ON public.runs USING btree (status, job);


CREATE UNIQUE INDEX versions_by_name ON public.versions USING btree (job, name);


