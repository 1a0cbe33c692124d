//! The syntax tree. It keeps what binding needs, and every name in it is in lower case.

#[derive(Debug, Default)]
pub(crate) struct Query {
    pub(crate) is_recursive: bool,
    pub(crate) with: Vec<Cte>,
    /// One branch, or the operands of set operations.
    pub(crate) branches: Vec<Branch>,
    /// Whether a set operation pairs its columns by name.
    pub(crate) by_name: bool,
    pub(crate) order_by: Vec<Expr>,
    pub(crate) limits: Vec<Expr>,
}

#[derive(Debug)]
pub(crate) struct Cte {
    pub(crate) name: String,
    pub(crate) columns: Vec<String>,
    pub(crate) query: Query,
}

#[derive(Debug)]
pub(crate) enum Branch {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    Query(Query),
}

#[derive(Debug, Default)]
pub(crate) struct Select {
    pub(crate) distinct_on: Vec<Expr>,
    pub(crate) items: Vec<Item>,
    pub(crate) from: Vec<JoinTree>,
    pub(crate) filter: Option<Expr>,
    pub(crate) group_by: Option<Vec<Expr>>,
    pub(crate) groups_by_all: bool,
    pub(crate) having: Option<Expr>,
    /// QUALIFY, and the expressions of named windows.
    pub(crate) windows: Vec<Expr>,
    /// Whether there is a QUALIFY, and no OVER anywhere in the text.
    pub(crate) qualifies_without_over: bool,
}

#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) expr: Expr,
    pub(crate) alias: Option<String>,
}

/// One item of a FROM clause, with its joins.
#[derive(Debug)]
pub(crate) struct JoinTree {
    pub(crate) first: Factor,
    pub(crate) joins: Vec<Join>,
}

#[derive(Debug)]
pub(crate) struct Join {
    pub(crate) right: Factor,
    pub(crate) condition: Condition,
    /// True for a SEMI or ANTI join, whose result has no columns from the right side.
    pub(crate) only_filters: bool,
    /// True for an ASOF join whose condition has only equalities of columns.
    pub(crate) lacks_inequality: bool,
}

#[derive(Debug)]
pub(crate) enum Condition {
    None,
    On(Expr),
    Using(Vec<String>),
    Natural,
}

#[derive(Debug)]
pub(crate) struct Factor {
    pub(crate) rows: Rows,
    pub(crate) alias: Option<String>,
    pub(crate) columns: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Rows {
    Named(Vec<String>),
    Call(Call),
    Query(Box<Query>),
    Joined(Box<JoinTree>),
    File,
}

#[derive(Debug)]
pub(crate) enum Expr {
    Null,
    Boolean,
    Number(String),
    Text(String),
    /// A dotted name: any qualifiers, then a column, then any struct fields.
    Name(Vec<String>),
    Star(Box<Star>),
    Call(Box<Call>),
    /// The operand, and the type as it is written.
    Cast(Box<Expr>, String),
    /// The first operand, then the operators to apply from left to right, each with its remaining
    /// operands.
    Operations(Box<Expr>, Vec<(&'static str, Vec<Expr>)>),
    /// A value, and what is in the square brackets after it. True for a slice.
    Subscript(Box<Expr>, Vec<Expr>, bool),
    /// A field of a value that is not a plain name.
    Field(Box<Expr>, String),
    /// The conditions, and the results.
    Case(Vec<Expr>, Vec<Expr>),
    Lambda(Vec<String>, Box<Expr>),
    /// A subquery, and whether it must return exactly one column.
    Query(Box<Query>, bool),
    /// A list literal or comprehension, with the expressions in it.
    List(Vec<Expr>),
    /// Any other construct, with the expressions in it.
    Other(Vec<Expr>),
}

#[derive(Debug, Default)]
pub(crate) struct Star {
    pub(crate) qualifier: Vec<String>,
    pub(crate) exclude: Vec<Vec<String>>,
    pub(crate) replace: Vec<(String, Expr)>,
    pub(crate) rename: Vec<(Vec<String>, String)>,
}

#[derive(Debug, Default)]
pub(crate) struct Call {
    pub(crate) path: Vec<String>,
    /// Each argument, with its name if it is given by name.
    pub(crate) arguments: Vec<(Option<String>, Expr)>,
    /// The expressions of ORDER BY, FILTER and OVER.
    pub(crate) clauses: Vec<Expr>,
    pub(crate) is_window: bool,
    pub(crate) has_ordinality: bool,
}

impl Call {
    pub(crate) fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}
