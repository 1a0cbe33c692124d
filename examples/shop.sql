-- A small shop, in DuckDB's SQL. Try: pubgate check examples/shop.sql

CREATE TABLE customers (
    id BIGINT PRIMARY KEY,
    email VARCHAR NOT NULL UNIQUE,
    address STRUCT(street VARCHAR, city VARCHAR)
);
COMMENT ON TABLE customers IS 'People who have ordered';

CREATE TABLE orders (
    id BIGINT PRIMARY KEY,
    customer_id BIGINT NOT NULL REFERENCES customers,
    quantity INTEGER CHECK (quantity > 0),
    unit_cents BIGINT,
    total_cents BIGINT GENERATED ALWAYS AS (quantity * unit_cents),
    status VARCHAR DEFAULT 'new'
);

CREATE VIEW open_orders AS SELECT * FROM orders WHERE status = 'new';

CREATE MACRO with_tax(cents, rate := 0.2::DOUBLE) AS round(cents * (1 + rate));

CREATE INDEX orders_by_customer ON orders (customer_id);
