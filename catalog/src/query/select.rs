//! Parses queries: WITH, SELECT, VALUES, set operations, ORDER BY and LIMIT.

use super::cursor::{Failure, Kind, ParseResult, Parser, Role};
use super::tree::{Branch, Cte, Expr, Item, Query, Select};

impl Parser<'_> {
    pub(super) fn query(&mut self) -> ParseResult<Query> {
        self.nested(|parser| {
            let (start, mut query) = (parser.at, Query::default());
            if parser.accept("with") {
                query.is_recursive = parser.accept("recursive");
                query.with = parser.list(Self::cte)?;
            }
            query.branches.push(parser.branch()?);
            let first_end = parser.at;
            while parser.accept_any(&["union", "except", "intersect"]) {
                parser.accept_any(&["all", "distinct"]);
                query.by_name |= parser.accept_all(&["by", "name"]);
                query.branches.push(parser.branch()?);
            }
            query.order_by = parser.order_by()?;
            query.limits = parser.limits()?;
            if parser.tokens[start].is("(") && parser.at == first_end {
                parser.tokens[start].role = Role::Redundant;
                parser.tokens[first_end - 1].role = Role::Redundant;
            }
            Ok(query)
        })
    }

    pub(super) fn subquery(&mut self) -> ParseResult<Query> {
        self.expect("(")?;
        let query = self.query()?;
        self.expect(")").map(|()| query)
    }

    fn cte(&mut self) -> ParseResult<Cte> {
        let name = self.word(Role::Name)?;
        let columns = self.column_names()?;
        self.expect("as")?;
        self.accept("not");
        self.accept("materialized");
        Ok(Cte { name, columns, query: self.subquery()? })
    }

    /// Parses the optional list in parentheses that renames a relation's columns.
    pub(super) fn column_names(&mut self) -> ParseResult<Vec<String>> {
        if !self.sees("(") {
            return Ok(Vec::new());
        }
        if self.tokens[self.at - 1].may_begin_a_clause() {
            return self.enclosed_some(|it| it.word(Role::Label)).or(Err(Failure::Unsupported));
        }
        if self.sees_subquery() {
            return Err(self.invalid("`AS` or a list of column names"));
        }
        // DuckDB also takes a type after each name, and names in single quotes.
        self.enclosed_some(|it| it.word(Role::Label)).map_err(|_| match self.peek() {
            Some(next) if next.kind == Kind::Symbol => self.invalid("a list of column names"),
            _ => Failure::Unsupported,
        })
    }

    fn branch(&mut self) -> ParseResult<Branch> {
        if self.sees("(") {
            self.subquery().map(Branch::Query)
        } else if self.accept("values") {
            self.list(|row| row.enclosed(Self::expression)).map(Branch::Values)
        } else {
            self.select().map(|select| Branch::Select(Box::new(select)))
        }
    }

    fn select(&mut self) -> ParseResult<Select> {
        let mut select = Select::default();
        let is_from_first = self.accept("from");
        if is_from_first {
            select.from = self.tables()?;
        }
        if self.accept("select") {
            if self.accept_all(&["distinct", "on"]) {
                select.distinct_on = self.enclosed(Self::expression)?;
            } else {
                self.accept_any(&["distinct", "all"]);
            }
            self.check_not_ended("a column")?;
            select.items = self.list(Self::item)?;
        } else if is_from_first {
            select.items.push(Item { expr: Expr::Star(Box::default()), alias: None });
        } else {
            return Err(self.stuck_without_operator("a query"));
        }
        if !is_from_first && self.accept("from") {
            select.from = self.tables()?;
        }
        if self.accept("where") {
            select.filter = Some(self.required_expression()?);
        }
        if self.accept_all(&["group", "by"]) {
            select.groups_by_all = self.accept_any(&["all", "*"]);
            if !select.groups_by_all {
                select.group_by = Some(self.groups()?);
            }
        }
        if self.accept("having") {
            select.having = Some(self.required_expression()?);
        }
        if self.accept("window") {
            let named = |parser: &mut Self| {
                parser.word(Role::Name)?;
                parser.expect("as")?;
                parser.window()
            };
            select.windows.extend(self.list(named)?.into_iter().flatten());
        }
        if self.accept("qualify") {
            select.windows.push(self.required_expression()?);
            select.qualifies_without_over = !self.tokens.iter().any(|it| it.is("over"));
        }
        self.sample(&["using", "sample"])?;
        Ok(select)
    }

    fn item(&mut self) -> ParseResult<Item> {
        if self.sees_name() && self.sees_at(1, ":") {
            let alias = Some(self.word(Role::Label)?);
            self.at += 1;
            return Ok(Item { expr: self.required_expression()?, alias });
        }
        let start = self.at;
        let expr = self.expression()?;
        if self.accept_redundant("as") || self.sees_name() {
            let alias = Some(self.word(Role::Label)?);
            return self.check_after_alias(&[",", ")", ";"]).map(|()| Item { expr, alias });
        }
        // DuckDB names an unaliased result after the expression's text, so letter case matters in
        // it. A bare column is the exception: it keeps its declared name.
        if !matches!(expr, Expr::Name(_)) {
            let columns = self.tokens[start..self.at].iter_mut();
            columns.filter(|it| it.role == Role::Column).for_each(|it| it.role = Role::Label);
        }
        Ok(Item { expr, alias: None })
    }

    /// Parses the expressions of a GROUP BY, flattening any grouping sets.
    fn groups(&mut self) -> ParseResult<Vec<Expr>> {
        self.check_not_ended("an expression")?;
        let group = |parser: &mut Self| {
            let is_set = parser.accept_all(&["grouping", "sets"])
                || parser.sees_at(1, "(") && parser.accept_any(&["rollup", "cube"]);
            if is_set {
                parser.expect("(")?;
                let groups = parser.nested(Self::groups)?;
                parser.expect(")").map(|()| groups)
            } else if parser.accept_all(&["(", ")"]) {
                Ok(Vec::new())
            } else {
                parser.expression().map(|expr| vec![expr])
            }
        };
        Ok(self.list(group)?.into_iter().flatten().collect())
    }

    /// Parses an optional ORDER BY and returns its keys.
    pub(super) fn order_by(&mut self) -> ParseResult<Vec<Expr>> {
        if !self.accept_all(&["order", "by"]) {
            return Ok(Vec::new());
        }
        self.check_not_ended("an expression")?;
        self.list(|parser| {
            if parser.sees_any(&["asc", "desc"]) {
                return Err(parser.invalid("an expression"));
            }
            let key = match parser.accept("all") {
                true => Expr::Other(Vec::new()),
                false => parser.expression()?,
            };
            parser.accept_any(&["asc", "desc"]);
            if parser.accept("nulls") {
                parser.accept_any(&["first", "last"]);
            }
            Ok(key)
        })
    }

    pub(super) fn window_name(&mut self) -> ParseResult<()> {
        self.first_window_name.get_or_insert(self.at);
        self.word(Role::Name).map(drop)
    }

    /// Parses a window definition and returns the expressions in it.
    pub(super) fn window(&mut self) -> ParseResult<Vec<Expr>> {
        const UNITS: [&str; 3] = ["rows", "range", "groups"];
        #[rustfmt::skip]
        const FRAME: &[&str] = &[
            "between", "and", "unbounded", "preceding", "following", "current", "row", "exclude",
            "group", "ties", "no", "others",
        ];
        self.expect("(")?;
        if self.sees_name() && !self.sees("partition") && !self.sees_any(&UNITS) {
            self.window_name()?;
        }
        let mut exprs = Vec::new();
        if self.accept("partition") {
            self.expect("by")?;
            exprs = self.list(Self::expression)?;
        }
        exprs.extend(self.order_by()?);
        if self.accept_any(&UNITS) {
            while self.peek().is_some_and(|it| it.kind != Kind::Symbol || it.is("(")) {
                if !self.accept_any(FRAME) {
                    exprs.push(self.expression()?);
                }
            }
        }
        self.expect(")").map(|()| exprs)
    }
}
