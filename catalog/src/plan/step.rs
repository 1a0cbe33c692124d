//! The plan as data.

use std::fmt;

use serde::{Serialize, Serializer};

/// The steps from one catalog to another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// In order of schema, name and id, whatever the order of the catalogs' rows.
    pub steps: Vec<Step>,
}

impl Plan {
    /// Whether `apply` accepts every step without an explicit allowance.
    pub fn supported(&self) -> bool {
        self.steps.iter().all(|step| step.class.is_supported())
    }
}

/// One edit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// An id such as `drop_column:main.orders:note`. It is unique in the plan, is the same whenever
    /// the same edit is planned, and has no spaces, commas or shell metacharacters.
    pub id: String,
    /// The kind of edit.
    pub kind: Kind,
    /// The risk of the edit.
    pub class: Class,
    /// The affected object, for display: `main.orders.note`.
    pub object: String,
    /// The path of the schema; empty for the catalog itself.
    pub schema: Vec<String>,
    /// The name of the table, view, function, macro or index.
    pub name: Option<String>,
    /// The path of the column.
    pub column_path: Option<Vec<String>>,
    /// The id of the constraint.
    pub constraint_id: Option<String>,
    /// One line that describes the edit and its effect. Like `object` and `includes`, it has no
    /// control characters.
    pub consequence: String,
    /// The old value, on one line and truncated if long. `None` if the step adds something.
    pub before: Option<String>,
    /// The new value, formatted like `before`. `None` if the step drops something.
    pub after: Option<String>,
    /// The id that an earlier release printed for the same edit. It also allows this step.
    pub former_id: Option<String>,
    /// What is added or dropped along with the object and has no step of its own, such as `index
    /// main.by_note`.
    pub includes: Vec<String>,
    /// For a breaking step, up to 100 views and macros of the new catalog that it may break.
    pub dependents: Vec<Dependent>,
    /// The number of dependents beyond those listed.
    pub dependents_omitted: u64,
}

/// A view or macro that a breaking step may break.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dependent {
    /// `view` or `macro`.
    pub kind: &'static str,
    /// Its qualified name, for display.
    pub object: String,
    /// The path of its schema.
    pub schema: Vec<String>,
    /// Its name.
    pub name: String,
    /// False if the dependent uses the step's object. True if it is listed only because its SQL
    /// could not be analysed.
    pub unreadable: bool,
    /// The view or macro through which the dependent uses the object. `None` for a direct use.
    pub through: Option<String>,
}

macro_rules! named_values {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name in text and JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}

named_values! {
    /// The risk of a step, from lowest to highest.
    Class {
        /// changes nothing that readers or writers rely on.
        Safe = "safe",
        /// removes a rule from columns that stay, or widens a type.
        Relaxing = "relaxing",
        /// adds a rule to an existing table.
        Tightening = "tightening",
        /// may break what uses the object.
        Breaking = "breaking",
    }
}

impl Class {
    /// Whether `apply` accepts such a step without an explicit allowance.
    pub fn is_supported(self) -> bool {
        self <= Self::Relaxing
    }
}

named_values! {
    /// What a step does.
    Kind {
        AlterCatalog = "alter_catalog",
        AddSchema = "add_schema",
        DropSchema = "drop_schema",
        AlterSchema = "alter_schema",
        AddTable = "add_table",
        DropTable = "drop_table",
        AlterTable = "alter_table",
        UpdateStatistics = "update_statistics",
        AddColumn = "add_column",
        DropColumn = "drop_column",
        RetypeColumn = "retype_column",
        AlterColumn = "alter_column",
        ReorderColumns = "reorder_columns",
        AddConstraint = "add_constraint",
        DropConstraint = "drop_constraint",
        AlterConstraint = "alter_constraint",
        RenameConstraint = "rename_constraint",
        AddView = "add_view",
        DropView = "drop_view",
        AlterView = "alter_view",
        AddFunction = "add_function",
        DropFunction = "drop_function",
        AlterFunction = "alter_function",
        AddMacro = "add_macro",
        DropMacro = "drop_macro",
        AlterMacro = "alter_macro",
        AddIndex = "add_index",
        DropIndex = "drop_index",
        AlterIndex = "alter_index",
        SetComment = "set_comment",
        SetTags = "set_tags",
        MoveFiles = "move_files",
    }
}
