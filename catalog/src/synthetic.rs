//! Large synthetic catalogs for benchmarks and tests. The same arguments always produce the same
//! bytes.
//!
//! Each catalog resembles a data warehouse as the protocol's usual SDK encodes it. In `vgi.v3` that
//! is 30 KB per table, nearly all of it constraint records. In `vgi.v2` it is 3 KB per table,
//! nearly all of it columns.

use arrow_schema::Field;

use crate::builder::{
    Argument, CatalogBuilder, Column, Constraint, Function, Index, Macro, Parameter, Schema, Table,
    View,
};
use crate::encode::Writer;
use crate::model::FunctionType;
use crate::report::Report;
use crate::{Wire, sql_field};

const SUBJECTS: &[&str] = &[
    "berth", "cargo", "crane", "crew", "customs", "engine", "ferry", "freight", "fuel", "harbour",
    "hold", "manifest", "mooring", "pallet", "passage", "pilot", "quay", "tariff", "tide",
    "tonnage", "tug", "vessel", "voyage", "yard",
];
const QUALITIES: &[&str] = &[
    "annual", "booked", "cleared", "coastal", "declared", "delayed", "expected", "hourly",
    "inbound", "insured", "laden", "logged", "nightly", "outbound", "quoted", "revised",
    "seasonal", "sealed", "surveyed", "weekly",
];
const TYPES: &[&str] = &[
    "BIGINT",
    "INTEGER",
    "VARCHAR",
    "VARCHAR",
    "VARCHAR",
    "DOUBLE",
    "BOOLEAN",
    "DATE",
    "TIMESTAMPTZ",
    "DECIMAL(18,4)",
    "VARCHAR[]",
    "STRUCT(north DOUBLE, east DOUBLE)",
];

/// Returns the envelope of a valid catalog at version 1, with `tables` tables and a proportional
/// number of other objects.
pub fn catalog(tables: usize, wire: Wire) -> Vec<u8> {
    // The Rust SDK pads every buffer to 64 bytes. That padding is a third of its envelopes, so
    // imitate it.
    let writer = if wire.is_legacy() { Writer::new(wire) } else { Writer { wire, alignment: 64 } };
    let (_, bytes) = builder(tables, wire)
        .encode(writer, &Report::default())
        .expect("every wire can express it");
    bytes
}

/// The builder that [`catalog`] encodes, for callers that want to add objects.
pub fn builder(tables: usize, wire: Wire) -> CatalogBuilder {
    let types = TYPES.iter().map(|name| sql_field("", name).expect("these are types")).collect();
    let mut generator = Generator { state: 1, types, legacy: wire.is_legacy() };
    let tables_per_schema = if wire.is_legacy() { 100 } else { 250 };
    let mut catalog = CatalogBuilder::new(1);
    for first in (0..tables).step_by(tables_per_schema) {
        let schema = if first == 0 { "main".to_owned() } else { generator.name(first) };
        catalog = catalog.schema(Schema::new(&*schema).comment(generator.prose(8)));
        let mut earlier = Vec::new();
        for number in first..tables.min(first + tables_per_schema) {
            let name = generator.name(number);
            catalog = catalog.table(generator.table(&name, &earlier).in_schema(&*schema));
            catalog = generator.add_related_objects(catalog, &schema, &name, number);
            earlier.push(name);
        }
    }
    catalog
}

struct Generator {
    state: u64,
    types: Vec<Field>,
    legacy: bool,
}

