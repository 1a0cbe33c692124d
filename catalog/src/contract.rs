//! The field lists of one wire, read from its contract file. The reader and the writer both follow
//! these lists.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde::Deserialize;

use crate::model::Value;

/// The six categories of a response, in order: the response's field, and the record name of its
/// rows.
pub(crate) const CATEGORIES: [(&str, &str); 6] = [
    ("schemas", "SchemaInfo"),
    ("tables", "TableInfo"),
    ("views", "ViewInfo"),
    ("functions", "FunctionInfo"),
    ("macros", "MacroInfo"),
    ("indexes", "IndexInfo"),
];

/// The records of one wire, and the names by which the SDKs identify it.
#[derive(Debug)]
pub(crate) struct Contract {
    pub(crate) hash: Option<&'static str>,
    pub(crate) codec_revision: &'static str,
    pub(crate) records: Vec<Record>,
    /// The request record of each method that reads a catalog, named after that method.
    pub(crate) requests: Vec<Record>,
    /// The methods that change a catalog.
    pub(crate) write_methods: Vec<&'static str>,
    /// The methods that a worker need not implement.
    pub(crate) optional_methods: Vec<&'static str>,
    /// The methods that call a worker's functions.
    pub(crate) function_methods: Vec<&'static str>,
}

/// The fields of one kind of row.
#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) name: &'static str,
    pub(crate) fields: Vec<Member>,
    /// The Arrow schema exactly as it is to be written.
    pub(crate) schema: SchemaRef,
    /// The number of Arrow field nodes in a batch of this record.
    pub(crate) nodes: usize,
    schema_message: OnceLock<Vec<u8>>,
}

/// A field of a record, or a child of a list, map or struct field.
#[derive(Debug, Deserialize)]
pub(crate) struct Member {
    pub(crate) name: &'static str,
    #[serde(rename = "type")]
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
    /// The values of an enumeration; empty if any text is allowed. For a list of enumeration
    /// values, they are set on the list's item member.
    #[serde(skip)]
    pub(crate) allowed: Vec<&'static str>,
    /// The member's position among a batch's field nodes, which Arrow lists depth first.
    #[serde(skip)]
    pub(crate) node: usize,
}

/// The types that contracts use.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase", bound(deserialize = "'de: 'static"))]
pub(crate) enum Kind {
    Bool,
    Int16,
    Int32,
    Int64,
    UInt64,
    Utf8,
    Binary,
    /// Microseconds in UTC, the only kind of timestamp in a contract.
    Timestamp {},
    List(Box<Member>),
    Map {
        key: Box<Member>,
        value: Box<Member>,
    },
    Struct(Vec<Member>),
    Dictionary {
        index: Box<Kind>,
        value: Box<Kind>,
    },
}

#[derive(Deserialize)]
struct ContractFile {
    contract_hash: Option<&'static str>,
    codec_revision: &'static str,
    envelope: Vec<Member>,
    response: Vec<Member>,
    categories: BTreeMap<&'static str, Vec<Member>>,
    records: BTreeMap<&'static str, Vec<Member>>,
    requests: BTreeMap<&'static str, Vec<Member>>,
    write_methods: Vec<&'static str>,
    optional_methods: Vec<&'static str>,
    function_methods: Vec<&'static str>,
    enums: BTreeMap<&'static str, Vec<&'static str>>,
}

impl Contract {
    pub(crate) fn parse(json: &'static str) -> Contract {
        let mut file: ContractFile =
            serde_json::from_str(json).expect("contract files are well formed");
        let categories = CATEGORIES.map(|(category, name)| {
            (name, file.categories.remove(category).expect("contracts list every category"))
        });
        let records = [("Envelope", file.envelope), ("Response", file.response)]
            .into_iter()
            .chain(categories)
            .chain(file.records);
        let record = |(name, fields)| Record::new(name, fields, &file.enums);
        Contract {
            hash: file.contract_hash,
            codec_revision: file.codec_revision,
            records: records.map(record).collect(),
            requests: file.requests.into_iter().map(record).collect(),
            write_methods: file.write_methods,
            optional_methods: file.optional_methods,
            function_methods: file.function_methods,
        }
    }

    /// Finds a record by name: `Envelope`, `Response`, a category's row such as `TableInfo`, or a
    /// nested record such as `SqlExpression`.
    pub(crate) fn record(&self, name: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.name == name)
    }
}

