//! Rows of values keyed by field name. A contract later determines their order and types.

use std::collections::BTreeMap;

use super::{EncodeResult, Inexpressible};
use crate::contract::Member;
use crate::model::{Extra, Value};

/// A value for each of a record's fields, in their order.
pub(crate) type Cells = Vec<Value>;

/// The values of one row. A field that is null or left out is written blank.
#[derive(Debug, Default)]
pub(crate) struct Row(pub(super) Vec<(&'static str, Value)>);

impl Row {
    pub(crate) fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    /// Creates a row from the fields in `extra`.
    pub(crate) fn from_extra(extra: &Extra) -> Self {
        extra.iter().fold(Self::new(), |row, (name, value)| row.with(name, value.clone()))
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl IntoValue) -> Self {
        self.0.push((name, value.into_value()));
        self
    }

    /// Orders the values as the contract does. A field that was set twice gets the later value. A
    /// field that the contract lacks is an error unless it is null or empty.
    pub(crate) fn into_cells(self, members: &[Member]) -> EncodeResult<Cells> {
        let mut cells: Cells = members.iter().map(|_| Value::Null).collect();
        // Fields are mostly set in contract order, so each search starts after the last match.
        let mut next = 0;
        for (name, value) in self.0 {
            match (next..members.len()).chain(0..next).find(|at| members[*at].name == name) {
                Some(position) => (cells[position], next) = (value, position + 1),
                None if is_empty(&value) => {}
                None => return Err(Inexpressible(format!("`{name}`"))),
            }
        }
        for (member, cell) in members.iter().zip(&mut cells) {
            if matches!(cell, Value::Null) {
                *cell = member.blank();
            }
        }
        Ok(cells)
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

/// Converts a part of the model to a wire value.
pub(crate) trait IntoValue {
    fn into_value(self) -> Value;
}

macro_rules! into_value {
    ($($type:ty => |$it:ident| $value:expr,)*) => {$(
        impl IntoValue for $type {
            fn into_value(self) -> Value {
                let $it = self;
                $value
            }
        }
    )*};
}

into_value! {
    Value => |it| it,
    Row => |it| Value::Struct(it.0),
    bool => |it| Value::Bool(it),
    i64 => |it| Value::Int(it),
    String => |it| Value::Text(it),
    &str => |it| Value::Text(it.to_owned()),
    Vec<u8> => |it| Value::Bytes(it),
    Vec<Value> => |it| Value::List(it),
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn into_value(self) -> Value {
        self.map_or(Value::Null, T::into_value)
    }
}

/// Copies a borrowed part of the model into a wire value.
pub(crate) trait ToValue {
    fn to_value(&self) -> Value;
}

impl<T: ToValue> IntoValue for &T {
    fn into_value(self) -> Value {
        self.to_value()
    }
}

impl ToValue for String {
    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }
}

impl ToValue for i64 {
    fn to_value(&self) -> Value {
        Value::Int(*self)
    }
}

impl ToValue for i32 {
    fn to_value(&self) -> Value {
        Value::Int((*self).into())
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().into_value()
    }
}

impl<T: ToValue> ToValue for Vec<T> {
    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }
}

impl<T: ToValue> ToValue for BTreeMap<String, T> {
    fn to_value(&self) -> Value {
        Value::Map(self.iter().map(|(key, value)| (key.to_value(), value.to_value())).collect())
    }
}