impl Generator {
    /// Returns a pseudo-random number below `bound`. The generator is a local linear congruential
    /// one, so that upgrading a dependency cannot change the output.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    fn name(&mut self, number: usize) -> String {
        format!("{}_{}_{number}", self.pick(QUALITIES), self.pick(SUBJECTS))
    }

    fn prose(&mut self, words: usize) -> String {
        (0..words)
            .map(|word| *self.pick([QUALITIES, SUBJECTS][word % 2]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn field(&mut self, name: String) -> Field {
        let position = self.below(self.types.len());
        self.types[position].clone().with_name(name)
    }

    fn table(&mut self, name: &str, earlier: &[String]) -> Table {
        let [number, text] = [0, 2].map(|position| self.types[position].clone());
        let typed = |like: &Field, name: &str| Column::from(like.clone().with_name(name));
        let mut columns = vec![
            typed(&number, "id"),
            typed(&number, "parent_id"),
            typed(&text, "code"),
            typed(&number, "units"),
        ];
        if self.chance(10) {
            columns.push(typed(&number, "dozens").generated("units * 12"));
        }
        if self.chance(10) {
            columns.push(typed(&text, "stage").default(format!("'{}'", self.pick(QUALITIES))));
        }
        let width = if self.legacy { 6 + self.below(37) } else { 12 };
        while columns.len() < width {
            let name = self.name(columns.len());
            columns.push(self.field(name).into());
        }

        let mut table = Table::new(name).comment(self.prose(12)).tag("team", *self.pick(SUBJECTS));
        for column in columns {
            table =
                table.column(if self.chance(45) { column.comment(self.prose(6)) } else { column });
        }
        table =
            table.cardinality(self.below(50_000_000) as i64).primary_key(["id"]).not_null("code");
        let percent = if self.legacy { 25 } else { 67 };
        if self.chance(percent) {
            let key = Constraint::unique(["code"]);
            table = table.constraint(if self.legacy {
                key
            } else {
                key.named(format!("one_code_in_{name}"))
            });
        }
        if self.chance(percent) {
            table = table.check(format!(
                "units {} {}",
                self.pick(&[">", ">=", "<", "<>"]),
                self.below(1000)
            ));
        }
        if self.chance(percent) && !earlier.is_empty() {
            table = table.foreign_key(["parent_id"], self.pick(earlier).as_str());
        }
        table
    }

    /// Adds the views, indexes, macros and functions that go with a table of this number.
    fn add_related_objects(
        &mut self,
        mut catalog: CatalogBuilder,
        schema: &str,
        table: &str,
        number: usize,
    ) -> CatalogBuilder {
        if number.is_multiple_of(10) {
            let query =
                format!("SELECT id, code, units FROM {table} WHERE units > {}", self.below(500));
            catalog = catalog.view(
                View::new(format!("busy_{table}"), query).in_schema(schema).comment(self.prose(8)),
            );
        }
        if number.is_multiple_of(if self.legacy { 5 } else { 10 }) {
            catalog = catalog.index(
                Index::new(format!("{table}_by_parent"), table, ["parent_id"]).in_schema(schema),
            );
        }
        if number.is_multiple_of(50) {
            let limit = Parameter::new("n").default(1 + self.below(100) as i64);
            let query = format!("SELECT * FROM {table} ORDER BY units DESC LIMIT n");
            catalog = catalog
                .macro_(Macro::table(format!("largest_{table}"), [limit], query).in_schema(schema));
        }
        if number.is_multiple_of(5) {
            catalog = catalog.function(self.function(number).in_schema(schema));
        }
        catalog
    }

    fn function(&mut self, number: usize) -> Function {
        use FunctionType::{Aggregate, Scalar, Table};
        let (name, kind) =
            (self.name(number), *self.pick(&[Scalar, Scalar, Scalar, Aggregate, Table]));
        let mut function = Function::new(&name, kind)
            .description(self.prose(14))
            .example(format!("SELECT {name}(1)"), self.prose(4))
            .argument(self.field("value".to_owned()));
        if self.chance(40) {
            let name = (*self.pick(SUBJECTS)).to_owned();
            function = function.argument(self.field(name));
        }
        if self.chance(20) {
            let digits = Argument::from(self.types[0].clone().with_name("digits"));
            function = function.argument(digits.constant().default(self.below(4) as i64));
        }
        if kind == Table {
            function
        } else {
            function.returns_columns([self.field("result".to_owned())])
        }
    }
}
