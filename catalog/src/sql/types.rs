//! The type that DuckDB's binder gives a generated column's expression.

use std::fmt;

use arrow_schema::DataType;

use super::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Boolean,
    /// A signed integer of this many bits.
    Integer(u32),
    Varchar,
    /// A bare `NULL`, which adopts any type.
    Null,
    /// An integer as written, which adopts an integer type that it fits.
    Literal(i64),
    /// A string as written, which adopts any type.
    StringLiteral,
}

impl Type {
    /// The type of a column, if a generated expression may have or use it.
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Boolean => Some(Self::Boolean),
            DataType::Int8 => Some(Self::Integer(8)),
            DataType::Int16 => Some(Self::Integer(16)),
            DataType::Int32 => Some(Self::Integer(32)),
            DataType::Int64 => Some(Self::Integer(64)),
            DataType::Utf8 => Some(Self::Varchar),
            _ => None,
        }
    }

    /// The type that a literal has when no other operand gives it one.
    fn concrete(self) -> Self {
        match self {
            Self::Literal(value) => Self::Integer(if fits(value, 32) { 32 } else { 64 }),
            Self::StringLiteral => Self::Varchar,
            other => other,
        }
    }

    /// The type that two operands share.
    fn common(self, other: Self) -> Result<Self, String> {
        match (self, other) {
            (Self::Null, adopted) | (adopted, Self::Null) => Ok(adopted),
            (Self::StringLiteral, adopted) | (adopted, Self::StringLiteral) => Ok(adopted),
            (Self::Literal(value), Self::Integer(bits))
            | (Self::Integer(bits), Self::Literal(value))
                if fits(value, bits) =>
            {
                Ok(Self::Integer(bits))
            }
            _ => match (self.concrete(), other.concrete()) {
                (Self::Integer(left), Self::Integer(right)) => Ok(Self::Integer(left.max(right))),
                (left, right) if left == right => Ok(left),
                (left, right) => Err(format!("it mixes {left} and {right}")),
            },
        }
    }
}

impl Node {
    /// Infers the expression's type from the types of its columns. The error says why DuckDB cannot
    /// bind the expression.
    pub(crate) fn result_type(&self, columns: &[Type]) -> Result<Type, String> {
        self.infer(columns).map(Type::concrete)
    }

    fn infer(&self, columns: &[Type]) -> Result<Type, String> {
        let bind = |operands: &[Node]| {
            operands.iter().try_for_each(|operand| operand.infer(columns).map(drop))
        };
        let common = |operands: &[Node]| {
            operands.iter().try_fold(Type::Null, |so_far, next| so_far.common(next.infer(columns)?))
        };
        match self {
            Node::Column(position) => Ok(columns[*position]),
            Node::Constant(constant) => Ok(*constant),
            Node::Predicate(operands) => bind(operands).map(|()| Type::Boolean),
            Node::Concat(operands) => bind(operands).map(|()| Type::Varchar),
            Node::Cast(operand, target) => operand.infer(columns).map(|_| *target),
            Node::Coalesce(operands) => common(operands).map(Type::concrete),
            Node::Arithmetic(operands) => match common(operands)?.concrete() {
                result @ (Type::Integer(_) | Type::Null) => Ok(result),
                other => Err(format!("arithmetic takes integers, not {other}")),
            },
            Node::ChangeCase(operand) => match operand.result_type(columns)? {
                Type::Varchar | Type::Null => Ok(Type::Varchar),
                other => Err(format!("lower and upper take VARCHAR, not {other}")),
            },
        }
    }
}

fn fits(value: i64, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.concrete() {
            Self::Boolean => "BOOLEAN",
            Self::Integer(8) => "TINYINT",
            Self::Integer(16) => "SMALLINT",
            Self::Integer(32) => "INTEGER",
            Self::Integer(_) | Self::Literal(_) => "BIGINT",
            Self::Varchar | Self::StringLiteral => "VARCHAR",
            Self::Null => "NULL",
        })
    }
}
