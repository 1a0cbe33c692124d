CREATE TABLE customers(id BIGINT PRIMARY KEY, email VARCHAR NOT NULL UNIQUE, city VARCHAR);
CREATE TABLE orders(id BIGINT PRIMARY KEY, customer_id BIGINT NOT NULL, item VARCHAR NOT NULL, quantity INTEGER, unit_cents BIGINT, status VARCHAR DEFAULT('new'), FOREIGN KEY (customer_id) REFERENCES customers(id), CHECK((quantity > 0)));
CREATE VIEW open_orders AS SELECT * FROM orders WHERE (status = 'new');

