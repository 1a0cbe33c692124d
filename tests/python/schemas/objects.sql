-- Every constraint and kind of object, under awkward names.
CREATE SCHEMA "Lager Süd";
CREATE SCHEMA IF NOT EXISTS "Lager Süd";
CREATE SEQUENCE numbers START 10;

CREATE TABLE customers (id INTEGER);
CREATE OR REPLACE TABLE customers (
    id BIGINT PRIMARY KEY DEFAULT nextval('numbers'),
    email VARCHAR NOT NULL UNIQUE CHECK (email LIKE '%@%'),
    name VARCHAR COLLATE nocase DEFAULT 'o''neil; --',
    age SMALLINT CONSTRAINT adult CHECK (age >= 18),
    joined TIMESTAMP DEFAULT (TIMESTAMP '2024-01-01' + INTERVAL 1 DAY),
    labels VARCHAR[] DEFAULT ['a', 'b']
);
CREATE TABLE IF NOT EXISTS customers (other INTEGER);
INSERT INTO customers (email, age) VALUES ('a@b', 30), ('c@d', NULL);

CREATE TABLE "order" ("select" INTEGER NOT NULL, "li""ne" INTEGER NOT NULL, customer BIGINT REFERENCES customers, "a.b" DOUBLE);
ALTER TABLE "order" ADD COLUMN note VARCHAR DEFAULT NULL;
INSERT INTO "order" VALUES (1, 1, 10, 0.5, 'x'), (1, 2, 11, NULL, NULL);

CREATE TABLE keyed_later (a INTEGER, b INTEGER, c INTEGER);
ALTER TABLE keyed_later ADD PRIMARY KEY (b, a);
ALTER TABLE keyed_later ALTER COLUMN c SET NOT NULL;

CREATE TABLE "Lager Süd"."棚" (
    "Gang" INTEGER, "Höhe" INTEGER, width INTEGER, depth INTEGER,
    area BIGINT GENERATED ALWAYS AS (width * depth) VIRTUAL,
    ratio DOUBLE GENERATED ALWAYS AS (width / depth),
    PRIMARY KEY ("Gang", "Höhe"), UNIQUE (width, depth), CHECK (width > depth), CHECK (width > 0 AND depth > 0)
);
INSERT INTO "Lager Süd"."棚" VALUES (1, 2, 4, 3);
CREATE TABLE "Lager Süd"."x'; DROP TABLE customers; --" (
    g INTEGER, h INTEGER, FOREIGN KEY (g, h) REFERENCES "Lager Süd"."棚" ("Gang", "Höhe")
);
INSERT INTO "Lager Süd"."x'; DROP TABLE customers; --" VALUES (1, 2);

CREATE INDEX by_customer ON "order" (customer, "a.b");
CREATE UNIQUE INDEX by_line ON "order" ("select", "li""ne");
CREATE INDEX by_note ON "order" (lower(note));

CREATE MACRO plus(a, b := 5, c := 'x''y', d := NULL, e := 1.5) AS a + b;
CREATE MACRO typed(a INTEGER) AS a * 2;
CREATE MACRO area(side) AS side * side, (width, depth) AS width * depth;
CREATE MACRO "Lager Süd".orders_of(who, most := 10) AS TABLE FROM "order" WHERE customer = who LIMIT most;

CREATE VIEW z_first AS FROM customers SELECT * EXCLUDE (labels) REPLACE (upper(email) AS email);
CREATE VIEW a_second (who, more) AS SELECT id, plus(age) FROM z_first QUALIFY row_number() OVER (ORDER BY id) = 1;
CREATE VIEW "Lager Süd".lambdas AS SELECT list_transform([1, 2], lambda x: x + 1) AS l, {'k': ';'} AS s, $$it's$$ AS t;
CREATE VIEW counted AS SELECT customer, count(*) AS n FROM "order" GROUP BY ALL;

CREATE VIEW areas AS SELECT area, typed(1) AS two FROM "Lager Süd"."棚";
CREATE VIEW over_areas AS SELECT two FROM areas;
CREATE MACRO next_number() AS nextval('numbers');
CREATE TABLE uses_macros (a INTEGER DEFAULT typed(2) CHECK (typed(a) > 0), b BIGINT DEFAULT next_number());

COMMENT ON TABLE customers IS 'Who buys; it''s "them"';
COMMENT ON COLUMN "order"."li""ne" IS 'two
lines \\ */';
COMMENT ON VIEW counted IS 'Größe';
COMMENT ON MACRO plus IS 'Adds';
COMMENT ON INDEX by_customer IS 'Fast';
