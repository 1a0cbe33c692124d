//! Compares a stream's schema with its contract. A difference is either a mismatch, which is an
//! error, or a harmless variation, which is a warning.

use std::fmt;

use arrow_schema::{DataType, Field, Fields};

use super::{Fault, FieldMetadata, Result, schema};
use crate::Rule;
use crate::contract::{Kind, Member, Record};
use crate::report::{Quoted, bounded};

/// The parts of a conforming schema that differ between producers.
#[derive(Default)]
pub(super) struct Layout {
    /// The stream's dictionaries: the id, and the type of the entries.
    pub(super) dictionaries: Vec<(i64, &'static Kind)>,
    /// For each dictionary-encoded member in node order, its index in `dictionaries`.
    pub(super) slots: Vec<usize>,
    /// The first difference that tolerant readers accept and DuckDB's client may not.
    pub(super) variation: Option<String>,
}

impl Layout {
    pub(super) fn of(header: &[u8], record: &'static Record) -> Result<Self> {
        let (schema, _) = schema::parse(header, FieldMetadata::Keep)?;
        let mut layout = Self::default();
        if !schema.metadata().is_empty() {
            layout.note_variation("the schema has metadata");
        }
        layout.members(schema.fields(), &record.fields)?;
        Ok(layout)
    }

    fn members(&mut self, fields: &Fields, members: &'static [Member]) -> Result<()> {
        for (position, member) in members.iter().enumerate() {
            match fields.get(position) {
                Some(field) if field.name() == member.name => {
                    self.member(field, member, member.name)
                        .map_err(|fault| fault.within(member.name))?;
                }
                Some(field) => {
                    let (expected, found) = (Quoted(member.name), Quoted(field.name()));
                    return Err(mismatch(format_args!(
                        "field {found} stands where the contract has {expected}"
                    )));
                }
                None => {
                    return Err(mismatch(format_args!("field {} is missing", Quoted(member.name))));
                }
            }
        }
        match fields.get(members.len()) {
            Some(field) => {
                Err(mismatch(format_args!("field {} is not in the contract", Quoted(field.name()))))
            }
            None => Ok(()),
        }
    }

    /// `owner` is the nearest enclosing named field. Messages use it to identify list items and map
    /// parts.
    fn member(&mut self, field: &Field, member: &'static Member, owner: &str) -> Result<()> {
        self.declaration(field, member.name, member.nullable, owner);
        match (&member.kind, field.data_type()) {
            (Kind::List(item), DataType::List(child)) => self.member(child, item, owner),
            (Kind::Struct(members), DataType::Struct(children)) => self.members(children, members),
            (Kind::Map { key, value }, DataType::Map(entries, sorted)) => {
                self.declaration(entries, "entries", false, owner);
                if *sorted {
                    self.note_variation(format_args!("map {owner} is declared sorted"));
                }
                let DataType::Struct(pair) = entries.data_type() else {
                    return Err(mismatch("not a map"));
                };
                pair.iter()
                    .zip([key, value])
                    .try_for_each(|(child, part)| self.member(child, part, owner))
            }
            (kind, found) if kind.to_data_type() != *found => Err(mismatch(format_args!(
                "the type is {found}, and the contract has {}",
                kind.to_data_type()
            ))),
            (Kind::Dictionary { value, .. }, _) => self.dictionary(field, value),
            _ => Ok(()),
        }
    }

    fn declaration(&mut self, field: &Field, name: &str, nullable: bool, owner: &str) {
        if field.name() != name {
            self.note_variation(format_args!(
                "the child {} of {owner} is named {}",
                Quoted(name),
                Quoted(field.name())
            ));
        } else if field.is_nullable() != nullable {
            let declared = if nullable { "non-nullable" } else { "nullable" };
            let part = if name == owner { "field" } else { "a child of" };
            self.note_variation(format_args!("{part} {owner} is declared {declared}"));
        } else if !field.metadata().is_empty() {
            self.note_variation(format_args!("field {owner} has metadata"));
        }
    }

    fn dictionary(&mut self, field: &Field, entries: &'static Kind) -> Result<()> {
        #[expect(
            deprecated,
            reason = "the id is how a stream's dictionary batches name their field"
        )]
        let id = field.dict_id().unwrap_or_default();
        let slot =
            self.dictionaries.iter().position(|(known, _)| *known == id).unwrap_or_else(|| {
                self.dictionaries.push((id, entries));
                self.dictionaries.len() - 1
            });
        if self.dictionaries[slot].1.to_data_type() != entries.to_data_type() {
            return Err(Fault::malformed(format_args!(
                "dictionary {id} is shared by fields of different types"
            )));
        }
        self.slots.push(slot);
        Ok(())
    }

    fn note_variation(&mut self, difference: impl fmt::Display) {
        self.variation.get_or_insert_with(|| bounded(difference));
    }
}

fn mismatch(cause: impl fmt::Display) -> Fault {
    Fault::new(Rule::ContractMismatch, cause)
}
