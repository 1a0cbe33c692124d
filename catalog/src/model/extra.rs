//! Contract fields that have no struct field in the model, stored by name.

/// The value of a contract field. A dictionary-encoded field has the decoded value, not the index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    Null,
    /// `bool`.
    Bool(bool),
    /// A signed integer of any width.
    Int(i64),
    /// `uint64`.
    UInt(u64),
    /// `utf8`.
    Text(String),
    /// `binary`.
    Bytes(Vec<u8>),
    /// A list's items.
    List(Vec<Value>),
    /// A map's entries, in order.
    Map(Vec<(Value, Value)>),
    /// Every field of a struct, in contract order.
    Struct(Vec<(&'static str, Value)>),
}

/// Values by contract field name.
///
/// Decoding omits blank fields, and encoding fills them in. A field is blank if it is null or,
/// where the contract forbids null, if it is false, zero, empty, or the first value of an
/// enumeration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extra(Vec<(&'static str, Value)>);

impl Extra {
    /// Returns a field's value, or `None` if the field is blank.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).ok().map(|index| &self.0[index].1)
    }

    /// Sets a field.
    pub fn insert(&mut self, name: &'static str, value: Value) {
        match self.position(name) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (name, value)),
        }
    }

    /// Makes a field blank, and returns its previous value.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.position(name).ok().map(|index| self.0.remove(index).1)
    }

    /// The fields in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    /// Whether every field is blank.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(key, _)| (*key).cmp(name))
    }
}