impl Record {
    fn new(
        name: &'static str,
        mut fields: Vec<Member>,
        enums: &BTreeMap<&'static str, Vec<&'static str>>,
    ) -> Self {
        fields.iter_mut().for_each(|field| field.attach_enums(name, enums));
        let nodes = fields.iter_mut().fold(0, |next, field| field.number_nodes(next));
        let schema = Arc::new(Schema::new(fields.iter().map(Member::to_field).collect::<Vec<_>>()));
        Self { name, fields, schema, nodes, schema_message: OnceLock::new() }
    }

    /// The schema as an Arrow IPC message header, without its framing.
    pub(crate) fn schema_message(&self) -> &[u8] {
        self.schema_message.get_or_init(|| {
            let message = IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(
                &self.schema,
                &mut DictionaryTracker::new(false),
                &IpcWriteOptions::default(),
            );
            message.ipc_message
        })
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Member> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Member {
    pub(crate) fn to_field(&self) -> Field {
        Field::new(self.name, self.kind.to_data_type(), self.nullable)
    }

    /// The value that is written when the field is not set. [`crate::model::Extra`] omits fields
    /// that have this value.
    pub(crate) fn blank(&self) -> Value {
        if self.nullable {
            return Value::Null;
        }
        let kind = match &self.kind {
            Kind::Dictionary { value, .. } => value,
            kind => kind,
        };
        match kind {
            Kind::Bool => Value::Bool(false),
            Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::Timestamp {} => Value::Int(0),
            Kind::UInt64 => Value::UInt(0),
            Kind::Utf8 => Value::Text(self.allowed.first().copied().unwrap_or_default().to_owned()),
            Kind::Binary | Kind::Dictionary { .. } => Value::Bytes(Vec::new()),
            Kind::List(_) => Value::List(Vec::new()),
            Kind::Map { .. } => Value::Map(Vec::new()),
            Kind::Struct(members) => {
                Value::Struct(members.iter().map(|member| (member.name, member.blank())).collect())
            }
        }
    }

    /// Numbers this member and its children, starting at `first`. Returns the next unused number.
    fn number_nodes(&mut self, first: usize) -> usize {
        self.node = first;
        match &mut self.kind {
            Kind::List(item) => item.number_nodes(first + 1),
            // A map's entries are a struct with a node of its own.
            Kind::Map { key, value } => value.number_nodes(key.number_nodes(first + 2)),
            Kind::Struct(members) => {
                members.iter_mut().fold(first + 1, |next, member| member.number_nodes(next))
            }
            _ => first + 1,
        }
    }

    /// Copies the allowed values from the contract's `enums`. The keys of `enums` have the form
    /// `Record.field`, with a further part for a struct's field or a map's `key` or `value`.
    fn attach_enums(&mut self, parent: &str, enums: &BTreeMap<&'static str, Vec<&'static str>>) {
        let path = format!("{parent}.{}", self.name);
        let mut inner = self;
        while matches!(inner.kind, Kind::List(_)) {
            let Kind::List(item) = &mut inner.kind else { return };
            inner = item;
        }
        match &mut inner.kind {
            Kind::Struct(members) => {
                members.iter_mut().for_each(|member| member.attach_enums(&path, enums))
            }
            Kind::Map { key, value } => {
                [key, value].into_iter().for_each(|member| member.attach_enums(&path, enums))
            }
            _ => inner.allowed = enums.get(path.as_str()).cloned().unwrap_or_default(),
        }
    }
}

impl Kind {
    pub(crate) fn to_data_type(&self) -> DataType {
        match self {
            Kind::Bool => DataType::Boolean,
            Kind::Int16 => DataType::Int16,
            Kind::Int32 => DataType::Int32,
            Kind::Int64 => DataType::Int64,
            Kind::UInt64 => DataType::UInt64,
            Kind::Utf8 => DataType::Utf8,
            Kind::Binary => DataType::Binary,
            Kind::Timestamp {} => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Kind::List(item) => DataType::List(Arc::new(item.to_field())),
            Kind::Map { key, value } => DataType::Map(
                Arc::new(Field::new_struct(
                    "entries",
                    vec![key.to_field(), value.to_field()],
                    false,
                )),
                false,
            ),
            Kind::Struct(members) => {
                DataType::Struct(members.iter().map(Member::to_field).collect())
            }
            Kind::Dictionary { index, value } => {
                DataType::Dictionary(Box::new(index.to_data_type()), Box::new(value.to_data_type()))
            }
        }
    }
}
