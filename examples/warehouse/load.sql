COPY customers FROM 'examples/warehouse/customers.parquet' (FORMAT 'parquet');
COPY orders FROM 'examples/warehouse/orders.parquet' (FORMAT 'parquet');
