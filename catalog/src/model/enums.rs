//! The contract's enumerations that have a Rust type. The first value of each is its default.

macro_rules! wire_enums {
    ($($(#[$doc:meta])* $name:ident { $first:ident = $first_text:literal $(, $variant:ident = $text:literal)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            #[doc = concat!("`", $first_text, "`")]
            #[default]
            $first,
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &'static [Self] = &[Self::$first $(, Self::$variant)*];

            /// The spelling on the wire.
            pub fn as_str(self) -> &'static str {
                match self {
                    Self::$first => $first_text,
                    $(Self::$variant => $text,)*
                }
            }

            /// The value with exactly this spelling.
            pub fn from_wire(text: &str) -> Option<Self> {
                match text {
                    $first_text => Some(Self::$first),
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}

wire_enums! {
    /// The kind of a constraint.
    ConstraintKind { NotNull = "NOT_NULL", PrimaryKey = "PRIMARY_KEY", Unique = "UNIQUE", Check = "CHECK", ForeignKey = "FOREIGN_KEY" }
    /// Whether the worker enforces a constraint.
    Enforcement { Enforced = "ENFORCED", MetadataOnly = "METADATA_ONLY" }
    /// Which rows are known to meet a constraint.
    Validation { AllRows = "ALL_ROWS", FutureWrites = "FUTURE_WRITES", Unvalidated = "UNVALIDATED" }
    /// How a foreign key treats partly null keys.
    ForeignKeyMatch { Simple = "SIMPLE", Full = "FULL" }
    /// What happens to rows whose referenced key changes.
    ForeignKeyAction { NoAction = "NO_ACTION", Restrict = "RESTRICT", Cascade = "CASCADE", SetNull = "SET_NULL", SetDefault = "SET_DEFAULT" }
    /// When a table's scan is planned.
    ScanPlanning { Bind = "bind", Filtered = "filtered" }
    /// Which rows follow a table's layout.
    LayoutCoverage { AllRows = "ALL_ROWS", FutureWrites = "FUTURE_WRITES" }
    /// The direction of a sort key.
    SortDirection { Ascending = "ASC", Descending = "DESC" }
    /// Where a sort key puts nulls.
    NullOrder { Last = "LAST", First = "FIRST" }
    /// Whether a view is a security barrier.
    ViewSecurity { Regular = "regular", Barrier = "barrier" }
    /// The kind of a function.
    FunctionType { Scalar = "SCALAR", Table = "TABLE", TableBuffering = "TABLE_BUFFERING", Aggregate = "AGGREGATE" }
    /// Who may call a function. A null on the wire reads as `public`.
    Visibility { Public = "public", TableOnly = "table_only" }
    /// The kind of a macro.
    MacroType { Scalar = "SCALAR", Table = "TABLE" }
    /// The constraint that an index enforces.
    IndexConstraintType { None = "NONE", Unique = "UNIQUE", Primary = "PRIMARY" }
}
