//! Uses every public item of one release, and so compiles only while all of them keep their types.
//! `write_api.py` generated it. Never edit it: a change that breaks it breaks users' programs.
#![allow(warnings, clippy::all)]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

fn any<T>() -> T { loop {} }
fn is<T: ?Sized>(_: &T) {}
fn send<T: Send>(future: T) -> T { future }
macro_rules! implements { ($type:ty: $($bound:tt)+) => {
    const _: () = { fn check<T: ?Sized + $($bound)+>() {} let _ = check::<$type>; };
} }

const _: () = { fn f(value: &pubgate::Config) { match value {
    pubgate::Config { .. } => {  }
} } };
const _: () = { fn f(a0: &str) -> Result<pubgate::Config, pubgate::ConfigError> { <pubgate::Config>::from_toml(a0) } };
implements!(pubgate::Config: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate::ConfigError) { match value {
    pubgate::ConfigError { .. } => {  }
} } };
implements!(pubgate::ConfigError: Clone + Debug + Display + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate::Gateway) { match value {
    pubgate::Gateway { .. } => {  }
} } };
const _: () = { async fn f(a0: pubgate::Config) -> anyhow::Result<pubgate::Gateway> { send(<pubgate::Gateway>::start(a0)).await } };
const _: () = { async fn f(a0: &pubgate::Config) -> anyhow::Result<Vec<String>> { send(<pubgate::Gateway>::check(a0)).await } };
const _: () = { fn f<'s>(a0: &'s pubgate::Gateway) -> &'s url::Url { <pubgate::Gateway>::public_url(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate::Gateway) -> &'s url::Url { <pubgate::Gateway>::internal_url(a0) } };
const _: () = { async fn f<'s>(a0: &'s pubgate::Gateway) -> anyhow::Result<Vec<pubgate_openapi::Identity>> { send(<pubgate::Gateway>::ready(a0)).await } };
const _: () = { async fn f(a0: pubgate::Gateway) { send(<pubgate::Gateway>::shutdown(a0)).await } };
implements!(pubgate::Gateway: Send + Sync + Unpin);
const _: () = { fn f() -> std::process::ExitCode { pubgate::run_cli() } };
const _: () = { fn f(value: &pubgate_catalog::Catalog) { match value {
    pubgate_catalog::Catalog { version: f0, etag: f1, schemas: f2, tables: f3, views: f4, functions: f5, macros: f6, indexes: f7, extra: f8, .. } => { is::<i64>(f0); is::<Option<String>>(f1); is::<Vec<pubgate_catalog::model::Schema>>(f2); is::<Vec<pubgate_catalog::model::Table>>(f3); is::<Vec<pubgate_catalog::model::View>>(f4); is::<Vec<pubgate_catalog::model::Function>>(f5); is::<Vec<pubgate_catalog::model::Macro>>(f6); is::<Vec<pubgate_catalog::model::Index>>(f7); is::<pubgate_catalog::model::Extra>(f8); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::Catalog) -> pubgate_catalog::Counts { <pubgate_catalog::Catalog>::counts(a0) } };
implements!(pubgate_catalog::Catalog: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::Counts) { match value {
    pubgate_catalog::Counts { schemas: f0, tables: f1, views: f2, functions: f3, macros: f4, indexes: f5 } => { is::<u64>(f0); is::<u64>(f1); is::<u64>(f2); is::<u64>(f3); is::<u64>(f4); is::<u64>(f5); let _: pubgate_catalog::Counts = pubgate_catalog::Counts { schemas: any(), tables: any(), views: any(), functions: any(), macros: any(), indexes: any() }; }
} } };
implements!(pubgate_catalog::Counts: Clone + Copy + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::Finding) { match value {
    pubgate_catalog::Finding { rule: f0, message: f1, schema: f2, object: f3, constraint_id: f4, column_path: f5, .. } => { is::<pubgate_catalog::Rule>(f0); is::<String>(f1); is::<Option<Vec<String>>>(f2); is::<Option<String>>(f3); is::<Option<String>>(f4); is::<Option<Vec<String>>>(f5); }
} } };
const _: () = { fn f(a0: pubgate_catalog::Rule, a1: impl Into<String>) -> pubgate_catalog::Finding { <pubgate_catalog::Finding>::new(a0, a1) } };
const _: () = { fn check<Checked: From<pubgate_catalog::Finding>>(_: &Checked) {} fn f(value: &pubgate_catalog::Invalid) { check::<_>(value) } };
implements!(pubgate_catalog::Finding: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::Header) { match value {
    pubgate_catalog::Header { catalog_version: f0, etag: f1, not_modified: f2, .. } => { is::<i64>(f0); is::<Option<String>>(f1); is::<bool>(f2); }
} } };
const _: () = { fn f(a0: &[u8]) -> Result<pubgate_catalog::Header, pubgate_catalog::Invalid> { <pubgate_catalog::Header>::read(a0) } };
implements!(pubgate_catalog::Header: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::Invalid) { match value {
    pubgate_catalog::Invalid { findings: f0, warnings: f1, .. } => { is::<Vec<pubgate_catalog::Finding>>(f0); is::<Vec<pubgate_catalog::Finding>>(f1); }
} } };
const _: () = { fn check<Checked: From<pubgate_catalog::Invalid>>(_: &Checked) {} fn f(value: &pubgate_catalog::profiles::ProfileError) { check::<_>(value) } };
implements!(pubgate_catalog::Invalid: Clone + Debug + Display + Eq + From<pubgate_catalog::Finding> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize + std::error::Error);
const _: () = { fn f(value: &pubgate_catalog::Rule) { match value {
    pubgate_catalog::Rule::Malformed {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::Malformed {  }; }
    pubgate_catalog::Rule::LimitExceeded {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::LimitExceeded {  }; }
    pubgate_catalog::Rule::ContractMismatch {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ContractMismatch {  }; }
    pubgate_catalog::Rule::RecordShape {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::RecordShape {  }; }
    pubgate_catalog::Rule::ForbiddenNull {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ForbiddenNull {  }; }
    pubgate_catalog::Rule::UnknownEnumValue {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::UnknownEnumValue {  }; }
    pubgate_catalog::Rule::TransportMetadata {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::TransportMetadata {  }; }
    pubgate_catalog::Rule::NotModified {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::NotModified {  }; }
    pubgate_catalog::Rule::DeclaredMismatch {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DeclaredMismatch {  }; }
    pubgate_catalog::Rule::Inexpressible {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::Inexpressible {  }; }
    pubgate_catalog::Rule::EncodingVariation {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::EncodingVariation {  }; }
    pubgate_catalog::Rule::RepeatedMapKey {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::RepeatedMapKey {  }; }
    pubgate_catalog::Rule::InvalidName {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::InvalidName {  }; }
    pubgate_catalog::Rule::DuplicateSchema {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DuplicateSchema {  }; }
    pubgate_catalog::Rule::SchemaParent {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::SchemaParent {  }; }
    pubgate_catalog::Rule::UnknownSchema {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::UnknownSchema {  }; }
    pubgate_catalog::Rule::DuplicateName {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DuplicateName {  }; }
    pubgate_catalog::Rule::NestedSchema {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::NestedSchema {  }; }
    pubgate_catalog::Rule::SchemaCaseCollision {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::SchemaCaseCollision {  }; }
    pubgate_catalog::Rule::TableSpelling {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::TableSpelling {  }; }
    pubgate_catalog::Rule::ObjectCount {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ObjectCount {  }; }
    pubgate_catalog::Rule::ScanPlanning {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ScanPlanning {  }; }
    pubgate_catalog::Rule::RequiredFilter {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::RequiredFilter {  }; }
    pubgate_catalog::Rule::LegacyRequiredFilter {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::LegacyRequiredFilter {  }; }
    pubgate_catalog::Rule::StatisticsShape {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::StatisticsShape {  }; }
    pubgate_catalog::Rule::DefinitionRevision {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DefinitionRevision {  }; }
    pubgate_catalog::Rule::UnlistedFunction {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::UnlistedFunction {  }; }
    pubgate_catalog::Rule::Nullability {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::Nullability {  }; }
    pubgate_catalog::Rule::ColumnMetadata {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ColumnMetadata {  }; }
    pubgate_catalog::Rule::ColumnTags {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ColumnTags {  }; }
    pubgate_catalog::Rule::ColumnDefault {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ColumnDefault {  }; }
    pubgate_catalog::Rule::LegacyDefault {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::LegacyDefault {  }; }
    pubgate_catalog::Rule::LogicalType {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::LogicalType {  }; }
    pubgate_catalog::Rule::ConstraintLimit {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintLimit {  }; }
    pubgate_catalog::Rule::ConstraintOwner {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintOwner {  }; }
    pubgate_catalog::Rule::ConstraintNestedSchema {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintNestedSchema {  }; }
    pubgate_catalog::Rule::DuplicateConstraintId {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DuplicateConstraintId {  }; }
    pubgate_catalog::Rule::DuplicateConstraintName {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::DuplicateConstraintName {  }; }
    pubgate_catalog::Rule::ConstraintNotEnforced {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintNotEnforced {  }; }
    pubgate_catalog::Rule::ConstraintShape {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintShape {  }; }
    pubgate_catalog::Rule::ConstraintColumn {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintColumn {  }; }
    pubgate_catalog::Rule::SecondPrimaryKey {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::SecondPrimaryKey {  }; }
    pubgate_catalog::Rule::ConstraintOnGenerated {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ConstraintOnGenerated {  }; }
    pubgate_catalog::Rule::ForeignKeyReference {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ForeignKeyReference {  }; }
    pubgate_catalog::Rule::ForeignKeyAction {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ForeignKeyAction {  }; }
    pubgate_catalog::Rule::ForeignKeyTarget {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ForeignKeyTarget {  }; }
    pubgate_catalog::Rule::LegacyForeignKey {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::LegacyForeignKey {  }; }
    pubgate_catalog::Rule::ExpressionContext {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ExpressionContext {  }; }
    pubgate_catalog::Rule::CheckGrammar {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::CheckGrammar {  }; }
    pubgate_catalog::Rule::CheckColumn {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::CheckColumn {  }; }
    pubgate_catalog::Rule::WiderSpelling {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::WiderSpelling {  }; }
    pubgate_catalog::Rule::GeneratedEncoding {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedEncoding {  }; }
    pubgate_catalog::Rule::GeneratedLegacyKey {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedLegacyKey {  }; }
    pubgate_catalog::Rule::GeneratedColumnType {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedColumnType {  }; }
    pubgate_catalog::Rule::GeneratedGrammar {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedGrammar {  }; }
    pubgate_catalog::Rule::GeneratedReference {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedReference {  }; }
    pubgate_catalog::Rule::GeneratedCycle {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedCycle {  }; }
    pubgate_catalog::Rule::NoStoredColumn {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::NoStoredColumn {  }; }
    pubgate_catalog::Rule::GeneratedResultType {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedResultType {  }; }
    pubgate_catalog::Rule::GeneratedRowId {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::GeneratedRowId {  }; }
    pubgate_catalog::Rule::BarrierView {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::BarrierView {  }; }
    pubgate_catalog::Rule::ArgumentMonotonicity {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::ArgumentMonotonicity {  }; }
    pubgate_catalog::Rule::FunctionShape {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::FunctionShape {  }; }
    pubgate_catalog::Rule::MacroOverloads {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroOverloads {  }; }
    pubgate_catalog::Rule::MacroOverloadHeader {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroOverloadHeader {  }; }
    pubgate_catalog::Rule::MacroDefinition {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroDefinition {  }; }
    pubgate_catalog::Rule::MacroParameter {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroParameter {  }; }
    pubgate_catalog::Rule::MacroDefaultExpression {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroDefaultExpression {  }; }
    pubgate_catalog::Rule::MacroUnsupported {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroUnsupported {  }; }
    pubgate_catalog::Rule::MacroLimit {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::MacroLimit {  }; }
    pubgate_catalog::Rule::IndexDefinition {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::IndexDefinition {  }; }
    pubgate_catalog::Rule::IndexTarget {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::IndexTarget {  }; }
    pubgate_catalog::Rule::IndexUnsupported {  } => { let _: pubgate_catalog::Rule = pubgate_catalog::Rule::IndexUnsupported {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::Rule] = <pubgate_catalog::Rule>::ALL;
const _: () = { fn f(a0: pubgate_catalog::Rule) -> &'static str { <pubgate_catalog::Rule>::code(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Rule) -> pubgate_catalog::Severity { <pubgate_catalog::Rule>::severity(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Rule) -> &'static str { <pubgate_catalog::Rule>::remedy(a0) } };
implements!(pubgate_catalog::Rule: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::Severity) { match value {
    pubgate_catalog::Severity::Warning {  } => { let _: pubgate_catalog::Severity = pubgate_catalog::Severity::Warning {  }; }
    pubgate_catalog::Severity::Error {  } => { let _: pubgate_catalog::Severity = pubgate_catalog::Severity::Error {  }; }
} } };
implements!(pubgate_catalog::Severity: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::SqlTypeError) { match value {
    pubgate_catalog::SqlTypeError { .. } => {  }
} } };
implements!(pubgate_catalog::SqlTypeError: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_catalog::Summary) { match value {
    pubgate_catalog::Summary { catalog_version: f0, etag: f1, counts: f2, required_profiles: f3, warnings: f4, .. } => { is::<i64>(f0); is::<Option<String>>(f1); is::<pubgate_catalog::Counts>(f2); is::<Vec<String>>(f3); is::<Vec<pubgate_catalog::Finding>>(f4); }
} } };
implements!(pubgate_catalog::Summary: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::UnknownWire) { match value {
    pubgate_catalog::UnknownWire { .. } => {  }
} } };
implements!(pubgate_catalog::UnknownWire: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_catalog::Wire) { match value {
    pubgate_catalog::Wire { .. } => {  }
} } };
const _: pubgate_catalog::Wire = <pubgate_catalog::Wire>::REFERENCE;
const _: () = { fn f() -> impl std::iter::DoubleEndedIterator<Item = pubgate_catalog::Wire> + std::iter::ExactSizeIterator + Clone { <pubgate_catalog::Wire>::all() } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> &'static str { <pubgate_catalog::Wire>::as_str(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> &'static str { <pubgate_catalog::Wire>::protocol(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> &'static str { <pubgate_catalog::Wire>::revision(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> Option<&'static str> { <pubgate_catalog::Wire>::contract_hash(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> &'static str { <pubgate_catalog::Wire>::codec_revision(a0) } };
const _: () = { fn f(a0: pubgate_catalog::Wire) -> bool { <pubgate_catalog::Wire>::is_legacy(a0) } };
implements!(pubgate_catalog::Wire: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + std::str::FromStr<Err = pubgate_catalog::UnknownWire>);
const _: () = { use pubgate_catalog::arrow_array; };
const _: () = { use pubgate_catalog::arrow_schema; };
const _: () = { use pubgate_catalog::builder; };
const _: () = { fn f(value: &pubgate_catalog::builder::Argument) { match value {
    pubgate_catalog::builder::Argument { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: pubgate_catalog::arrow_schema::DataType) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::new(a0, a1) } };
const _: () = { fn f(a0: &str, a1: &str) -> Result<pubgate_catalog::builder::Argument, pubgate_catalog::SqlTypeError> { <pubgate_catalog::builder::Argument>::sql(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Argument) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::named(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Argument) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::varargs(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Argument) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::constant(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Argument, a1: impl Into<String>) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Argument, a1: impl Into<pubgate_catalog::builder::Literal>) -> pubgate_catalog::builder::Argument { <pubgate_catalog::builder::Argument>::default(a0, a1) } };
implements!(pubgate_catalog::builder::Argument: Clone + Debug + From<pubgate_catalog::arrow_schema::Field> + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::builder::Built) { match value {
    pubgate_catalog::builder::Built { bytes: f0, wire: f1, catalog: f2, summary: f3, .. } => { is::<Vec<u8>>(f0); is::<pubgate_catalog::Wire>(f1); is::<pubgate_catalog::Catalog>(f2); is::<pubgate_catalog::Summary>(f3); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::builder::Built) -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::builder::Built>::capabilities(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::builder::Built, a1: &pubgate_catalog::profiles::Capabilities) -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::builder::Built>::select(a0, a1) } };
implements!(pubgate_catalog::builder::Built: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::Call) { match value {
    pubgate_catalog::builder::Call { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_catalog::builder::Call { <pubgate_catalog::builder::Call>::new(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Call, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Call { <pubgate_catalog::builder::Call>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Call, a1: impl Into<pubgate_catalog::builder::Literal>) -> pubgate_catalog::builder::Call { <pubgate_catalog::builder::Call>::argument(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Call, a1: impl Into<String>, a2: impl Into<pubgate_catalog::builder::Literal>) -> pubgate_catalog::builder::Call { <pubgate_catalog::builder::Call>::named_argument(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Call, a1: impl Into<String>) -> pubgate_catalog::builder::Call { <pubgate_catalog::builder::Call>::extension(a0, a1) } };
const _: () = { fn check<Checked: From<pubgate_catalog::builder::Call>>(_: &Checked) {} fn f(value: &pubgate_catalog::model::TableFunction) { check::<_>(value) } };
implements!(pubgate_catalog::builder::Call: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::CatalogBuilder) { match value {
    pubgate_catalog::builder::CatalogBuilder { .. } => {  }
} } };
const _: () = { fn f(a0: i64) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::new(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: impl Into<String>) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::etag(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::Schema) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::Table) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::table(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::View) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::view(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::Function) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::function(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::Macro) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::macro_(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::builder::Index) -> pubgate_catalog::builder::CatalogBuilder { <pubgate_catalog::builder::CatalogBuilder>::index(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::builder::CatalogBuilder, a1: pubgate_catalog::Wire) -> Result<pubgate_catalog::builder::Built, pubgate_catalog::Invalid> { <pubgate_catalog::builder::CatalogBuilder>::build(a0, a1) } };
implements!(pubgate_catalog::builder::CatalogBuilder: Clone + Debug + Default + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::Column) { match value {
    pubgate_catalog::builder::Column { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: pubgate_catalog::arrow_schema::DataType) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::new(a0, a1) } };
const _: () = { fn f(a0: &str, a1: &str) -> Result<pubgate_catalog::builder::Column, pubgate_catalog::SqlTypeError> { <pubgate_catalog::builder::Column>::sql(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Column, a1: impl Into<String>) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Column, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Column, a1: impl Into<String>) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::default(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Column, a1: impl Into<String>) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::generated(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Column) -> pubgate_catalog::builder::Column { <pubgate_catalog::builder::Column>::row_id(a0) } };
const _: () = { fn check<Checked: From<pubgate_catalog::builder::Column>>(_: &Checked) {} fn f(value: &pubgate_catalog::arrow_schema::Field) { check::<_>(value) } };
implements!(pubgate_catalog::builder::Column: Clone + Debug + From<pubgate_catalog::arrow_schema::Field> + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::builder::Constraint) { match value {
    pubgate_catalog::builder::Constraint { .. } => {  }
} } };
const _: () = { fn f(a0: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::not_null(a0) } };
const _: () = { fn f(a0: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::primary_key(a0) } };
const _: () = { fn f(a0: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::unique(a0) } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::check(a0) } };
const _: () = { fn f(a0: impl IntoIterator<Item = impl Into<String>>, a1: impl Into<pubgate_catalog::builder::Reference>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::foreign_key(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Constraint, a1: impl Into<String>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::named(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Constraint, a1: impl Into<String>) -> pubgate_catalog::builder::Constraint { <pubgate_catalog::builder::Constraint>::id(a0, a1) } };
implements!(pubgate_catalog::builder::Constraint: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: &str = pubgate_catalog::builder::DEFAULT_SCHEMA;
const _: () = { fn f(value: &pubgate_catalog::builder::Function) { match value {
    pubgate_catalog::builder::Function { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: pubgate_catalog::model::FunctionType) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::new(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl Into<String>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::Function)) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::edit(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl Into<pubgate_catalog::builder::Argument>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::argument(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: pubgate_catalog::arrow_schema::DataType) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::returns(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl IntoIterator<Item = impl Into<pubgate_catalog::builder::Column>>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::returns_columns(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl Into<String>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::description(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::example(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Function, a1: pubgate_catalog::model::Visibility) -> pubgate_catalog::builder::Function { <pubgate_catalog::builder::Function>::visibility(a0, a1) } };
implements!(pubgate_catalog::builder::Function: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::Index) { match value {
    pubgate_catalog::builder::Index { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: impl Into<String>, a2: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::new(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl Into<String>) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::Index)) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::edit(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::unique(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl Into<String>) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::algorithm(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Index, a1: impl Into<String>) -> pubgate_catalog::builder::Index { <pubgate_catalog::builder::Index>::expression(a0, a1) } };
implements!(pubgate_catalog::builder::Index: Clone + Debug + Send + Sync + Unpin);
const _: () = { #[derive(Clone, Debug)] struct Mine; impl pubgate_catalog::builder::IntoPath for Mine {
    fn into_path(self: Self) -> pubgate_catalog::model::Path { any() }
} };
implements!(dyn pubgate_catalog::builder::IntoPath: pubgate_catalog::builder::IntoPath);
const _: () = { fn f(value: &pubgate_catalog::builder::Literal) { match value {
    pubgate_catalog::builder::Literal::Null {  } => { let _: pubgate_catalog::builder::Literal = pubgate_catalog::builder::Literal::Null {  }; }
    pubgate_catalog::builder::Literal::Bool { 0: f0 } => { is::<bool>(f0); let _: pubgate_catalog::builder::Literal = pubgate_catalog::builder::Literal::Bool { 0: any() }; }
    pubgate_catalog::builder::Literal::Int { 0: f0 } => { is::<i64>(f0); let _: pubgate_catalog::builder::Literal = pubgate_catalog::builder::Literal::Int { 0: any() }; }
    pubgate_catalog::builder::Literal::Float { 0: f0 } => { is::<f64>(f0); let _: pubgate_catalog::builder::Literal = pubgate_catalog::builder::Literal::Float { 0: any() }; }
    pubgate_catalog::builder::Literal::Text { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::builder::Literal = pubgate_catalog::builder::Literal::Text { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_catalog::builder::Literal: Clone + Debug + From<&'static str> + From<String> + From<bool> + From<f64> + From<i64> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::str::FromStr<Err = pubgate_catalog::builder::NotALiteral>);
const _: () = { fn f(value: &pubgate_catalog::builder::Macro) { match value {
    pubgate_catalog::builder::Macro { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: impl IntoIterator<Item = pubgate_catalog::builder::Parameter>, a2: impl Into<String>) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::scalar(a0, a1, a2) } };
const _: () = { fn f(a0: impl Into<String>, a1: impl IntoIterator<Item = pubgate_catalog::builder::Parameter>, a2: impl Into<String>) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::table(a0, a1, a2) } };
const _: () = { fn f(a0: impl Into<String>, a1: pubgate_catalog::model::MacroType) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::new(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Macro, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Macro, a1: impl Into<String>) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Macro, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Macro, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::Macro)) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::edit(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Macro, a1: impl IntoIterator<Item = pubgate_catalog::builder::Parameter>, a2: impl Into<String>) -> pubgate_catalog::builder::Macro { <pubgate_catalog::builder::Macro>::overload(a0, a1, a2) } };
implements!(pubgate_catalog::builder::Macro: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::NotALiteral) { match value {
    pubgate_catalog::builder::NotALiteral { .. } => {  }
} } };
implements!(pubgate_catalog::builder::NotALiteral: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_catalog::builder::Parameter) { match value {
    pubgate_catalog::builder::Parameter { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_catalog::builder::Parameter { <pubgate_catalog::builder::Parameter>::new(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Parameter, a1: pubgate_catalog::arrow_schema::DataType) -> pubgate_catalog::builder::Parameter { <pubgate_catalog::builder::Parameter>::data_type(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Parameter, a1: &str) -> Result<pubgate_catalog::builder::Parameter, pubgate_catalog::SqlTypeError> { <pubgate_catalog::builder::Parameter>::sql_type(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Parameter, a1: impl Into<pubgate_catalog::builder::Literal>) -> pubgate_catalog::builder::Parameter { <pubgate_catalog::builder::Parameter>::default(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Parameter, a1: &str) -> Result<pubgate_catalog::builder::Parameter, pubgate_catalog::builder::NotALiteral> { <pubgate_catalog::builder::Parameter>::default_sql(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Parameter, a1: impl Into<String>) -> pubgate_catalog::builder::Parameter { <pubgate_catalog::builder::Parameter>::comment(a0, a1) } };
implements!(pubgate_catalog::builder::Parameter: Clone + Debug + From<&'static str> + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::Reference) { match value {
    pubgate_catalog::builder::Reference { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_catalog::builder::Reference { <pubgate_catalog::builder::Reference>::table(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Reference, a1: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Reference { <pubgate_catalog::builder::Reference>::columns(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Reference, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Reference { <pubgate_catalog::builder::Reference>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Reference, a1: pubgate_catalog::model::ForeignKeyAction) -> pubgate_catalog::builder::Reference { <pubgate_catalog::builder::Reference>::on_update(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Reference, a1: pubgate_catalog::model::ForeignKeyAction) -> pubgate_catalog::builder::Reference { <pubgate_catalog::builder::Reference>::on_delete(a0, a1) } };
implements!(pubgate_catalog::builder::Reference: Clone + Debug + From<&'static str> + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::builder::Schema) { match value {
    pubgate_catalog::builder::Schema { .. } => {  }
} } };
const _: () = { fn f(a0: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Schema { <pubgate_catalog::builder::Schema>::new(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Schema, a1: impl Into<String>) -> pubgate_catalog::builder::Schema { <pubgate_catalog::builder::Schema>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Schema, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Schema { <pubgate_catalog::builder::Schema>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Schema, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::Schema)) -> pubgate_catalog::builder::Schema { <pubgate_catalog::builder::Schema>::edit(a0, a1) } };
implements!(pubgate_catalog::builder::Schema: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::Table) { match value {
    pubgate_catalog::builder::Table { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::new(a0) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl Into<String>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::Table)) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::edit(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl Into<pubgate_catalog::builder::Column>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::column(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl IntoIterator<Item = impl Into<pubgate_catalog::builder::Column>>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::columns(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: pubgate_catalog::builder::Constraint) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::constraint(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::not_null(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::primary_key(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::unique(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl Into<String>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::check(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl IntoIterator<Item = impl Into<String>>, a2: impl Into<pubgate_catalog::builder::Reference>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::foreign_key(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl Into<Vec<u8>>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::definition_revision(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: pubgate_catalog::builder::Call) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::scan(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: i64) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::cardinality(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::Table, a1: impl IntoIterator<Item = impl pubgate_catalog::builder::IntoPath>) -> pubgate_catalog::builder::Table { <pubgate_catalog::builder::Table>::require_filter(a0, a1) } };
implements!(pubgate_catalog::builder::Table: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::builder::View) { match value {
    pubgate_catalog::builder::View { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: impl Into<String>) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::new(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl pubgate_catalog::builder::IntoPath) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::in_schema(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl Into<String>) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::comment(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::tag(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl std::ops::FnOnce(&mut pubgate_catalog::model::View)) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::edit(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl IntoIterator<Item = impl Into<String>>) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::aliases(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::column_comment(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::builder::View, a1: pubgate_catalog::model::ViewSecurity) -> pubgate_catalog::builder::View { <pubgate_catalog::builder::View>::security(a0, a1) } };
implements!(pubgate_catalog::builder::View: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(a0: &[u8], a1: pubgate_catalog::Wire) -> Result<pubgate_catalog::Summary, pubgate_catalog::Invalid> { pubgate_catalog::check(a0, a1) } };
const _: () = { fn f(a0: &[u8], a1: pubgate_catalog::Wire) -> Result<pubgate_catalog::Catalog, pubgate_catalog::Invalid> { pubgate_catalog::decode(a0, a1) } };
const _: () = { use pubgate_catalog::description; };
const _: () = { fn f(value: &pubgate_catalog::description::Built) { match value {
    pubgate_catalog::description::Built { bytes: f0, wire: f1, catalog_version: f2, warnings: f3, .. } => { is::<Vec<u8>>(f0); is::<pubgate_catalog::Wire>(f1); is::<i64>(f2); is::<Vec<pubgate_catalog::description::Diagnostic>>(f3); }
} } };
implements!(pubgate_catalog::description::Built: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::description::DescriptionError) { match value {
    pubgate_catalog::description::DescriptionError { diagnostics: f0, .. } => { is::<Vec<pubgate_catalog::description::Diagnostic>>(f0); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::description::DescriptionError) -> impl std::iter::Iterator<Item = &'s pubgate_catalog::description::Diagnostic> { <pubgate_catalog::description::DescriptionError>::errors(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::description::DescriptionError, a1: &str) -> String { <pubgate_catalog::description::DescriptionError>::render(a0, a1) } };
implements!(pubgate_catalog::description::DescriptionError: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize + std::error::Error);
const _: () = { fn f(value: &pubgate_catalog::description::Diagnostic) { match value {
    pubgate_catalog::description::Diagnostic { severity: f0, line: f1, column: f2, code: f3, message: f4, finding: f5, .. } => { is::<pubgate_catalog::Severity>(f0); is::<usize>(f1); is::<usize>(f2); is::<&'static str>(f3); is::<String>(f4); is::<Option<pubgate_catalog::Finding>>(f5); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::description::Diagnostic, a1: &str) -> String { <pubgate_catalog::description::Diagnostic>::render(a0, a1) } };
implements!(pubgate_catalog::description::Diagnostic: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(a0: &str, a1: Option<pubgate_catalog::Wire>) -> Result<pubgate_catalog::description::Built, pubgate_catalog::description::DescriptionError> { pubgate_catalog::description::build(a0, a1) } };
const _: () = { fn f(a0: &[u8]) -> Result<pubgate_catalog::Wire, pubgate_catalog::Invalid> { pubgate_catalog::detect_wire(a0) } };
const _: () = { fn f(a0: &pubgate_catalog::Catalog, a1: pubgate_catalog::Wire) -> Result<Vec<u8>, pubgate_catalog::Invalid> { pubgate_catalog::encode(a0, a1) } };
const _: () = { use pubgate_catalog::model; };
const _: () = { fn f(value: &pubgate_catalog::model::BindResult) { match value {
    pubgate_catalog::model::BindResult { output_schema: f0, extra: f1, .. } => { is::<pubgate_catalog::arrow_schema::Schema>(f0); is::<pubgate_catalog::model::Extra>(f1); }
} } };
implements!(pubgate_catalog::model::BindResult: Clone + Debug + From<pubgate_catalog::arrow_schema::Schema> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { use pubgate_catalog::model::Catalog; };
const _: () = { fn f(value: &pubgate_catalog::model::Constraint) { match value {
    pubgate_catalog::model::Constraint { reference: f0, definition: f1, enforcement: f2, validation: f3, referenced_constraint: f4, extra: f5, .. } => { is::<pubgate_catalog::model::ObjectRef>(f0); is::<pubgate_catalog::model::ConstraintDefinition>(f1); is::<pubgate_catalog::model::Enforcement>(f2); is::<pubgate_catalog::model::Validation>(f3); is::<Option<pubgate_catalog::model::ObjectRef>>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::model::Constraint) -> &'s str { <pubgate_catalog::model::Constraint>::id(a0) } };
implements!(pubgate_catalog::model::Constraint: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ConstraintDefinition) { match value {
    pubgate_catalog::model::ConstraintDefinition { kind: f0, column_paths: f1, declared_name: f2, check_expression: f3, foreign_key: f4, extra: f5, .. } => { is::<pubgate_catalog::model::ConstraintKind>(f0); is::<Vec<pubgate_catalog::model::Path>>(f1); is::<Option<String>>(f2); is::<Option<pubgate_catalog::model::SqlExpression>>(f3); is::<Option<pubgate_catalog::model::ForeignKey>>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
implements!(pubgate_catalog::model::ConstraintDefinition: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ConstraintKind) { match value {
    pubgate_catalog::model::ConstraintKind::NotNull {  } => { let _: pubgate_catalog::model::ConstraintKind = pubgate_catalog::model::ConstraintKind::NotNull {  }; }
    pubgate_catalog::model::ConstraintKind::PrimaryKey {  } => { let _: pubgate_catalog::model::ConstraintKind = pubgate_catalog::model::ConstraintKind::PrimaryKey {  }; }
    pubgate_catalog::model::ConstraintKind::Unique {  } => { let _: pubgate_catalog::model::ConstraintKind = pubgate_catalog::model::ConstraintKind::Unique {  }; }
    pubgate_catalog::model::ConstraintKind::Check {  } => { let _: pubgate_catalog::model::ConstraintKind = pubgate_catalog::model::ConstraintKind::Check {  }; }
    pubgate_catalog::model::ConstraintKind::ForeignKey {  } => { let _: pubgate_catalog::model::ConstraintKind = pubgate_catalog::model::ConstraintKind::ForeignKey {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::ConstraintKind] = <pubgate_catalog::model::ConstraintKind>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::ConstraintKind) -> &'static str { <pubgate_catalog::model::ConstraintKind>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::ConstraintKind> { <pubgate_catalog::model::ConstraintKind>::from_wire(a0) } };
implements!(pubgate_catalog::model::ConstraintKind: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Enforcement) { match value {
    pubgate_catalog::model::Enforcement::Enforced {  } => { let _: pubgate_catalog::model::Enforcement = pubgate_catalog::model::Enforcement::Enforced {  }; }
    pubgate_catalog::model::Enforcement::MetadataOnly {  } => { let _: pubgate_catalog::model::Enforcement = pubgate_catalog::model::Enforcement::MetadataOnly {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::Enforcement] = <pubgate_catalog::model::Enforcement>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::Enforcement) -> &'static str { <pubgate_catalog::model::Enforcement>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::Enforcement> { <pubgate_catalog::model::Enforcement>::from_wire(a0) } };
implements!(pubgate_catalog::model::Enforcement: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::EvaluationContext) { match value {
    pubgate_catalog::model::EvaluationContext { timezone: f0, collation: f1, default_order: f2, default_null_order: f3, preserve_insertion_order: f4, extra: f5, .. } => { is::<String>(f0); is::<String>(f1); is::<String>(f2); is::<String>(f3); is::<bool>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
implements!(pubgate_catalog::model::EvaluationContext: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Extra) { match value {
    pubgate_catalog::model::Extra { .. } => {  }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::model::Extra, a1: &str) -> Option<&'s pubgate_catalog::model::Value> { <pubgate_catalog::model::Extra>::get(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s mut pubgate_catalog::model::Extra, a1: &'static str, a2: pubgate_catalog::model::Value) { <pubgate_catalog::model::Extra>::insert(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s mut pubgate_catalog::model::Extra, a1: &str) -> Option<pubgate_catalog::model::Value> { <pubgate_catalog::model::Extra>::remove(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::model::Extra) -> impl std::iter::Iterator<Item = (&'static str, &'s pubgate_catalog::model::Value)> { <pubgate_catalog::model::Extra>::iter(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::model::Extra) -> bool { <pubgate_catalog::model::Extra>::is_empty(a0) } };
implements!(pubgate_catalog::model::Extra: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ForeignKey) { match value {
    pubgate_catalog::model::ForeignKey { referenced_table: f0, referenced_column_paths: f1, match_type: f2, on_update: f3, on_delete: f4, extra: f5, .. } => { is::<pubgate_catalog::model::ObjectRef>(f0); is::<Vec<pubgate_catalog::model::Path>>(f1); is::<pubgate_catalog::model::ForeignKeyMatch>(f2); is::<pubgate_catalog::model::ForeignKeyAction>(f3); is::<pubgate_catalog::model::ForeignKeyAction>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
implements!(pubgate_catalog::model::ForeignKey: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ForeignKeyAction) { match value {
    pubgate_catalog::model::ForeignKeyAction::NoAction {  } => { let _: pubgate_catalog::model::ForeignKeyAction = pubgate_catalog::model::ForeignKeyAction::NoAction {  }; }
    pubgate_catalog::model::ForeignKeyAction::Restrict {  } => { let _: pubgate_catalog::model::ForeignKeyAction = pubgate_catalog::model::ForeignKeyAction::Restrict {  }; }
    pubgate_catalog::model::ForeignKeyAction::Cascade {  } => { let _: pubgate_catalog::model::ForeignKeyAction = pubgate_catalog::model::ForeignKeyAction::Cascade {  }; }
    pubgate_catalog::model::ForeignKeyAction::SetNull {  } => { let _: pubgate_catalog::model::ForeignKeyAction = pubgate_catalog::model::ForeignKeyAction::SetNull {  }; }
    pubgate_catalog::model::ForeignKeyAction::SetDefault {  } => { let _: pubgate_catalog::model::ForeignKeyAction = pubgate_catalog::model::ForeignKeyAction::SetDefault {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::ForeignKeyAction] = <pubgate_catalog::model::ForeignKeyAction>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::ForeignKeyAction) -> &'static str { <pubgate_catalog::model::ForeignKeyAction>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::ForeignKeyAction> { <pubgate_catalog::model::ForeignKeyAction>::from_wire(a0) } };
implements!(pubgate_catalog::model::ForeignKeyAction: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ForeignKeyMatch) { match value {
    pubgate_catalog::model::ForeignKeyMatch::Simple {  } => { let _: pubgate_catalog::model::ForeignKeyMatch = pubgate_catalog::model::ForeignKeyMatch::Simple {  }; }
    pubgate_catalog::model::ForeignKeyMatch::Full {  } => { let _: pubgate_catalog::model::ForeignKeyMatch = pubgate_catalog::model::ForeignKeyMatch::Full {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::ForeignKeyMatch] = <pubgate_catalog::model::ForeignKeyMatch>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::ForeignKeyMatch) -> &'static str { <pubgate_catalog::model::ForeignKeyMatch>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::ForeignKeyMatch> { <pubgate_catalog::model::ForeignKeyMatch>::from_wire(a0) } };
implements!(pubgate_catalog::model::ForeignKeyMatch: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Function) { match value {
    pubgate_catalog::model::Function { schema_path: f0, name: f1, comment: f2, tags: f3, function_type: f4, arguments: f5, output_schema: f6, parameter_default_values: f7, argument_monotonicity: f8, description: f9, order_dependent: f10, distinct_dependent: f11, visibility: f12, extra: f13, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<pubgate_catalog::model::TextMap>(f3); is::<pubgate_catalog::model::FunctionType>(f4); is::<Option<pubgate_catalog::arrow_schema::Schema>>(f5); is::<Option<pubgate_catalog::arrow_schema::Schema>>(f6); is::<pubgate_catalog::model::ParameterDefaults>(f7); is::<Option<Vec<String>>>(f8); is::<String>(f9); is::<bool>(f10); is::<bool>(f11); is::<pubgate_catalog::model::Visibility>(f12); is::<pubgate_catalog::model::Extra>(f13); }
} } };
implements!(pubgate_catalog::model::Function: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::FunctionType) { match value {
    pubgate_catalog::model::FunctionType::Scalar {  } => { let _: pubgate_catalog::model::FunctionType = pubgate_catalog::model::FunctionType::Scalar {  }; }
    pubgate_catalog::model::FunctionType::Table {  } => { let _: pubgate_catalog::model::FunctionType = pubgate_catalog::model::FunctionType::Table {  }; }
    pubgate_catalog::model::FunctionType::TableBuffering {  } => { let _: pubgate_catalog::model::FunctionType = pubgate_catalog::model::FunctionType::TableBuffering {  }; }
    pubgate_catalog::model::FunctionType::Aggregate {  } => { let _: pubgate_catalog::model::FunctionType = pubgate_catalog::model::FunctionType::Aggregate {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::FunctionType] = <pubgate_catalog::model::FunctionType>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::FunctionType) -> &'static str { <pubgate_catalog::model::FunctionType>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::FunctionType> { <pubgate_catalog::model::FunctionType>::from_wire(a0) } };
implements!(pubgate_catalog::model::FunctionType: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Index) { match value {
    pubgate_catalog::model::Index { schema_path: f0, name: f1, comment: f2, tags: f3, definition: f4, options: f5, legacy_options: f6, extra: f7, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<pubgate_catalog::model::TextMap>(f3); is::<pubgate_catalog::model::IndexDefinition>(f4); is::<pubgate_catalog::model::OptionState>(f5); is::<pubgate_catalog::model::TextMap>(f6); is::<pubgate_catalog::model::Extra>(f7); }
} } };
implements!(pubgate_catalog::model::Index: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::IndexConstraintType) { match value {
    pubgate_catalog::model::IndexConstraintType::None {  } => { let _: pubgate_catalog::model::IndexConstraintType = pubgate_catalog::model::IndexConstraintType::None {  }; }
    pubgate_catalog::model::IndexConstraintType::Unique {  } => { let _: pubgate_catalog::model::IndexConstraintType = pubgate_catalog::model::IndexConstraintType::Unique {  }; }
    pubgate_catalog::model::IndexConstraintType::Primary {  } => { let _: pubgate_catalog::model::IndexConstraintType = pubgate_catalog::model::IndexConstraintType::Primary {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::IndexConstraintType] = <pubgate_catalog::model::IndexConstraintType>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::IndexConstraintType) -> &'static str { <pubgate_catalog::model::IndexConstraintType>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::IndexConstraintType> { <pubgate_catalog::model::IndexConstraintType>::from_wire(a0) } };
implements!(pubgate_catalog::model::IndexConstraintType: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::IndexDefinition) { match value {
    pubgate_catalog::model::IndexDefinition { table: f0, algorithm: f1, keys: f2, options: f3, constraint_type: f4, associated_constraint: f5, extra: f6, .. } => { is::<pubgate_catalog::model::ObjectRef>(f0); is::<String>(f1); is::<Vec<pubgate_catalog::model::IndexKey>>(f2); is::<pubgate_catalog::arrow_array::RecordBatch>(f3); is::<pubgate_catalog::model::IndexConstraintType>(f4); is::<Option<pubgate_catalog::model::ObjectRef>>(f5); is::<pubgate_catalog::model::Extra>(f6); }
} } };
implements!(pubgate_catalog::model::IndexDefinition: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::IndexKey) { match value {
    pubgate_catalog::model::IndexKey { column_path: f0, expression: f1, extra: f2, .. } => { is::<Option<pubgate_catalog::model::Path>>(f0); is::<Option<pubgate_catalog::model::SqlExpression>>(f1); is::<pubgate_catalog::model::Extra>(f2); }
} } };
implements!(pubgate_catalog::model::IndexKey: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::LayoutCoverage) { match value {
    pubgate_catalog::model::LayoutCoverage::AllRows {  } => { let _: pubgate_catalog::model::LayoutCoverage = pubgate_catalog::model::LayoutCoverage::AllRows {  }; }
    pubgate_catalog::model::LayoutCoverage::FutureWrites {  } => { let _: pubgate_catalog::model::LayoutCoverage = pubgate_catalog::model::LayoutCoverage::FutureWrites {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::LayoutCoverage] = <pubgate_catalog::model::LayoutCoverage>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::LayoutCoverage) -> &'static str { <pubgate_catalog::model::LayoutCoverage>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::LayoutCoverage> { <pubgate_catalog::model::LayoutCoverage>::from_wire(a0) } };
implements!(pubgate_catalog::model::LayoutCoverage: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::LegacyConstraints) { match value {
    pubgate_catalog::model::LegacyConstraints { not_null: f0, unique: f1, check: f2, primary_key: f3, foreign_keys: f4, .. } => { is::<Vec<i32>>(f0); is::<Vec<Vec<i32>>>(f1); is::<Vec<String>>(f2); is::<Vec<Vec<i32>>>(f3); is::<Vec<pubgate_catalog::model::LegacyForeignKey>>(f4); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::model::LegacyConstraints) -> bool { <pubgate_catalog::model::LegacyConstraints>::is_empty(a0) } };
implements!(pubgate_catalog::model::LegacyConstraints: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::LegacyForeignKey) { match value {
    pubgate_catalog::model::LegacyForeignKey { fk_columns: f0, pk_columns: f1, referenced_table: f2, referenced_schema_path: f3, extra: f4, .. } => { is::<Vec<String>>(f0); is::<Vec<String>>(f1); is::<String>(f2); is::<pubgate_catalog::model::Path>(f3); is::<pubgate_catalog::model::Extra>(f4); }
} } };
implements!(pubgate_catalog::model::LegacyForeignKey: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Macro) { match value {
    pubgate_catalog::model::Macro { schema_path: f0, name: f1, comment: f2, tags: f3, macro_type: f4, overloads: f5, arguments_schema: f6, extra: f7, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<pubgate_catalog::model::TextMap>(f3); is::<pubgate_catalog::model::MacroType>(f4); is::<Vec<pubgate_catalog::model::MacroOverload>>(f5); is::<Option<pubgate_catalog::arrow_schema::Schema>>(f6); is::<pubgate_catalog::model::Extra>(f7); }
} } };
implements!(pubgate_catalog::model::Macro: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::MacroOverload) { match value {
    pubgate_catalog::model::MacroOverload { parameters: f0, definition: f1, profile: f2, schema_path: f3, macro_type: f4, evaluation_context: f5, extra: f6, .. } => { is::<Vec<pubgate_catalog::model::MacroParameter>>(f0); is::<String>(f1); is::<String>(f2); is::<pubgate_catalog::model::Path>(f3); is::<pubgate_catalog::model::MacroType>(f4); is::<pubgate_catalog::model::EvaluationContext>(f5); is::<pubgate_catalog::model::Extra>(f6); }
} } };
const _: () = { fn f(a0: &[String], a1: pubgate_catalog::model::MacroType, a2: impl Into<String>) -> pubgate_catalog::model::MacroOverload { <pubgate_catalog::model::MacroOverload>::new(a0, a1, a2) } };
implements!(pubgate_catalog::model::MacroOverload: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::MacroParameter) { match value {
    pubgate_catalog::model::MacroParameter { name: f0, declared_type: f1, default_value: f2, default_expression: f3, documentation: f4, extra: f5, .. } => { is::<String>(f0); is::<Option<pubgate_catalog::arrow_schema::Schema>>(f1); is::<Option<pubgate_catalog::arrow_array::RecordBatch>>(f2); is::<Option<pubgate_catalog::model::SqlExpression>>(f3); is::<Option<String>>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
implements!(pubgate_catalog::model::MacroParameter: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::MacroType) { match value {
    pubgate_catalog::model::MacroType::Scalar {  } => { let _: pubgate_catalog::model::MacroType = pubgate_catalog::model::MacroType::Scalar {  }; }
    pubgate_catalog::model::MacroType::Table {  } => { let _: pubgate_catalog::model::MacroType = pubgate_catalog::model::MacroType::Table {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::MacroType] = <pubgate_catalog::model::MacroType>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::MacroType) -> &'static str { <pubgate_catalog::model::MacroType>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::MacroType> { <pubgate_catalog::model::MacroType>::from_wire(a0) } };
implements!(pubgate_catalog::model::MacroType: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::NullOrder) { match value {
    pubgate_catalog::model::NullOrder::Last {  } => { let _: pubgate_catalog::model::NullOrder = pubgate_catalog::model::NullOrder::Last {  }; }
    pubgate_catalog::model::NullOrder::First {  } => { let _: pubgate_catalog::model::NullOrder = pubgate_catalog::model::NullOrder::First {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::NullOrder] = <pubgate_catalog::model::NullOrder>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::NullOrder) -> &'static str { <pubgate_catalog::model::NullOrder>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::NullOrder> { <pubgate_catalog::model::NullOrder>::from_wire(a0) } };
implements!(pubgate_catalog::model::NullOrder: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ObjectRef) { match value {
    pubgate_catalog::model::ObjectRef { kind: f0, schema_path: f1, name: f2, owner_table: f3, extra: f4, .. } => { is::<String>(f0); is::<pubgate_catalog::model::Path>(f1); is::<String>(f2); is::<Option<String>>(f3); is::<pubgate_catalog::model::Extra>(f4); }
} } };
const _: () = { fn f(a0: &[String], a1: impl Into<String>) -> pubgate_catalog::model::ObjectRef { <pubgate_catalog::model::ObjectRef>::table(a0, a1) } };
const _: () = { fn f(a0: &[String], a1: impl Into<String>, a2: impl Into<String>) -> pubgate_catalog::model::ObjectRef { <pubgate_catalog::model::ObjectRef>::constraint(a0, a1, a2) } };
implements!(pubgate_catalog::model::ObjectRef: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::OptionState) { match value {
    pubgate_catalog::model::OptionState { values: f0, explicit_names: f1, extra: f2, .. } => { is::<pubgate_catalog::arrow_array::RecordBatch>(f0); is::<Vec<String>>(f1); is::<pubgate_catalog::model::Extra>(f2); }
} } };
implements!(pubgate_catalog::model::OptionState: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::ParameterDefaults) { match value {
    pubgate_catalog::model::ParameterDefaults::Null {  } => { let _: pubgate_catalog::model::ParameterDefaults = pubgate_catalog::model::ParameterDefaults::Null {  }; }
    pubgate_catalog::model::ParameterDefaults::Empty {  } => { let _: pubgate_catalog::model::ParameterDefaults = pubgate_catalog::model::ParameterDefaults::Empty {  }; }
    pubgate_catalog::model::ParameterDefaults::Values { 0: f0 } => { is::<pubgate_catalog::arrow_array::RecordBatch>(f0); let _: pubgate_catalog::model::ParameterDefaults = pubgate_catalog::model::ParameterDefaults::Values { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_catalog::model::ParameterDefaults: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: fn(pubgate_catalog::model::Path) -> Vec<String> = |value| value;
const _: () = { fn f(value: &pubgate_catalog::model::ScanPlanning) { match value {
    pubgate_catalog::model::ScanPlanning::Bind {  } => { let _: pubgate_catalog::model::ScanPlanning = pubgate_catalog::model::ScanPlanning::Bind {  }; }
    pubgate_catalog::model::ScanPlanning::Filtered {  } => { let _: pubgate_catalog::model::ScanPlanning = pubgate_catalog::model::ScanPlanning::Filtered {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::ScanPlanning] = <pubgate_catalog::model::ScanPlanning>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::ScanPlanning) -> &'static str { <pubgate_catalog::model::ScanPlanning>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::ScanPlanning> { <pubgate_catalog::model::ScanPlanning>::from_wire(a0) } };
implements!(pubgate_catalog::model::ScanPlanning: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Schema) { match value {
    pubgate_catalog::model::Schema { path: f0, comment: f1, tags: f2, estimated_object_count: f3, options: f4, extra: f5, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<Option<String>>(f1); is::<pubgate_catalog::model::TextMap>(f2); is::<Option<std::collections::BTreeMap<String, Option<i64>>>>(f3); is::<Option<pubgate_catalog::model::OptionState>>(f4); is::<pubgate_catalog::model::Extra>(f5); }
} } };
implements!(pubgate_catalog::model::Schema: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::SortDirection) { match value {
    pubgate_catalog::model::SortDirection::Ascending {  } => { let _: pubgate_catalog::model::SortDirection = pubgate_catalog::model::SortDirection::Ascending {  }; }
    pubgate_catalog::model::SortDirection::Descending {  } => { let _: pubgate_catalog::model::SortDirection = pubgate_catalog::model::SortDirection::Descending {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::SortDirection] = <pubgate_catalog::model::SortDirection>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::SortDirection) -> &'static str { <pubgate_catalog::model::SortDirection>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::SortDirection> { <pubgate_catalog::model::SortDirection>::from_wire(a0) } };
implements!(pubgate_catalog::model::SortDirection: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::SortKey) { match value {
    pubgate_catalog::model::SortKey { expression: f0, direction: f1, null_order: f2, extra: f3, .. } => { is::<pubgate_catalog::model::SqlExpression>(f0); is::<pubgate_catalog::model::SortDirection>(f1); is::<pubgate_catalog::model::NullOrder>(f2); is::<pubgate_catalog::model::Extra>(f3); }
} } };
implements!(pubgate_catalog::model::SortKey: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::SqlExpression) { match value {
    pubgate_catalog::model::SqlExpression { sql: f0, profile: f1, schema_path: f2, evaluation_context: f3, extra: f4, .. } => { is::<String>(f0); is::<String>(f1); is::<pubgate_catalog::model::Path>(f2); is::<pubgate_catalog::model::EvaluationContext>(f3); is::<pubgate_catalog::model::Extra>(f4); }
} } };
const _: () = { fn f(a0: &str) -> Result<pubgate_catalog::model::SqlExpression, pubgate_catalog::Invalid> { <pubgate_catalog::model::SqlExpression>::from_metadata(a0) } };
const _: () = { fn f(a0: &[String], a1: impl Into<String>) -> pubgate_catalog::model::SqlExpression { <pubgate_catalog::model::SqlExpression>::scalar(a0, a1) } };
implements!(pubgate_catalog::model::SqlExpression: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Statistics) { match value {
    pubgate_catalog::model::Statistics { rows: f0, metadata: f1, .. } => { is::<pubgate_catalog::arrow_array::RecordBatch>(f0); is::<std::collections::BTreeMap<String, String>>(f1); }
} } };
implements!(pubgate_catalog::model::Statistics: Clone + Debug + From<pubgate_catalog::arrow_array::RecordBatch> + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::Table) { match value {
    pubgate_catalog::model::Table { schema_path: f0, name: f1, comment: f2, tags: f3, columns: f4, constraints: f5, legacy_constraints: f6, definition_revision: f7, write_result_modes: f8, supports_column_statistics: f9, scan_function: f10, insert_function: f11, update_function: f12, delete_function: f13, cardinality_estimate: f14, cardinality_max: f15, column_statistics: f16, bind_result: f17, required_filters: f18, options: f19, layout: f20, scan_planning: f21, extra: f22, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<pubgate_catalog::model::TextMap>(f3); is::<pubgate_catalog::arrow_schema::Schema>(f4); is::<Vec<pubgate_catalog::model::Constraint>>(f5); is::<pubgate_catalog::model::LegacyConstraints>(f6); is::<Option<Vec<u8>>>(f7); is::<pubgate_catalog::model::TextMap>(f8); is::<bool>(f9); is::<Option<pubgate_catalog::model::TableFunction>>(f10); is::<Option<pubgate_catalog::model::TableFunction>>(f11); is::<Option<pubgate_catalog::model::TableFunction>>(f12); is::<Option<pubgate_catalog::model::TableFunction>>(f13); is::<Option<i64>>(f14); is::<Option<i64>>(f15); is::<Option<pubgate_catalog::model::Statistics>>(f16); is::<Option<pubgate_catalog::model::BindResult>>(f17); is::<Vec<Vec<pubgate_catalog::model::Path>>>(f18); is::<Option<pubgate_catalog::model::OptionState>>(f19); is::<Option<pubgate_catalog::model::TableLayout>>(f20); is::<pubgate_catalog::model::ScanPlanning>(f21); is::<pubgate_catalog::model::Extra>(f22); }
} } };
implements!(pubgate_catalog::model::Table: Clone + Debug + Default + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::TableFunction) { match value {
    pubgate_catalog::model::TableFunction { function_name: f0, arguments: f1, required_extensions: f2, schema_path: f3, extra: f4, .. } => { is::<String>(f0); is::<Option<pubgate_catalog::arrow_array::RecordBatch>>(f1); is::<Vec<String>>(f2); is::<Option<pubgate_catalog::model::Path>>(f3); is::<pubgate_catalog::model::Extra>(f4); }
} } };
implements!(pubgate_catalog::model::TableFunction: Clone + Debug + Default + From<pubgate_catalog::builder::Call> + PartialEq + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_catalog::model::TableLayout) { match value {
    pubgate_catalog::model::TableLayout { partition_by: f0, sorted_by: f1, coverage: f2, extra: f3, .. } => { is::<Vec<pubgate_catalog::model::SqlExpression>>(f0); is::<Vec<pubgate_catalog::model::SortKey>>(f1); is::<pubgate_catalog::model::LayoutCoverage>(f2); is::<pubgate_catalog::model::Extra>(f3); }
} } };
implements!(pubgate_catalog::model::TableLayout: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: fn(pubgate_catalog::model::TextMap) -> std::collections::BTreeMap<String, Option<String>> = |value| value;
const _: () = { fn f(value: &pubgate_catalog::model::Validation) { match value {
    pubgate_catalog::model::Validation::AllRows {  } => { let _: pubgate_catalog::model::Validation = pubgate_catalog::model::Validation::AllRows {  }; }
    pubgate_catalog::model::Validation::FutureWrites {  } => { let _: pubgate_catalog::model::Validation = pubgate_catalog::model::Validation::FutureWrites {  }; }
    pubgate_catalog::model::Validation::Unvalidated {  } => { let _: pubgate_catalog::model::Validation = pubgate_catalog::model::Validation::Unvalidated {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::Validation] = <pubgate_catalog::model::Validation>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::Validation) -> &'static str { <pubgate_catalog::model::Validation>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::Validation> { <pubgate_catalog::model::Validation>::from_wire(a0) } };
implements!(pubgate_catalog::model::Validation: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Value) { match value {
    pubgate_catalog::model::Value::Null {  } => { let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Null {  }; }
    pubgate_catalog::model::Value::Bool { 0: f0 } => { is::<bool>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Bool { 0: any() }; }
    pubgate_catalog::model::Value::Int { 0: f0 } => { is::<i64>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Int { 0: any() }; }
    pubgate_catalog::model::Value::UInt { 0: f0 } => { is::<u64>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::UInt { 0: any() }; }
    pubgate_catalog::model::Value::Text { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Text { 0: any() }; }
    pubgate_catalog::model::Value::Bytes { 0: f0 } => { is::<Vec<u8>>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Bytes { 0: any() }; }
    pubgate_catalog::model::Value::List { 0: f0 } => { is::<Vec<pubgate_catalog::model::Value>>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::List { 0: any() }; }
    pubgate_catalog::model::Value::Map { 0: f0 } => { is::<Vec<(pubgate_catalog::model::Value, pubgate_catalog::model::Value)>>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Map { 0: any() }; }
    pubgate_catalog::model::Value::Struct { 0: f0 } => { is::<Vec<(&'static str, pubgate_catalog::model::Value)>>(f0); let _: pubgate_catalog::model::Value = pubgate_catalog::model::Value::Struct { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_catalog::model::Value: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::View) { match value {
    pubgate_catalog::model::View { schema_path: f0, name: f1, comment: f2, tags: f3, definition: f4, column_comments: f5, aliases: f6, security: f7, extra: f8, .. } => { is::<pubgate_catalog::model::Path>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<pubgate_catalog::model::TextMap>(f3); is::<String>(f4); is::<pubgate_catalog::model::TextMap>(f5); is::<Vec<String>>(f6); is::<pubgate_catalog::model::ViewSecurity>(f7); is::<pubgate_catalog::model::Extra>(f8); }
} } };
implements!(pubgate_catalog::model::View: Clone + Debug + Default + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::ViewSecurity) { match value {
    pubgate_catalog::model::ViewSecurity::Regular {  } => { let _: pubgate_catalog::model::ViewSecurity = pubgate_catalog::model::ViewSecurity::Regular {  }; }
    pubgate_catalog::model::ViewSecurity::Barrier {  } => { let _: pubgate_catalog::model::ViewSecurity = pubgate_catalog::model::ViewSecurity::Barrier {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::ViewSecurity] = <pubgate_catalog::model::ViewSecurity>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::ViewSecurity) -> &'static str { <pubgate_catalog::model::ViewSecurity>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::ViewSecurity> { <pubgate_catalog::model::ViewSecurity>::from_wire(a0) } };
implements!(pubgate_catalog::model::ViewSecurity: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::model::Visibility) { match value {
    pubgate_catalog::model::Visibility::Public {  } => { let _: pubgate_catalog::model::Visibility = pubgate_catalog::model::Visibility::Public {  }; }
    pubgate_catalog::model::Visibility::TableOnly {  } => { let _: pubgate_catalog::model::Visibility = pubgate_catalog::model::Visibility::TableOnly {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::model::Visibility] = <pubgate_catalog::model::Visibility>::ALL;
const _: () = { fn f(a0: pubgate_catalog::model::Visibility) -> &'static str { <pubgate_catalog::model::Visibility>::as_str(a0) } };
const _: () = { fn f(a0: &str) -> Option<pubgate_catalog::model::Visibility> { <pubgate_catalog::model::Visibility>::from_wire(a0) } };
implements!(pubgate_catalog::model::Visibility: Clone + Copy + Debug + Default + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { use pubgate_catalog::model::keys; };
const _: &str = pubgate_catalog::model::keys::COMMENT;
const _: &str = pubgate_catalog::model::keys::DEFAULT;
const _: &str = pubgate_catalog::model::keys::EXTENSION;
const _: &str = pubgate_catalog::model::keys::GENERATED;
const _: &str = pubgate_catalog::model::keys::GENERATION;
const _: &str = pubgate_catalog::model::keys::LEGACY_DEFAULT;
const _: &str = pubgate_catalog::model::keys::LEGACY_GENERATED;
const _: &str = pubgate_catalog::model::keys::LOGICAL_TYPE;
const _: &str = pubgate_catalog::model::keys::MACRO_PROFILE;
const _: [&str; 7] = pubgate_catalog::model::keys::OBJECT_COUNTS;
const _: &str = pubgate_catalog::model::keys::ROW_ID;
const _: &str = pubgate_catalog::model::keys::SCALAR_PROFILE;
const _: &str = pubgate_catalog::model::keys::TAGS;
const _: &str = pubgate_catalog::model::keys::VARIANT_EXTENSION;
const _: () = { use pubgate_catalog::plan; };
const _: () = { fn f(a0: &pubgate_catalog::Catalog, a1: &pubgate_catalog::Catalog) -> pubgate_catalog::plan::Plan { pubgate_catalog::plan(a0, a1) } };
const _: () = { fn f(value: &pubgate_catalog::plan::Class) { match value {
    pubgate_catalog::plan::Class::Safe {  } => { let _: pubgate_catalog::plan::Class = pubgate_catalog::plan::Class::Safe {  }; }
    pubgate_catalog::plan::Class::Relaxing {  } => { let _: pubgate_catalog::plan::Class = pubgate_catalog::plan::Class::Relaxing {  }; }
    pubgate_catalog::plan::Class::Tightening {  } => { let _: pubgate_catalog::plan::Class = pubgate_catalog::plan::Class::Tightening {  }; }
    pubgate_catalog::plan::Class::Breaking {  } => { let _: pubgate_catalog::plan::Class = pubgate_catalog::plan::Class::Breaking {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::plan::Class] = <pubgate_catalog::plan::Class>::ALL;
const _: () = { fn f(a0: pubgate_catalog::plan::Class) -> &'static str { <pubgate_catalog::plan::Class>::as_str(a0) } };
const _: () = { fn f(a0: pubgate_catalog::plan::Class) -> bool { <pubgate_catalog::plan::Class>::is_supported(a0) } };
implements!(pubgate_catalog::plan::Class: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::plan::Dependent) { match value {
    pubgate_catalog::plan::Dependent { kind: f0, object: f1, schema: f2, name: f3, unreadable: f4, .. } => { is::<&'static str>(f0); is::<String>(f1); is::<Vec<String>>(f2); is::<String>(f3); is::<bool>(f4); }
} } };
implements!(pubgate_catalog::plan::Dependent: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::plan::Kind) { match value {
    pubgate_catalog::plan::Kind::AlterCatalog {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterCatalog {  }; }
    pubgate_catalog::plan::Kind::AddSchema {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddSchema {  }; }
    pubgate_catalog::plan::Kind::DropSchema {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropSchema {  }; }
    pubgate_catalog::plan::Kind::AlterSchema {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterSchema {  }; }
    pubgate_catalog::plan::Kind::AddTable {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddTable {  }; }
    pubgate_catalog::plan::Kind::DropTable {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropTable {  }; }
    pubgate_catalog::plan::Kind::AlterTable {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterTable {  }; }
    pubgate_catalog::plan::Kind::UpdateStatistics {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::UpdateStatistics {  }; }
    pubgate_catalog::plan::Kind::AddColumn {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddColumn {  }; }
    pubgate_catalog::plan::Kind::DropColumn {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropColumn {  }; }
    pubgate_catalog::plan::Kind::RetypeColumn {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::RetypeColumn {  }; }
    pubgate_catalog::plan::Kind::AlterColumn {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterColumn {  }; }
    pubgate_catalog::plan::Kind::ReorderColumns {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::ReorderColumns {  }; }
    pubgate_catalog::plan::Kind::AddConstraint {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddConstraint {  }; }
    pubgate_catalog::plan::Kind::DropConstraint {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropConstraint {  }; }
    pubgate_catalog::plan::Kind::AlterConstraint {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterConstraint {  }; }
    pubgate_catalog::plan::Kind::RenameConstraint {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::RenameConstraint {  }; }
    pubgate_catalog::plan::Kind::AddView {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddView {  }; }
    pubgate_catalog::plan::Kind::DropView {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropView {  }; }
    pubgate_catalog::plan::Kind::AlterView {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterView {  }; }
    pubgate_catalog::plan::Kind::AddFunction {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddFunction {  }; }
    pubgate_catalog::plan::Kind::DropFunction {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropFunction {  }; }
    pubgate_catalog::plan::Kind::AlterFunction {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterFunction {  }; }
    pubgate_catalog::plan::Kind::AddMacro {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddMacro {  }; }
    pubgate_catalog::plan::Kind::DropMacro {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropMacro {  }; }
    pubgate_catalog::plan::Kind::AlterMacro {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterMacro {  }; }
    pubgate_catalog::plan::Kind::AddIndex {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AddIndex {  }; }
    pubgate_catalog::plan::Kind::DropIndex {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::DropIndex {  }; }
    pubgate_catalog::plan::Kind::AlterIndex {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::AlterIndex {  }; }
    pubgate_catalog::plan::Kind::SetComment {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::SetComment {  }; }
    pubgate_catalog::plan::Kind::SetTags {  } => { let _: pubgate_catalog::plan::Kind = pubgate_catalog::plan::Kind::SetTags {  }; }
    _ => {}
} } };
const _: &'static [pubgate_catalog::plan::Kind] = <pubgate_catalog::plan::Kind>::ALL;
const _: () = { fn f(a0: pubgate_catalog::plan::Kind) -> &'static str { <pubgate_catalog::plan::Kind>::as_str(a0) } };
implements!(pubgate_catalog::plan::Kind: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { fn f(value: &pubgate_catalog::plan::Plan) { match value {
    pubgate_catalog::plan::Plan { steps: f0, .. } => { is::<Vec<pubgate_catalog::plan::Step>>(f0); }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::plan::Plan) -> bool { <pubgate_catalog::plan::Plan>::supported(a0) } };
implements!(pubgate_catalog::plan::Plan: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_catalog::plan::Step) { match value {
    pubgate_catalog::plan::Step { id: f0, kind: f1, class: f2, object: f3, schema: f4, name: f5, column_path: f6, constraint_id: f7, consequence: f8, includes: f9, dependents: f10, dependents_omitted: f11, .. } => { is::<String>(f0); is::<pubgate_catalog::plan::Kind>(f1); is::<pubgate_catalog::plan::Class>(f2); is::<String>(f3); is::<Vec<String>>(f4); is::<Option<String>>(f5); is::<Option<Vec<String>>>(f6); is::<Option<String>>(f7); is::<String>(f8); is::<Vec<String>>(f9); is::<Vec<pubgate_catalog::plan::Dependent>>(f10); is::<u64>(f11); }
} } };
implements!(pubgate_catalog::plan::Step: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: () = { use pubgate_catalog::plan::plan; };
const _: () = { use pubgate_catalog::profiles; };
const _: &str = pubgate_catalog::profiles::CATALOG_DEPENDENCIES_READ;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_ADD;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_COMMENT;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_DEFAULT;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_DROP;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_NULLABILITY;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_RENAME;
const _: &str = pubgate_catalog::profiles::COLUMN_NESTED_TYPE;
const _: &str = pubgate_catalog::profiles::CONSTRAINT_CREATE;
const _: &str = pubgate_catalog::profiles::CONSTRAINT_ENFORCE;
const _: &str = pubgate_catalog::profiles::CONSTRAINT_MUTATE;
const _: &str = pubgate_catalog::profiles::CONSTRAINT_RECORDS_READ;
const _: () = { fn f(value: &pubgate_catalog::profiles::Capabilities) { match value {
    pubgate_catalog::profiles::Capabilities { read: f0, ddl: f1, write: f2, transaction: f3, .. } => { is::<Vec<String>>(f0); is::<Vec<String>>(f1); is::<Vec<String>>(f2); is::<Vec<String>>(f3); }
} } };
const _: () = { fn f<S: AsRef<str>>(a0: impl IntoIterator<Item = S>) -> Result<pubgate_catalog::profiles::Capabilities, pubgate_catalog::profiles::ProfileError> { <pubgate_catalog::profiles::Capabilities>::of(a0) } };
const _: () = { fn f() -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::profiles::Capabilities>::client_offer() } };
const _: () = { fn f() -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::profiles::Capabilities>::default_offer() } };
const _: () = { fn f() -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::profiles::Capabilities>::served() } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities, a1: &str) -> bool { <pubgate_catalog::profiles::Capabilities>::contains(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities) -> impl std::iter::Iterator<Item = &'s str> { <pubgate_catalog::profiles::Capabilities>::iter(a0) } };
const _: () = { fn f<'s, 'a, S: AsRef<str>>(a0: &'s pubgate_catalog::profiles::Capabilities, a1: &'a [S]) -> Vec<&'a str> { <pubgate_catalog::profiles::Capabilities>::missing(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities) -> Result<(), pubgate_catalog::profiles::ProfileError> { <pubgate_catalog::profiles::Capabilities>::validate(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities, a1: &pubgate_catalog::profiles::Capabilities, a2: bool) -> pubgate_catalog::profiles::Capabilities { <pubgate_catalog::profiles::Capabilities>::select(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities, a1: Option<&[u8]>, a2: bool) -> Result<pubgate_catalog::profiles::Capabilities, pubgate_catalog::profiles::ProfileError> { <pubgate_catalog::profiles::Capabilities>::negotiate(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities, a1: &pubgate_catalog::profiles::Capabilities, a2: bool) -> Result<(), pubgate_catalog::profiles::ProfileError> { <pubgate_catalog::profiles::Capabilities>::accept(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s pubgate_catalog::profiles::Capabilities) -> Vec<u8> { <pubgate_catalog::profiles::Capabilities>::encode(a0) } };
const _: () = { fn f(a0: &[u8]) -> Result<pubgate_catalog::profiles::Capabilities, pubgate_catalog::profiles::ProfileError> { <pubgate_catalog::profiles::Capabilities>::decode(a0) } };
implements!(pubgate_catalog::profiles::Capabilities: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + serde::Serialize);
const _: &str = pubgate_catalog::profiles::INDEX_DEFINITION_CREATE;
const _: &str = pubgate_catalog::profiles::INDEX_DEFINITION_READ;
const _: &str = pubgate_catalog::profiles::INDEX_DROP;
const _: () = { fn f(value: &pubgate_catalog::profiles::ProfileError) { match value {
    pubgate_catalog::profiles::ProfileError::Unreadable { 0: f0 } => { is::<pubgate_catalog::Invalid>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Unreadable { 0: any() }; }
    pubgate_catalog::profiles::ProfileError::Malformed { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Malformed { 0: any() }; }
    pubgate_catalog::profiles::ProfileError::Repeated { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Repeated { 0: any() }; }
    pubgate_catalog::profiles::ProfileError::Misfiled { profile: f0, list: f1 } => { is::<String>(f0); is::<&'static str>(f1); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Misfiled { profile: any(), list: any() }; }
    pubgate_catalog::profiles::ProfileError::Unknown { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Unknown { 0: any() }; }
    pubgate_catalog::profiles::ProfileError::NotOffered { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::NotOffered { 0: any() }; }
    pubgate_catalog::profiles::ProfileError::Unmet { what: f0, needs: f1 } => { is::<String>(f0); is::<String>(f1); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Unmet { what: any(), needs: any() }; }
    pubgate_catalog::profiles::ProfileError::Unenforced { 0: f0 } => { is::<String>(f0); let _: pubgate_catalog::profiles::ProfileError = pubgate_catalog::profiles::ProfileError::Unenforced { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_catalog::profiles::ProfileError: Clone + Debug + Display + Eq + From<pubgate_catalog::Invalid> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: &str = pubgate_catalog::profiles::SCALAR_EXPRESSION;
const _: &str = pubgate_catalog::profiles::SCHEMA_LIFECYCLE;
const _: &str = pubgate_catalog::profiles::SCHEMA_METADATA_ALTER;
const _: &str = pubgate_catalog::profiles::SCHEMA_OPTIONS_ALTER;
const _: &str = pubgate_catalog::profiles::SCHEMA_OPTIONS_CREATE;
const _: &str = pubgate_catalog::profiles::SCHEMA_OPTIONS_READ;
const _: &str = pubgate_catalog::profiles::TABLE_LAYOUT_ALTER_FUTURE;
const _: &str = pubgate_catalog::profiles::TABLE_LAYOUT_ALTER_REWRITE;
const _: &str = pubgate_catalog::profiles::TABLE_LAYOUT_CREATE;
const _: &str = pubgate_catalog::profiles::TABLE_LAYOUT_READ;
const _: &str = pubgate_catalog::profiles::TABLE_METADATA_CREATE;
const _: &str = pubgate_catalog::profiles::TABLE_OPTIONS_ALTER;
const _: &str = pubgate_catalog::profiles::TABLE_OPTIONS_CREATE;
const _: &str = pubgate_catalog::profiles::TABLE_OPTIONS_READ;
const _: &str = pubgate_catalog::profiles::TRANSACTION_DDL;
const _: &str = pubgate_catalog::profiles::TYPE_TUPLE;
const _: &str = pubgate_catalog::profiles::TYPE_VARIANT_PARQUET;
const _: &str = pubgate_catalog::profiles::VIEW_BARRIER_CREATE;
const _: &str = pubgate_catalog::profiles::VIEW_BARRIER_READ;
const _: () = { fn f(a0: &pubgate_catalog::profiles::Capabilities, a1: &pubgate_catalog::arrow_schema::Schema, a2: &[pubgate_catalog::model::ConstraintDefinition]) -> Result<(), pubgate_catalog::profiles::ProfileError> { pubgate_catalog::profiles::check_create_table(a0, a1, a2) } };
const _: () = { fn f(a0: &pubgate_catalog::arrow_schema::Schema) -> Result<(), pubgate_catalog::profiles::ProfileError> { pubgate_catalog::profiles::check_unenforced_columns(a0) } };
const _: () = { use pubgate_catalog::reply; };
const _: () = { fn f(value: &pubgate_catalog::reply::Reply) { match value {
    pubgate_catalog::reply::Reply::Pointer { url: f0, sha256: f1 } => { is::<String>(f0); is::<Option<String>>(f1); let _: pubgate_catalog::reply::Reply = pubgate_catalog::reply::Reply::Pointer { url: any(), sha256: any() }; }
    pubgate_catalog::reply::Reply::Result { 0: f0 } => { is::<Vec<u8>>(f0); let _: pubgate_catalog::reply::Reply = pubgate_catalog::reply::Reply::Result { 0: any() }; }
    pubgate_catalog::reply::Reply::Error { message: f0, code: f1, kind: f2, .. } => { is::<String>(f0); is::<Option<String>>(f1); is::<Option<String>>(f2); }
    pubgate_catalog::reply::Reply::Empty {  } => { let _: pubgate_catalog::reply::Reply = pubgate_catalog::reply::Reply::Empty {  }; }
    _ => {}
} } };
implements!(pubgate_catalog::reply::Reply: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(a0: &[u8]) -> Vec<u8> { pubgate_catalog::reply::envelope(a0) } };
const _: () = { fn f(a0: i64, a1: &str) -> Vec<u8> { pubgate_catalog::reply::not_modified(a0, a1) } };
const _: () = { fn f(a0: &str, a1: &str) -> Vec<u8> { pubgate_catalog::reply::pointer(a0, a1) } };
const _: () = { fn f(a0: &[u8]) -> Result<pubgate_catalog::reply::Reply, pubgate_catalog::Invalid> { pubgate_catalog::reply::read(a0) } };
const _: () = { use pubgate_catalog::rpc; };
const _: &str = pubgate_catalog::rpc::ATTACH;
const _: () = { fn f(value: &pubgate_catalog::rpc::AttachResult) { match value {
    pubgate_catalog::rpc::AttachResult { attach_opaque_data: f0, supports_catalog_contents: f1, catalog_version: f2, supports_transactions: f3, catalog_capabilities: f4, selected_capabilities: f5, .. } => { is::<Vec<u8>>(f0); is::<bool>(f1); is::<i64>(f2); is::<bool>(f3); is::<pubgate_catalog::profiles::Capabilities>(f4); is::<pubgate_catalog::profiles::Capabilities>(f5); }
} } };
implements!(pubgate_catalog::rpc::AttachResult: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: &str = pubgate_catalog::rpc::CONTENTS;
const _: &str = pubgate_catalog::rpc::CONTENT_TYPE;
const _: &str = pubgate_catalog::rpc::DETACH;
const _: () = { use pubgate_catalog::rpc::Literal; };
const _: () = { fn f(a0: pubgate_catalog::Wire, a1: &str, a2: &[(String, pubgate_catalog::builder::Literal)]) -> Vec<u8> { pubgate_catalog::rpc::attach_request(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::Wire, a1: &str, a2: &[(String, pubgate_catalog::builder::Literal)], a3: &pubgate_catalog::profiles::Capabilities) -> Vec<u8> { pubgate_catalog::rpc::attach_request_offering(a0, a1, a2, a3) } };
const _: () = { fn f(a0: &[u8], a1: pubgate_catalog::Wire) -> Result<pubgate_catalog::rpc::AttachResult, pubgate_catalog::Invalid> { pubgate_catalog::rpc::attach_result(a0, a1) } };
const _: () = { fn f(a0: pubgate_catalog::Wire, a1: &[u8], a2: Option<&str>) -> Vec<u8> { pubgate_catalog::rpc::contents_request(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_catalog::Wire, a1: &[u8]) -> Vec<u8> { pubgate_catalog::rpc::detach_request(a0, a1) } };
const _: () = { fn f(a0: &str, a1: &str) -> Result<pubgate_catalog::arrow_schema::Field, pubgate_catalog::SqlTypeError> { pubgate_catalog::sql_field(a0, a1) } };
const _: () = { fn f(a0: &pubgate_catalog::arrow_schema::Field) -> String { pubgate_catalog::sql_type_name(a0) } };
const _: () = { fn f(value: &pubgate_client::Admin) { match value {
    pubgate_client::Admin { .. } => {  }
} } };
const _: () = { fn f(a0: impl AsRef<str>, a1: impl Into<pubgate_client::TokenSource>) -> Result<pubgate_client::Admin, pubgate_client::Error> { <pubgate_client::Admin>::new(a0, a1) } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &str) -> Result<Vec<pubgate_openapi::WarmResult>, pubgate_client::Error> { send(<pubgate_client::Admin>::warm_namespace(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &pubgate_openapi::Identity) -> Result<Vec<pubgate_openapi::WarmResult>, pubgate_client::Error> { send(<pubgate_client::Admin>::warm_identity(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &str) -> Result<Vec<pubgate_openapi::WarmResult>, pubgate_client::Error> { send(<pubgate_client::Admin>::warm_source(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &pubgate_openapi::Identity, a2: &pubgate_openapi::SdkManifest) -> Result<pubgate_openapi::Published, pubgate_client::Error> { send(<pubgate_client::Admin>::import(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &str, a2: &str, a3: &str) -> Result<bool, pubgate_client::Error> { send(<pubgate_client::Admin>::invalidate(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: &str, a2: &str, a3: &str) -> Result<pubgate_openapi::InvalidateReply, pubgate_client::Error> { send(<pubgate_client::Admin>::withdraw(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: Option<&str>) -> Result<Vec<pubgate_openapi::Publication>, pubgate_client::Error> { send(<pubgate_client::Admin>::list(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: Option<&str>) -> Result<Vec<pubgate_openapi::Publication>, pubgate_client::Error> { send(<pubgate_client::Admin>::list_all(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: Option<&str>, a2: Option<&str>) -> Result<pubgate_openapi::PublicationPage, pubgate_client::Error> { send(<pubgate_client::Admin>::list_page(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: bool) -> Result<pubgate_openapi::GcReport, pubgate_client::Error> { send(<pubgate_client::Admin>::gc(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Admin, a1: Option<&str>, a2: bool) -> Result<pubgate_openapi::VerifyReport, pubgate_client::Error> { send(<pubgate_client::Admin>::verify(a0, a1, a2)).await } };
implements!(pubgate_client::Admin: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_client::Answer) { match value {
    pubgate_client::Answer::Pointer { 0: f0 } => { is::<Box<pubgate_openapi::Descriptor>>(f0); let _: pubgate_client::Answer = pubgate_client::Answer::Pointer { 0: any() }; }
    pubgate_client::Answer::NotModified { catalog_version: f0, etag: f1 } => { is::<i64>(f0); is::<String>(f1); let _: pubgate_client::Answer = pubgate_client::Answer::NotModified { catalog_version: any(), etag: any() }; }
    pubgate_client::Answer::Inline { 0: f0 } => { is::<bytes::Bytes>(f0); let _: pubgate_client::Answer = pubgate_client::Answer::Inline { 0: any() }; }
    _ => {}
} } };
const _: () = { fn f(a0: pubgate_client::Answer) -> bytes::Bytes { <pubgate_client::Answer>::into_reply(a0) } };
implements!(pubgate_client::Answer: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::Builder) { match value {
    pubgate_client::Builder { .. } => {  }
} } };
const _: () = { fn f(a0: impl AsRef<str>, a1: impl Into<pubgate_client::TokenSource>) -> pubgate_client::Builder { <pubgate_client::Builder>::new(a0, a1) } };
const _: () = { fn f() -> Result<pubgate_client::Builder, pubgate_client::Error> { <pubgate_client::Builder>::from_env() } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: impl Into<Vec<u8>>) -> pubgate_client::Builder { <pubgate_client::Builder>::trust_ca(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: u32) -> pubgate_client::Builder { <pubgate_client::Builder>::retries(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: std::time::Duration) -> pubgate_client::Builder { <pubgate_client::Builder>::timeout(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: pubgate_client::fetch::FetchPolicy) -> pubgate_client::Builder { <pubgate_client::Builder>::fetch_policy(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: std::num::NonZeroUsize) -> pubgate_client::Builder { <pubgate_client::Builder>::cache_size(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: bool) -> pubgate_client::Builder { <pubgate_client::Builder>::compress(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: pubgate_client::OnFailure) -> pubgate_client::Builder { <pubgate_client::Builder>::on_failure(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder, a1: std::time::Duration) -> pubgate_client::Builder { <pubgate_client::Builder>::build_wait(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::Builder) -> Result<pubgate_client::Client, pubgate_client::Error> { <pubgate_client::Builder>::build(a0) } };
const _: () = { fn f(a0: pubgate_client::Builder) -> Result<pubgate_client::Admin, pubgate_client::Error> { <pubgate_client::Builder>::build_admin(a0) } };
implements!(pubgate_client::Builder: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_client::Client) { match value {
    pubgate_client::Client { .. } => {  }
} } };
const _: () = { async fn f<'s, E, I, B, Envelope>(a0: &'s pubgate_client::Client, a1: impl std::ops::Fn() -> I, a2: impl std::ops::FnOnce(pubgate_openapi::Identity) -> B, a3: Option<&str>) -> Result<pubgate_client::Answer, E> where I: std::future::Future<Output = Result<pubgate_openapi::Identity, E>>, B: std::future::Future<Output = Result<Envelope, E>>, Envelope: Into<bytes::Bytes>, E: From<pubgate_client::Error> { <pubgate_client::Client>::answer(a0, a1, a2, a3).await } };
const _: () = { fn f(a0: impl AsRef<str>, a1: impl Into<pubgate_client::TokenSource>) -> Result<pubgate_client::Client, pubgate_client::Error> { <pubgate_client::Client>::new(a0, a1) } };
const _: () = { fn f(a0: impl AsRef<str>, a1: impl Into<pubgate_client::TokenSource>) -> pubgate_client::Builder { <pubgate_client::Client>::builder(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::Client, a1: impl std::ops::Fn(pubgate_client::Progress) + Send + Sync + 'static) -> pubgate_client::Client { <pubgate_client::Client>::with_progress(a0, a1) } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity) -> Result<Option<pubgate_openapi::Descriptor>, pubgate_client::Error> { send(<pubgate_client::Client>::descriptor(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity) -> Result<Option<pubgate_openapi::Descriptor>, pubgate_client::Error> { send(<pubgate_client::Client>::descriptor_no_cache(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: Option<&str>) -> Result<Option<bytes::Bytes>, pubgate_client::Error> { send(<pubgate_client::Client>::reply(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity) -> Result<Option<(pubgate_openapi::Descriptor, bytes::Bytes)>, pubgate_client::Error> { send(<pubgate_client::Client>::fetch(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Descriptor) -> Result<bytes::Bytes, pubgate_client::Error> { send(<pubgate_client::Client>::download(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &str, a2: &pubgate_client::fetch::Expected) -> Result<bytes::Bytes, pubgate_client::Error> { send(<pubgate_client::Client>::follow(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: impl Into<bytes::Bytes>) -> Result<pubgate_openapi::Published, pubgate_client::Error> { <pubgate_client::Client>::publish(a0, a1, a2).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: impl Into<bytes::Bytes>, a3: &pubgate_openapi::Lease) -> Result<pubgate_openapi::Published, pubgate_client::Error> { <pubgate_client::Client>::publish_leased(a0, a1, a2, a3).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: std::time::Duration) -> Result<pubgate_client::LeaseOutcome, pubgate_client::Error> { send(<pubgate_client::Client>::lease(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: &pubgate_openapi::Lease) -> Result<pubgate_client::LeaseOutcome, pubgate_client::Error> { send(<pubgate_client::Client>::renew(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: &pubgate_openapi::Lease) -> Result<(), pubgate_client::Error> { send(<pubgate_client::Client>::release(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity) -> Result<pubgate_openapi::Plan, pubgate_client::Error> { send(<pubgate_client::Client>::plan(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::HistoryEntry) -> Result<pubgate_openapi::Plan, pubgate_client::Error> { send(<pubgate_client::Client>::plan_rollback(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: &pubgate_openapi::Identity) -> Result<pubgate_openapi::Plan, pubgate_client::Error> { send(<pubgate_client::Client>::plan_between(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &pubgate_openapi::Identity, a2: &pubgate_openapi::Plan, a3: &[String]) -> Result<pubgate_openapi::HistoryEntry, pubgate_client::Error> { send(<pubgate_client::Client>::apply(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &str, a2: &str, a3: pubgate_catalog::Wire) -> Result<Option<pubgate_openapi::Current>, pubgate_client::Error> { send(<pubgate_client::Client>::current(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &str, a2: &str, a3: pubgate_catalog::Wire) -> Result<pubgate_openapi::History, pubgate_client::Error> { send(<pubgate_client::Client>::history(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::Client, a1: &str, a2: &str, a3: pubgate_catalog::Wire, a4: u64) -> Result<Option<pubgate_openapi::Current>, pubgate_client::Error> { send(<pubgate_client::Client>::history_entry(a0, a1, a2, a3, a4)).await } };
implements!(pubgate_client::Client: Clone + Debug + Send + Sync + Unpin);
const _: () = { use pubgate_client::Descriptor; };
const _: () = { fn f(value: &pubgate_client::Error) { match value {
    pubgate_client::Error { .. } => {  }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::Error) -> pubgate_client::ErrorKind { <pubgate_client::Error>::kind(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::Error) -> Option<&'s pubgate_openapi::Problem> { <pubgate_client::Error>::problem(a0) } };
const _: () = { fn f<'s, T: serde::de::DeserializeOwned>(a0: &'s pubgate_client::Error) -> Option<T> { <pubgate_client::Error>::problem_as(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::Error) -> &'s [pubgate_openapi::Finding] { <pubgate_client::Error>::findings(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::Error) -> Option<std::time::Duration> { <pubgate_client::Error>::retry_after(a0) } };
implements!(pubgate_client::Error: Clone + Debug + Display + From<pubgate_catalog::Invalid> + From<pubgate_client::fetch::FetchError> + From<pubgate_openapi::InvalidIdentity> + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_client::ErrorKind) { match value {
    pubgate_client::ErrorKind::Unavailable {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::Unavailable {  }; }
    pubgate_client::ErrorKind::Denied {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::Denied {  }; }
    pubgate_client::ErrorKind::InvalidRequest {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::InvalidRequest {  }; }
    pubgate_client::ErrorKind::InvalidCatalog {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::InvalidCatalog {  }; }
    pubgate_client::ErrorKind::TooLarge {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::TooLarge {  }; }
    pubgate_client::ErrorKind::NotPublished {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::NotPublished {  }; }
    pubgate_client::ErrorKind::Conflict {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::Conflict {  }; }
    pubgate_client::ErrorKind::Source {  } => { let _: pubgate_client::ErrorKind = pubgate_client::ErrorKind::Source {  }; }
    _ => {}
} } };
implements!(pubgate_client::ErrorKind: Clone + Copy + Debug + Eq + Hash + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { use pubgate_client::Identity; };
const _: () = { use pubgate_client::Lease; };
const _: () = { fn f(value: &pubgate_client::LeaseOutcome) { match value {
    pubgate_client::LeaseOutcome::Published { 0: f0 } => { is::<Box<pubgate_openapi::Descriptor>>(f0); let _: pubgate_client::LeaseOutcome = pubgate_client::LeaseOutcome::Published { 0: any() }; }
    pubgate_client::LeaseOutcome::Granted { 0: f0 } => { is::<pubgate_openapi::Lease>(f0); let _: pubgate_client::LeaseOutcome = pubgate_client::LeaseOutcome::Granted { 0: any() }; }
    pubgate_client::LeaseOutcome::Busy { 0: f0 } => { is::<std::time::Duration>(f0); let _: pubgate_client::LeaseOutcome = pubgate_client::LeaseOutcome::Busy { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_client::LeaseOutcome: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::OnFailure) { match value {
    pubgate_client::OnFailure::Reject {  } => { let _: pubgate_client::OnFailure = pubgate_client::OnFailure::Reject {  }; }
    pubgate_client::OnFailure::Inline {  } => { let _: pubgate_client::OnFailure = pubgate_client::OnFailure::Inline {  }; }
    _ => {}
} } };
implements!(pubgate_client::OnFailure: Clone + Copy + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::Progress) { match value {
    pubgate_client::Progress { done: f0, total: f1, .. } => { is::<u64>(f0); is::<Option<u64>>(f1); }
} } };
implements!(pubgate_client::Progress: Clone + Copy + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { use pubgate_client::Published; };
const _: () = { fn f(value: &pubgate_client::TokenSource) { match value {
    pubgate_client::TokenSource { .. } => {  }
} } };
const _: () = { fn f(a0: &str) -> pubgate_client::TokenSource { <pubgate_client::TokenSource>::fixed(a0) } };
const _: () = { fn f(a0: impl Into<std::path::PathBuf>) -> pubgate_client::TokenSource { <pubgate_client::TokenSource>::file(a0) } };
const _: () = { fn f<F, E>(a0: impl std::ops::Fn() -> F + Send + Sync + 'static) -> pubgate_client::TokenSource where F: std::future::Future<Output = Result<String, E>> + Send + 'static, E: Display { <pubgate_client::TokenSource>::callback(a0) } };
implements!(pubgate_client::TokenSource: Clone + Debug + From<&'static String> + From<&'static str> + From<String> + From<secrecy::SecretBox<str>> + Send + Sync + Unpin);
const _: () = { use pubgate_client::Wire; };
const _: () = { use pubgate_client::api; };
const _: () = { use pubgate_client::catalog; };
const _: () = { use pubgate_client::fetch; };
const _: () = { fn f(value: &pubgate_client::fetch::Download) { match value {
    pubgate_client::fetch::Download { .. } => {  }
} } };
const _: () = { fn f(a0: bytes::Bytes, a1: pubgate_client::fetch::Encoding, a2: u64) -> pubgate_client::fetch::Download { <pubgate_client::fetch::Download>::new(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::Download) -> &'s bytes::Bytes { <pubgate_client::fetch::Download>::stored(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::Download) -> pubgate_client::fetch::Encoding { <pubgate_client::fetch::Download>::encoding(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::Download, a1: &pubgate_client::fetch::Expected) -> Result<(), pubgate_client::fetch::FetchError> { <pubgate_client::fetch::Download>::verify(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::Download, a1: &pubgate_client::fetch::Expected) -> Result<bytes::Bytes, pubgate_client::fetch::FetchError> { <pubgate_client::fetch::Download>::open(a0, a1) } };
implements!(pubgate_client::fetch::Download: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::fetch::Encoding) { match value {
    pubgate_client::fetch::Encoding::Identity {  } => { let _: pubgate_client::fetch::Encoding = pubgate_client::fetch::Encoding::Identity {  }; }
    pubgate_client::fetch::Encoding::Zstd {  } => { let _: pubgate_client::fetch::Encoding = pubgate_client::fetch::Encoding::Zstd {  }; }
    pubgate_client::fetch::Encoding::Gzip {  } => { let _: pubgate_client::fetch::Encoding = pubgate_client::fetch::Encoding::Gzip {  }; }
    _ => {}
} } };
const _: () = { fn f(a0: &str) -> Option<pubgate_client::fetch::Encoding> { <pubgate_client::fetch::Encoding>::from_name(a0) } };
implements!(pubgate_client::fetch::Encoding: Clone + Copy + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::fetch::Expected) { match value {
    pubgate_client::fetch::Expected { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_client::fetch::Expected { <pubgate_client::fetch::Expected>::new(a0) } };
const _: () = { fn f(a0: pubgate_client::fetch::Expected, a1: u64) -> pubgate_client::fetch::Expected { <pubgate_client::fetch::Expected>::raw_size(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::Expected, a1: u64) -> pubgate_client::fetch::Expected { <pubgate_client::fetch::Expected>::stored_size(a0, a1) } };
implements!(pubgate_client::fetch::Expected: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::fetch::FetchError) { match value {
    pubgate_client::fetch::FetchError::Refused { 0: f0 } => { is::<String>(f0); let _: pubgate_client::fetch::FetchError = pubgate_client::fetch::FetchError::Refused { 0: any() }; }
    pubgate_client::fetch::FetchError::Status { 0: f0 } => { is::<u16>(f0); let _: pubgate_client::fetch::FetchError = pubgate_client::fetch::FetchError::Status { 0: any() }; }
    pubgate_client::fetch::FetchError::Unreachable { 0: f0 } => { is::<String>(f0); let _: pubgate_client::fetch::FetchError = pubgate_client::fetch::FetchError::Unreachable { 0: any() }; }
    pubgate_client::fetch::FetchError::TooLarge { limit: f0 } => { is::<u64>(f0); let _: pubgate_client::fetch::FetchError = pubgate_client::fetch::FetchError::TooLarge { limit: any() }; }
    pubgate_client::fetch::FetchError::Damaged { 0: f0 } => { is::<String>(f0); let _: pubgate_client::fetch::FetchError = pubgate_client::fetch::FetchError::Damaged { 0: any() }; }
    _ => {}
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::FetchError) -> bool { <pubgate_client::fetch::FetchError>::is_transient(a0) } };
const _: () = { fn check<Checked: From<pubgate_client::fetch::FetchError>>(_: &Checked) {} fn f(value: &pubgate_client::Error) { check::<_>(value) } };
implements!(pubgate_client::fetch::FetchError: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_client::fetch::FetchPolicy) { match value {
    pubgate_client::fetch::FetchPolicy { .. } => {  }
} } };
const _: () = { fn f() -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::new() } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: impl AsRef<str>) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::allow_http_host(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: impl IntoIterator<Item = url::Url>) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::only_under(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: u64) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::max_stored_bytes(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: u64) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::max_decoded_bytes(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: std::time::Duration) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::timeout(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: std::time::Duration) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::stall_timeout(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy, a1: impl Into<Vec<u8>>) -> pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::FetchPolicy>::trust_ca(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::FetchPolicy, a1: &str) -> Result<(), pubgate_client::fetch::FetchError> { <pubgate_client::fetch::FetchPolicy>::check(a0, a1) } };
implements!(pubgate_client::fetch::FetchPolicy: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_client::fetch::Fetcher) { match value {
    pubgate_client::fetch::Fetcher { .. } => {  }
} } };
const _: () = { fn f(a0: pubgate_client::fetch::FetchPolicy) -> Result<pubgate_client::fetch::Fetcher, pubgate_client::fetch::FetchError> { <pubgate_client::fetch::Fetcher>::new(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_client::fetch::Fetcher) -> &'s pubgate_client::fetch::FetchPolicy { <pubgate_client::fetch::Fetcher>::policy(a0) } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::fetch::Fetcher, a1: &str, a2: &pubgate_client::fetch::Expected) -> Result<bytes::Bytes, pubgate_client::fetch::FetchError> { send(<pubgate_client::fetch::Fetcher>::fetch(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::fetch::Fetcher, a1: &str, a2: Option<&url::Url>) -> Result<pubgate_client::fetch::Download, pubgate_client::fetch::FetchError> { send(<pubgate_client::fetch::Fetcher>::download(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::fetch::Fetcher, a1: &str, a2: Option<&url::Url>) -> Result<u64, pubgate_client::fetch::FetchError> { send(<pubgate_client::fetch::Fetcher>::probe(a0, a1, a2)).await } };
implements!(pubgate_client::fetch::Fetcher: Clone + Debug + Send + Sync + Unpin);
const _: () = { use pubgate_client::pull; };
const _: () = { use pubgate_client::pull::Literal; };
const _: () = { fn f(value: &pubgate_client::pull::Worker) { match value {
    pubgate_client::pull::Worker { .. } => {  }
} } };
const _: () = { fn f(a0: impl AsRef<str>, a1: impl Into<String>, a2: pubgate_catalog::Wire) -> Result<pubgate_client::pull::Worker, pubgate_client::Error> { <pubgate_client::pull::Worker>::new(a0, a1, a2) } };
const _: () = { fn f(a0: pubgate_client::pull::Worker, a1: impl Into<pubgate_client::TokenSource>) -> pubgate_client::pull::Worker { <pubgate_client::pull::Worker>::token(a0, a1) } };
const _: () = { fn f(a0: pubgate_client::pull::Worker, a1: impl Into<String>, a2: impl Into<pubgate_catalog::builder::Literal>) -> pubgate_client::pull::Worker { <pubgate_client::pull::Worker>::option(a0, a1, a2) } };
const _: () = { async fn f<'s>(a0: &'s pubgate_client::pull::Worker, a1: &pubgate_client::fetch::Fetcher) -> Result<bytes::Bytes, pubgate_client::Error> { send(<pubgate_client::pull::Worker>::pull(a0, a1)).await } };
implements!(pubgate_client::pull::Worker: Clone + Debug + Send + Sync + Unpin);
const _: &str = pubgate_openapi::ARROW_STREAM;
const _: () = { fn f(value: &pubgate_openapi::ApplyRequest) { match value {
    pubgate_openapi::ApplyRequest { identity: f0, sha256: f1, expected_sequence: f2, allow: f3, .. } => { is::<pubgate_openapi::Identity>(f0); is::<String>(f1); is::<u64>(f2); is::<Vec<String>>(f3); }
} } };
implements!(pubgate_openapi::ApplyRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Blocker) { match value {
    pubgate_openapi::Blocker { reason: f0, message: f1, id: f2, step: f3, .. } => { is::<String>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<Option<pubgate_openapi::Step>>(f3); }
} } };
implements!(pubgate_openapi::Blocker: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Changes) { match value {
    pubgate_openapi::Changes { safe: f0, relaxing: f1, tightening: f2, breaking: f3, .. } => { is::<u64>(f0); is::<u64>(f1); is::<u64>(f2); is::<u64>(f3); }
} } };
implements!(pubgate_openapi::Changes: Clone + Copy + Debug + Default + Display + Eq + From<&'static pubgate_openapi::Plan> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Code) { match value {
    pubgate_openapi::Code::InvalidRequest {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::InvalidRequest {  }; }
    pubgate_openapi::Code::Unauthenticated {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::Unauthenticated {  }; }
    pubgate_openapi::Code::Forbidden {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::Forbidden {  }; }
    pubgate_openapi::Code::NotPublished {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::NotPublished {  }; }
    pubgate_openapi::Code::NotFound {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::NotFound {  }; }
    pubgate_openapi::Code::MethodNotAllowed {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::MethodNotAllowed {  }; }
    pubgate_openapi::Code::UploadTimeout {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::UploadTimeout {  }; }
    pubgate_openapi::Code::StalePlan {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::StalePlan {  }; }
    pubgate_openapi::Code::PlanBlocked {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::PlanBlocked {  }; }
    pubgate_openapi::Code::TooLarge {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::TooLarge {  }; }
    pubgate_openapi::Code::UnsupportedEncoding {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::UnsupportedEncoding {  }; }
    pubgate_openapi::Code::RangeNotSatisfiable {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::RangeNotSatisfiable {  }; }
    pubgate_openapi::Code::InvalidCatalog {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::InvalidCatalog {  }; }
    pubgate_openapi::Code::Busy {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::Busy {  }; }
    pubgate_openapi::Code::Internal {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::Internal {  }; }
    pubgate_openapi::Code::FetchFailed {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::FetchFailed {  }; }
    pubgate_openapi::Code::StoreUnavailable {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::StoreUnavailable {  }; }
    pubgate_openapi::Code::OutcomeUnknown {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::OutcomeUnknown {  }; }
    pubgate_openapi::Code::NotReady {  } => { let _: pubgate_openapi::Code = pubgate_openapi::Code::NotReady {  }; }
    pubgate_openapi::Code::Other { 0: f0 } => { is::<String>(f0); let _: pubgate_openapi::Code = pubgate_openapi::Code::Other { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_openapi::Code: Clone + Debug + Default + Display + Eq + Hash + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize);
const _: () = { fn f(value: &pubgate_openapi::Counts) { match value {
    pubgate_openapi::Counts { schemas: f0, tables: f1, views: f2, functions: f3, macros: f4, indexes: f5, .. } => { is::<u64>(f0); is::<u64>(f1); is::<u64>(f2); is::<u64>(f3); is::<u64>(f4); is::<u64>(f5); }
} } };
implements!(pubgate_openapi::Counts: Clone + Copy + Debug + Default + Eq + From<&'static pubgate_catalog::Counts> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Current) { match value {
    pubgate_openapi::Current { descriptor: f0, sequence: f1, .. } => { is::<pubgate_openapi::Descriptor>(f0); is::<u64>(f1); }
} } };
implements!(pubgate_openapi::Current: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Damage) { match value {
    pubgate_openapi::Damage { namespace: f0, key: f1, manifest_id: f2, detail: f3, repaired: f4, .. } => { is::<String>(f0); is::<String>(f1); is::<Option<String>>(f2); is::<String>(f3); is::<bool>(f4); }
} } };
implements!(pubgate_openapi::Damage: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Dependent) { match value {
    pubgate_openapi::Dependent { kind: f0, object: f1, schema: f2, name: f3, unreadable: f4, .. } => { is::<String>(f0); is::<String>(f1); is::<Vec<String>>(f2); is::<String>(f3); is::<bool>(f4); }
} } };
implements!(pubgate_openapi::Dependent: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Descriptor) { match value {
    pubgate_openapi::Descriptor { key: f0, manifest_id: f1, namespace: f2, revision: f3, catalog_version: f4, wire: f5, etag: f6, sha256: f7, raw_size: f8, stored_size: f9, content_encoding: f10, url: f11, expires_at: f12, retain_until: f13, counts: f14, required_profiles: f15, .. } => { is::<String>(f0); is::<String>(f1); is::<String>(f2); is::<String>(f3); is::<i64>(f4); is::<String>(f5); is::<Option<String>>(f6); is::<String>(f7); is::<u64>(f8); is::<u64>(f9); is::<String>(f10); is::<String>(f11); is::<chrono::DateTime<chrono::Utc>>(f12); is::<chrono::DateTime<chrono::Utc>>(f13); is::<pubgate_openapi::Counts>(f14); is::<Vec<String>>(f15); }
} } };
implements!(pubgate_openapi::Descriptor: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Finding) { match value {
    pubgate_openapi::Finding { rule: f0, message: f1, schema: f2, object: f3, constraint_id: f4, column_path: f5, .. } => { is::<String>(f0); is::<String>(f1); is::<Option<Vec<String>>>(f2); is::<Option<String>>(f3); is::<Option<String>>(f4); is::<Option<Vec<String>>>(f5); }
} } };
implements!(pubgate_openapi::Finding: Clone + Debug + Default + Eq + From<&'static pubgate_catalog::Finding> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::GcReport) { match value {
    pubgate_openapi::GcReport { dry_run: f0, objects: f1, history_copies: f2, bytes: f3, tombstoned: f4, records: f5, leases: f6, unreadable: f7, next_cursor: f8, .. } => { is::<bool>(f0); is::<u64>(f1); is::<u64>(f2); is::<u64>(f3); is::<u64>(f4); is::<u64>(f5); is::<u64>(f6); is::<u64>(f7); is::<Option<String>>(f8); }
} } };
const _: () = { fn f<'s>(a0: &'s mut pubgate_openapi::GcReport, a1: pubgate_openapi::GcReport) { <pubgate_openapi::GcReport>::absorb(a0, a1) } };
implements!(pubgate_openapi::GcReport: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::GcRequest) { match value {
    pubgate_openapi::GcRequest { dry_run: f0, cursor: f1, .. } => { is::<bool>(f0); is::<Option<String>>(f1); }
} } };
implements!(pubgate_openapi::GcRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::History) { match value {
    pubgate_openapi::History { sequence: f0, current: f1, entries: f2, .. } => { is::<u64>(f0); is::<Option<u64>>(f1); is::<Vec<pubgate_openapi::HistoryEntry>>(f2); }
} } };
implements!(pubgate_openapi::History: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::HistoryEntry) { match value {
    pubgate_openapi::HistoryEntry { sequence: f0, identity: f1, key: f2, manifest_id: f3, sha256: f4, raw_size: f5, counts: f6, applied_at: f7, applied_by: f8, changes: f9, .. } => { is::<u64>(f0); is::<pubgate_openapi::Identity>(f1); is::<String>(f2); is::<String>(f3); is::<String>(f4); is::<u64>(f5); is::<pubgate_openapi::Counts>(f6); is::<chrono::DateTime<chrono::Utc>>(f7); is::<String>(f8); is::<pubgate_openapi::Changes>(f9); }
} } };
implements!(pubgate_openapi::HistoryEntry: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Identity) { match value {
    pubgate_openapi::Identity { namespace: f0, revision: f1, version: f2, wire: f3, scope: f4, attachment: f5, issuer: f6, subject: f7, profiles: f8, .. } => { is::<String>(f0); is::<String>(f1); is::<i64>(f2); is::<String>(f3); is::<Option<String>>(f4); is::<Option<String>>(f5); is::<Option<String>>(f6); is::<Option<String>>(f7); is::<Vec<String>>(f8); }
} } };
const _: () = { fn f(a0: impl Into<String>, a1: impl Into<String>, a2: i64, a3: pubgate_catalog::Wire, a4: impl Into<String>) -> pubgate_openapi::Identity { <pubgate_openapi::Identity>::shared(a0, a1, a2, a3, a4) } };
const _: () = { fn f(a0: impl Into<String>, a1: impl Into<String>, a2: i64, a3: pubgate_catalog::Wire, a4: &[u8]) -> pubgate_openapi::Identity { <pubgate_openapi::Identity>::attached(a0, a1, a2, a3, a4) } };
const _: () = { fn f(a0: pubgate_openapi::Identity, a1: Option<&str>) -> pubgate_openapi::Identity { <pubgate_openapi::Identity>::in_scope(a0, a1) } };
const _: () = { fn f(a0: pubgate_openapi::Identity, a1: impl IntoIterator<Item = impl Into<String>>) -> pubgate_openapi::Identity { <pubgate_openapi::Identity>::with_profiles(a0, a1) } };
const _: () = { fn f(a0: pubgate_openapi::Identity, a1: impl Into<String>, a2: impl Into<String>) -> pubgate_openapi::Identity { <pubgate_openapi::Identity>::owned_by(a0, a1, a2) } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::Identity) -> Vec<(&'static str, String)> { <pubgate_openapi::Identity>::query(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::Identity) -> Result<pubgate_catalog::Wire, pubgate_openapi::InvalidIdentity> { <pubgate_openapi::Identity>::validate(a0) } };
implements!(pubgate_openapi::Identity: Clone + Debug + Default + Display + Eq + Hash + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::ImportRequest) { match value {
    pubgate_openapi::ImportRequest { identity: f0, manifest: f1, .. } => { is::<pubgate_openapi::Identity>(f0); is::<pubgate_openapi::SdkManifest>(f1); }
} } };
implements!(pubgate_openapi::ImportRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::InvalidIdentity) { match value {
    pubgate_openapi::InvalidIdentity { .. } => {  }
} } };
implements!(pubgate_openapi::InvalidIdentity: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_openapi::InvalidateReply) { match value {
    pubgate_openapi::InvalidateReply { invalidated: f0, withdrawn: f1, .. } => { is::<bool>(f0); is::<Option<u64>>(f1); }
} } };
implements!(pubgate_openapi::InvalidateReply: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::InvalidateRequest) { match value {
    pubgate_openapi::InvalidateRequest { namespace: f0, key: f1, manifest_id: f2, withdraw: f3, .. } => { is::<String>(f0); is::<String>(f1); is::<String>(f2); is::<bool>(f3); }
} } };
implements!(pubgate_openapi::InvalidateRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Lease) { match value {
    pubgate_openapi::Lease { lease: f0, expires_at: f1, .. } => { is::<String>(f0); is::<chrono::DateTime<chrono::Utc>>(f1); }
} } };
implements!(pubgate_openapi::Lease: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Plan) { match value {
    pubgate_openapi::Plan { supported: f0, steps: f1, sha256: f2, expected_sequence: f3, .. } => { is::<bool>(f0); is::<Vec<pubgate_openapi::Step>>(f1); is::<Option<String>>(f2); is::<Option<u64>>(f3); }
} } };
const _: () = { fn f<'a>(a0: &'a pubgate_openapi::Plan, a1: &'a [String]) -> impl std::iter::Iterator<Item = &'a pubgate_openapi::Step> { <pubgate_openapi::Plan>::blocked(a0, a1) } };
const _: () = { fn check<Checked: From<&'static pubgate_openapi::Plan>>(_: &Checked) {} fn f(value: &pubgate_openapi::Changes) { check::<_>(value) } };
implements!(pubgate_openapi::Plan: Clone + Debug + Default + Eq + From<pubgate_catalog::plan::Plan> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::PlanRequest) { match value {
    pubgate_openapi::PlanRequest { identity: f0, from: f1, sha256: f2, .. } => { is::<pubgate_openapi::Identity>(f0); is::<Option<pubgate_openapi::Identity>>(f1); is::<Option<String>>(f2); }
} } };
implements!(pubgate_openapi::PlanRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Problem) { match value {
    pubgate_openapi::Problem { status: f0, title: f1, code: f2, detail: f3, request_id: f4, findings: f5, blockers: f6, .. } => { is::<u16>(f0); is::<String>(f1); is::<pubgate_openapi::Code>(f2); is::<String>(f3); is::<String>(f4); is::<Vec<pubgate_openapi::Finding>>(f5); is::<Vec<pubgate_openapi::Blocker>>(f6); }
} } };
implements!(pubgate_openapi::Problem: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Publication) { match value {
    pubgate_openapi::Publication { key: f0, manifest_id: f1, identity: f2, state: f3, sha256: f4, raw_size: f5, stored_size: f6, counts: f7, published_at: f8, retain_until: f9, .. } => { is::<String>(f0); is::<String>(f1); is::<pubgate_openapi::Identity>(f2); is::<pubgate_openapi::PublicationState>(f3); is::<String>(f4); is::<u64>(f5); is::<u64>(f6); is::<pubgate_openapi::Counts>(f7); is::<chrono::DateTime<chrono::Utc>>(f8); is::<chrono::DateTime<chrono::Utc>>(f9); }
} } };
implements!(pubgate_openapi::Publication: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::PublicationPage) { match value {
    pubgate_openapi::PublicationPage { publications: f0, next_cursor: f1, .. } => { is::<Vec<pubgate_openapi::Publication>>(f0); is::<Option<String>>(f1); }
} } };
implements!(pubgate_openapi::PublicationPage: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::PublicationState) { match value {
    pubgate_openapi::PublicationState::Live {  } => { let _: pubgate_openapi::PublicationState = pubgate_openapi::PublicationState::Live {  }; }
    pubgate_openapi::PublicationState::Expired {  } => { let _: pubgate_openapi::PublicationState = pubgate_openapi::PublicationState::Expired {  }; }
    pubgate_openapi::PublicationState::Invalidated {  } => { let _: pubgate_openapi::PublicationState = pubgate_openapi::PublicationState::Invalidated {  }; }
    pubgate_openapi::PublicationState::Damaged {  } => { let _: pubgate_openapi::PublicationState = pubgate_openapi::PublicationState::Damaged {  }; }
    pubgate_openapi::PublicationState::Other { 0: f0 } => { is::<String>(f0); let _: pubgate_openapi::PublicationState = pubgate_openapi::PublicationState::Other { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_openapi::PublicationState: Clone + Debug + Default + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize);
const _: () = { fn f(value: &pubgate_openapi::Published) { match value {
    pubgate_openapi::Published { descriptor: f0, created: f1, diverged: f2, warnings: f3, .. } => { is::<pubgate_openapi::Descriptor>(f0); is::<bool>(f1); is::<bool>(f2); is::<Vec<pubgate_openapi::Finding>>(f3); }
} } };
implements!(pubgate_openapi::Published: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::SdkManifest) { match value {
    pubgate_openapi::SdkManifest { url: f0, sha256: f1, raw_size: f2, stored_size: f3, catalog_version: f4, etag: f5, protocol_name: f6, wire_revision: f7, contract_hash: f8, codec_revision: f9, format_version: f10, .. } => { is::<String>(f0); is::<String>(f1); is::<u64>(f2); is::<u64>(f3); is::<i64>(f4); is::<Option<String>>(f5); is::<String>(f6); is::<String>(f7); is::<Option<String>>(f8); is::<Option<String>>(f9); is::<Option<u32>>(f10); }
} } };
implements!(pubgate_openapi::SdkManifest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::Step) { match value {
    pubgate_openapi::Step { id: f0, kind: f1, class: f2, object: f3, schema: f4, name: f5, column_path: f6, constraint_id: f7, consequence: f8, includes: f9, dependents: f10, dependents_omitted: f11, .. } => { is::<String>(f0); is::<pubgate_openapi::StepKind>(f1); is::<pubgate_openapi::StepClass>(f2); is::<String>(f3); is::<Vec<String>>(f4); is::<Option<String>>(f5); is::<Option<Vec<String>>>(f6); is::<Option<String>>(f7); is::<String>(f8); is::<Vec<String>>(f9); is::<Vec<pubgate_openapi::Dependent>>(f10); is::<u64>(f11); }
} } };
implements!(pubgate_openapi::Step: Clone + Debug + Default + Eq + From<pubgate_catalog::plan::Step> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::StepClass) { match value {
    pubgate_openapi::StepClass { .. } => {  }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::StepClass) -> &'s str { <pubgate_openapi::StepClass>::as_str(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::StepClass) -> Option<pubgate_catalog::plan::Class> { <pubgate_openapi::StepClass>::known(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::StepClass) -> bool { <pubgate_openapi::StepClass>::is_supported(a0) } };
implements!(pubgate_openapi::StepClass: Clone + Debug + Default + Display + Eq + Hash + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::PartialSchema + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::StepKind) { match value {
    pubgate_openapi::StepKind { .. } => {  }
} } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::StepKind) -> &'s str { <pubgate_openapi::StepKind>::as_str(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_openapi::StepKind) -> Option<pubgate_catalog::plan::Kind> { <pubgate_openapi::StepKind>::known(a0) } };
implements!(pubgate_openapi::StepKind: Clone + Debug + Default + Display + Eq + Hash + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::PartialSchema + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::VerifyReport) { match value {
    pubgate_openapi::VerifyReport { checked: f0, damaged: f1, next_cursor: f2, .. } => { is::<u64>(f0); is::<Vec<pubgate_openapi::Damage>>(f1); is::<Option<String>>(f2); }
} } };
implements!(pubgate_openapi::VerifyReport: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::VerifyRequest) { match value {
    pubgate_openapi::VerifyRequest { namespace: f0, repair: f1, cursor: f2, .. } => { is::<Option<String>>(f0); is::<bool>(f1); is::<Option<String>>(f2); }
} } };
implements!(pubgate_openapi::VerifyRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::WarmOutcome) { match value {
    pubgate_openapi::WarmOutcome::Warm {  } => { let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Warm {  }; }
    pubgate_openapi::WarmOutcome::Recovered {  } => { let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Recovered {  }; }
    pubgate_openapi::WarmOutcome::Published {  } => { let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Published {  }; }
    pubgate_openapi::WarmOutcome::Missing {  } => { let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Missing {  }; }
    pubgate_openapi::WarmOutcome::Failed {  } => { let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Failed {  }; }
    pubgate_openapi::WarmOutcome::Other { 0: f0 } => { is::<String>(f0); let _: pubgate_openapi::WarmOutcome = pubgate_openapi::WarmOutcome::Other { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_openapi::WarmOutcome: Clone + Debug + Default + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize);
const _: () = { fn f(value: &pubgate_openapi::WarmReport) { match value {
    pubgate_openapi::WarmReport { results: f0, next_cursor: f1, .. } => { is::<Vec<pubgate_openapi::WarmResult>>(f0); is::<Option<String>>(f1); }
} } };
implements!(pubgate_openapi::WarmReport: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::WarmRequest) { match value {
    pubgate_openapi::WarmRequest { namespace: f0, identity: f1, source: f2, cursor: f3, .. } => { is::<Option<String>>(f0); is::<Option<pubgate_openapi::Identity>>(f1); is::<Option<String>>(f2); is::<Option<String>>(f3); }
} } };
implements!(pubgate_openapi::WarmRequest: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(value: &pubgate_openapi::WarmResult) { match value {
    pubgate_openapi::WarmResult { key: f0, outcome: f1, identity: f2, detail: f3, .. } => { is::<String>(f0); is::<pubgate_openapi::WarmOutcome>(f1); is::<Option<pubgate_openapi::Identity>>(f2); is::<Option<String>>(f3); }
} } };
implements!(pubgate_openapi::WarmResult: Clone + Debug + Default + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + utoipa::ToSchema);
const _: () = { fn f(a0: &str) -> bool { pubgate_openapi::is_sha256_hex(a0) } };
const _: () = { fn f(a0: &str) -> Result<(), pubgate_openapi::InvalidIdentity> { pubgate_openapi::validate_namespace(a0) } };
const _: () = { #[derive(Clone, Debug)] struct Mine; impl pubgate_storage::Backend for Mine {
    fn get<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: usize) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Option<(bytes::Bytes, pubgate_storage::Version)>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn put<'life0, 'life1, 'life2, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: bytes::Bytes, _: &'life2 pubgate_storage::Condition) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Option<pubgate_storage::Version>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait, 'life2: 'async_trait { any() }
    fn put_object<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: bytes::Bytes, _: bool) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<(), pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn get_object<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: Option<std::ops::Range<u64>>) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Option<pubgate_storage::ObjectBody>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn size<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Option<u64>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn delete<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<(), pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn list<'life0, 'life1, 'life2, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: Option<&'life2 pubgate_storage::Key>, _: usize) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Vec<pubgate_storage::Entry>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait, 'life2: 'async_trait { any() }
    fn list_folders<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Vec<String>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
    fn time<'life0, 'async_trait>(self: &'life0 Self) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<chrono::DateTime<chrono::Utc>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait { any() }
    fn sign<'life0, 'life1, 'async_trait>(self: &'life0 Self, _: &'life1 pubgate_storage::Key, _: chrono::DateTime<chrono::Utc>, _: std::time::Duration) -> std::pin::Pin<Box<(dyn std::future::Future<Output = Result<Option<pubgate_storage::Location>, pubgate_storage::Fault>> + Send + 'async_trait)>> where Self: 'async_trait, 'life0: 'async_trait, 'life1: 'async_trait { any() }
} };
implements!(dyn pubgate_storage::Backend: Send + Sync + Debug);
const _: () = { #[derive(Clone, Debug)] struct Mine; impl pubgate_storage::Clock for Mine {
    fn now(self: &Self) -> chrono::DateTime<chrono::Utc> { any() }
} };
implements!(dyn pubgate_storage::Clock: Send + Sync);
const _: () = { fn f<T>(value: &pubgate_storage::Commit<T>) { match value {
    pubgate_storage::Commit::Won { 0: f0 } => { is::<pubgate_storage::Record<T>>(f0); let _: pubgate_storage::Commit<T> = pubgate_storage::Commit::Won { 0: any() }; }
    pubgate_storage::Commit::Superseded { 0: f0 } => { is::<pubgate_storage::Record<T>>(f0); let _: pubgate_storage::Commit<T> = pubgate_storage::Commit::Superseded { 0: any() }; }
    pubgate_storage::Commit::Lost { 0: f0 } => { is::<Option<pubgate_storage::Record<T>>>(f0); let _: pubgate_storage::Commit<T> = pubgate_storage::Commit::Lost { 0: any() }; }
} } };
const _: () = { fn check<T, Checked: Send>(_: &Checked) where T: Send {} fn f<T>(value: &pubgate_storage::Commit<T>) where T: Send { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: Sync>(_: &Checked) where T: Sync {} fn f<T>(value: &pubgate_storage::Commit<T>) where T: Sync { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: Unpin>(_: &Checked) where T: Unpin {} fn f<T>(value: &pubgate_storage::Commit<T>) where T: Unpin { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: UnwindSafe>(_: &Checked) where T: UnwindSafe {} fn f<T>(value: &pubgate_storage::Commit<T>) where T: UnwindSafe { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: RefUnwindSafe>(_: &Checked) where T: RefUnwindSafe {} fn f<T>(value: &pubgate_storage::Commit<T>) where T: RefUnwindSafe { check::<T, _>(value) } };
const _: () = { fn check<T: Clone, Checked: Clone>(_: &Checked) {} fn f<T: Clone>(value: &pubgate_storage::Commit<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: Debug, Checked: Debug>(_: &Checked) {} fn f<T: Debug>(value: &pubgate_storage::Commit<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: PartialEq, Checked: PartialEq>(_: &Checked) {} fn f<T: PartialEq>(value: &pubgate_storage::Commit<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: Eq, Checked: Eq>(_: &Checked) {} fn f<T: Eq>(value: &pubgate_storage::Commit<T>) { check::<T, _>(value) } };
const _: () = { fn f(value: &pubgate_storage::Condition) { match value {
    pubgate_storage::Condition::Absent {  } => { let _: pubgate_storage::Condition = pubgate_storage::Condition::Absent {  }; }
    pubgate_storage::Condition::Unchanged { 0: f0 } => { is::<pubgate_storage::Version>(f0); let _: pubgate_storage::Condition = pubgate_storage::Condition::Unchanged { 0: any() }; }
} } };
implements!(pubgate_storage::Condition: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_storage::Credentials) { match value {
    pubgate_storage::Credentials { access_key_id: f0, secret_access_key: f1, session_token: f2, expires_at: f3, service_account_key: f4, .. } => { is::<Option<String>>(f0); is::<Option<secrecy::SecretString>>(f1); is::<Option<secrecy::SecretString>>(f2); is::<Option<chrono::DateTime<chrono::Utc>>>(f3); is::<Option<secrecy::SecretString>>(f4); }
} } };
implements!(pubgate_storage::Credentials: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { #[derive(Clone, Debug)] struct Mine; impl pubgate_storage::Entropy for Mine {
    fn next(self: &Self) -> u128 { any() }
} };
implements!(dyn pubgate_storage::Entropy: Send + Sync);
const _: () = { fn f(value: &pubgate_storage::Entry) { match value {
    pubgate_storage::Entry { key: f0, size: f1, modified: f2, .. } => { is::<pubgate_storage::Key>(f0); is::<u64>(f1); is::<chrono::DateTime<chrono::Utc>>(f2); }
} } };
const _: () = { fn f(a0: pubgate_storage::Key, a1: u64, a2: chrono::DateTime<chrono::Utc>) -> pubgate_storage::Entry { <pubgate_storage::Entry>::new(a0, a1, a2) } };
implements!(pubgate_storage::Entry: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_storage::Environment) { match value {
    pubgate_storage::Environment { .. } => {  }
} } };
const _: () = { fn check<K: Into<String>, V: Into<String>, Checked: std::iter::FromIterator<(K, V)>>(_: &Checked) {} fn f<K: Into<String>, V: Into<String>>(value: &pubgate_storage::Environment) { check::<K, V, _>(value) } };
implements!(pubgate_storage::Environment: Clone + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_storage::Fault) { match value {
    pubgate_storage::Fault::Transient { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::Fault = pubgate_storage::Fault::Transient { 0: any() }; }
    pubgate_storage::Fault::Throttled { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::Fault = pubgate_storage::Fault::Throttled { 0: any() }; }
    pubgate_storage::Fault::Permanent { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::Fault = pubgate_storage::Fault::Permanent { 0: any() }; }
    pubgate_storage::Fault::Unclear { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::Fault = pubgate_storage::Fault::Unclear { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_storage::Fault: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_storage::InvalidKey) { match value {
    pubgate_storage::InvalidKey { .. } => {  }
} } };
implements!(pubgate_storage::InvalidKey: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_storage::Key) { match value {
    pubgate_storage::Key { .. } => {  }
} } };
const _: () = { fn f(a0: &str) -> Result<pubgate_storage::Key, pubgate_storage::InvalidKey> { <pubgate_storage::Key>::parse(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_storage::Key, a1: &str) -> Result<pubgate_storage::Key, pubgate_storage::InvalidKey> { <pubgate_storage::Key>::join(a0, a1) } };
const _: () = { fn f<'s>(a0: &'s pubgate_storage::Key) -> &'s str { <pubgate_storage::Key>::as_str(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_storage::Key, a1: &pubgate_storage::Key) -> Option<&'s str> { <pubgate_storage::Key>::below(a0, a1) } };
implements!(pubgate_storage::Key: Clone + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + for<'de> serde::Deserialize<'de> + serde::Serialize + std::str::FromStr<Err = pubgate_storage::InvalidKey>);
const _: () = { fn f(value: &pubgate_storage::Location) { match value {
    pubgate_storage::Location { url: f0, expires_at: f1, connect_to: f2, .. } => { is::<secrecy::SecretString>(f0); is::<chrono::DateTime<chrono::Utc>>(f1); is::<Option<url::Url>>(f2); }
} } };
const _: () = { fn f(a0: impl Into<secrecy::SecretString>, a1: chrono::DateTime<chrono::Utc>) -> pubgate_storage::Location { <pubgate_storage::Location>::new(a0, a1) } };
implements!(pubgate_storage::Location: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_storage::MemoryBackend) { match value {
    pubgate_storage::MemoryBackend { .. } => {  }
} } };
const _: () = { fn f(a0: std::sync::Arc<(dyn pubgate_storage::Clock)>) -> pubgate_storage::MemoryBackend { <pubgate_storage::MemoryBackend>::new(a0) } };
implements!(pubgate_storage::MemoryBackend: Debug + Send + Sync + Unpin + pubgate_storage::Backend);
const _: () = { fn f(value: &pubgate_storage::ObjectBody) { match value {
    pubgate_storage::ObjectBody { size: f0, stream: f1, .. } => { is::<u64>(f0); is::<futures::stream::BoxStream<'static, Result<bytes::Bytes, pubgate_storage::StoreError>>>(f1); }
} } };
const _: () = { fn f(a0: u64, a1: futures::stream::BoxStream<'static, Result<bytes::Bytes, pubgate_storage::StoreError>>) -> pubgate_storage::ObjectBody { <pubgate_storage::ObjectBody>::new(a0, a1) } };
implements!(pubgate_storage::ObjectBody: Debug + Send + Unpin);
const _: () = { fn f(value: &pubgate_storage::ProbeError) { match value {
    pubgate_storage::ProbeError::Unsafe { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::ProbeError = pubgate_storage::ProbeError::Unsafe { 0: any() }; }
    pubgate_storage::ProbeError::Store { 0: f0 } => { is::<pubgate_storage::StoreError>(f0); let _: pubgate_storage::ProbeError = pubgate_storage::ProbeError::Store { 0: any() }; }
    _ => {}
} } };
implements!(pubgate_storage::ProbeError: Clone + Debug + Display + Eq + From<pubgate_storage::StoreError> + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f<T>(value: &pubgate_storage::Record<T>) { match value {
    pubgate_storage::Record { body: f0, write_id: f1, sequence: f2, .. } => { is::<T>(f0); is::<String>(f1); is::<u64>(f2); }
} } };
const _: () = { fn check<T, Checked: Send>(_: &Checked) where T: Send {} fn f<T>(value: &pubgate_storage::Record<T>) where T: Send { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: Sync>(_: &Checked) where T: Sync {} fn f<T>(value: &pubgate_storage::Record<T>) where T: Sync { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: Unpin>(_: &Checked) where T: Unpin {} fn f<T>(value: &pubgate_storage::Record<T>) where T: Unpin { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: UnwindSafe>(_: &Checked) where T: UnwindSafe {} fn f<T>(value: &pubgate_storage::Record<T>) where T: UnwindSafe { check::<T, _>(value) } };
const _: () = { fn check<T, Checked: RefUnwindSafe>(_: &Checked) where T: RefUnwindSafe {} fn f<T>(value: &pubgate_storage::Record<T>) where T: RefUnwindSafe { check::<T, _>(value) } };
const _: () = { fn check<T: Clone, Checked: Clone>(_: &Checked) {} fn f<T: Clone>(value: &pubgate_storage::Record<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: Debug, Checked: Debug>(_: &Checked) {} fn f<T: Debug>(value: &pubgate_storage::Record<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: PartialEq, Checked: PartialEq>(_: &Checked) {} fn f<T: PartialEq>(value: &pubgate_storage::Record<T>) { check::<T, _>(value) } };
const _: () = { fn check<T: Eq, Checked: Eq>(_: &Checked) {} fn f<T: Eq>(value: &pubgate_storage::Record<T>) { check::<T, _>(value) } };
const _: () = { fn f(value: &pubgate_storage::Repository) { match value {
    pubgate_storage::Repository { .. } => {  }
} } };
const _: () = { async fn f<'s, T: serde::Serialize + serde::de::DeserializeOwned>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: Option<&pubgate_storage::Record<T>>, a3: T) -> Result<pubgate_storage::Commit<T>, pubgate_storage::StoreError> { <pubgate_storage::Repository>::commit(a0, a1, a2, a3).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: bytes::Bytes) -> Result<(), pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::create_object(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: bytes::Bytes) -> Result<(), pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::repair_object(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key) -> Result<Option<u64>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::object_size(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: Option<std::ops::Range<u64>>) -> Result<Option<pubgate_storage::ObjectBody>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::read_object(a0, a1, a2)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository) -> Result<Vec<String>, pubgate_storage::ProbeError> { send(<pubgate_storage::Repository>::probe(a0)).await } };
const _: () = { async fn f<'s, T: serde::de::DeserializeOwned>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key) -> Result<Option<pubgate_storage::Record<T>>, pubgate_storage::StoreError> { <pubgate_storage::Repository>::read(a0, a1).await } };
const _: () = { fn f(a0: std::sync::Arc<(dyn pubgate_storage::Backend)>, a1: std::sync::Arc<(dyn pubgate_storage::Clock)>, a2: std::sync::Arc<(dyn pubgate_storage::Entropy)>) -> pubgate_storage::Repository { <pubgate_storage::Repository>::new(a0, a1, a2) } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key) -> Result<(), pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::delete(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key) -> Result<(), pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::delete_once(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: Option<&pubgate_storage::Key>, a3: usize) -> Result<Vec<pubgate_storage::Entry>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::list(a0, a1, a2, a3)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key) -> Result<Vec<String>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::list_folders(a0, a1)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository) -> Result<chrono::DateTime<chrono::Utc>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::store_time(a0)).await } };
const _: () = { async fn f<'s>(a0: &'s pubgate_storage::Repository, a1: &pubgate_storage::Key, a2: std::time::Duration) -> Result<Option<pubgate_storage::Location>, pubgate_storage::StoreError> { send(<pubgate_storage::Repository>::sign(a0, a1, a2)).await } };
implements!(pubgate_storage::Repository: Clone + Debug + Send + Sync + Unpin);
const _: () = { fn f(value: &pubgate_storage::SettingsError) { match value {
    pubgate_storage::SettingsError { setting: f0, remedy: f1, .. } => { is::<&'static str>(f0); is::<String>(f1); }
} } };
implements!(pubgate_storage::SettingsError: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_storage::StoreError) { match value {
    pubgate_storage::StoreError::Unavailable { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::StoreError = pubgate_storage::StoreError::Unavailable { 0: any() }; }
    pubgate_storage::StoreError::OutcomeUnknown { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::StoreError = pubgate_storage::StoreError::OutcomeUnknown { 0: any() }; }
    pubgate_storage::StoreError::Unreadable { 0: f0 } => { is::<String>(f0); let _: pubgate_storage::StoreError = pubgate_storage::StoreError::Unreadable { 0: any() }; }
    _ => {}
} } };
const _: () = { fn check<Checked: From<pubgate_storage::StoreError>>(_: &Checked) {} fn f(value: &pubgate_storage::ProbeError) { check::<_>(value) } };
implements!(pubgate_storage::StoreError: Clone + Debug + Display + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + std::error::Error);
const _: () = { fn f(value: &pubgate_storage::StoreSettings) { match value {
    pubgate_storage::StoreSettings { url: f0, endpoint: f1, public_endpoint: f2, region: f3, credentials: f4, ambient_credentials: f5, ca_file: f6, url_lifetime: f7, environment: f8, .. } => { is::<String>(f0); is::<Option<url::Url>>(f1); is::<Option<url::Url>>(f2); is::<Option<String>>(f3); is::<pubgate_storage::Credentials>(f4); is::<bool>(f5); is::<Option<std::path::PathBuf>>(f6); is::<std::time::Duration>(f7); is::<pubgate_storage::Environment>(f8); }
} } };
const _: () = { fn f(a0: impl Into<String>) -> pubgate_storage::StoreSettings { <pubgate_storage::StoreSettings>::new(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_storage::StoreSettings) -> Option<url::Url> { <pubgate_storage::StoreSettings>::endpoint_in_force(a0) } };
implements!(pubgate_storage::StoreSettings: Clone + Debug + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(value: &pubgate_storage::SystemClock) { match value {
    pubgate_storage::SystemClock {  } => { let _: pubgate_storage::SystemClock = pubgate_storage::SystemClock {  }; }
} } };
implements!(pubgate_storage::SystemClock: Clone + Copy + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + pubgate_storage::Clock);
const _: () = { fn f(value: &pubgate_storage::SystemEntropy) { match value {
    pubgate_storage::SystemEntropy {  } => { let _: pubgate_storage::SystemEntropy = pubgate_storage::SystemEntropy {  }; }
} } };
implements!(pubgate_storage::SystemEntropy: Clone + Copy + Debug + Default + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe + pubgate_storage::Entropy);
const _: () = { fn f(value: &pubgate_storage::Version) { match value {
    pubgate_storage::Version { .. } => {  }
} } };
const _: () = { fn f(a0: impl Into<std::sync::Arc<str>>) -> pubgate_storage::Version { <pubgate_storage::Version>::new(a0) } };
const _: () = { fn f<'s>(a0: &'s pubgate_storage::Version) -> &'s str { <pubgate_storage::Version>::as_str(a0) } };
implements!(pubgate_storage::Version: Clone + Debug + Eq + PartialEq + RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
const _: () = { fn f(a0: &pubgate_storage::StoreSettings) -> Result<std::sync::Arc<(dyn pubgate_storage::Backend)>, pubgate_storage::SettingsError> { pubgate_storage::open(a0) } };
