//! Binds an expression and infers its type.

use super::Binder;
use super::scope::Scope;
use super::widening::{is_fixed, operator_takes};
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::types::Type;
use crate::query::tree::{Expr, Query};

impl Binder<'_> {
    pub(super) fn expression(&mut self, expr: &Expr, scope: &Scope) -> Type {
        match expr {
            Expr::Null => Type::Null,
            Expr::Boolean => Type::Boolean,
            Expr::Number(digits) => Type::of_number(digits),
            Expr::Text(_) => Type::TextLiteral,
            Expr::Name(path) => self.name(path, scope),
            Expr::Call(call) => self.call(call, scope),
            Expr::Star(star) => {
                self.contents.expands = true;
                self.quietly(true, |binder| binder.star(star, scope));
                Type::Unknown
            }
            Expr::Cast(operand, name) => {
                self.traced(|it| it.expression(operand, scope));
                let target = Type::named(name);
                if target == Type::Unknown {
                    self.check_type_name(name);
                }
                target
            }
            Expr::Subscript(value, parts, is_slice) => {
                self.subscript(value, parts, *is_slice, scope)
            }
            Expr::Field(value, name) => match self.expression(value, scope) {
                found @ Type::Struct(_) => self.fields(found, &["value".into(), name.clone()], 1),
                _ => Type::Unknown,
            },
            Expr::Operations(first, operations) => self.operations(first, operations, scope),
            Expr::Case(conditions, results) => {
                self.traced(|it| it.expressions(conditions, scope));
                let types = self.expressions(results, scope);
                self.typed(builtins::common(&types), "CASE", &types)
            }
            Expr::Lambda(variables, body) => {
                let inner = Scope { variables, outer: Some(scope), ..Scope::default() };
                self.deferred(|binder| binder.expression(body, &inner));
                Type::Unknown
            }
            Expr::Query(query, is_single) => self.subquery(query, *is_single, scope),
            Expr::List(parts) => {
                let (_, flow) = self.traced(|it| it.expressions(parts, scope));
                let is_plain = !matches!(parts.last(), Some(Expr::Lambda(..)));
                self.reach("a list comprehension", vec![flow], is_plain);
                Type::List(Type::Unknown.into())
            }
            Expr::Other(parts) => {
                self.expressions(parts, scope);
                Type::Unknown
            }
        }
    }

    pub(super) fn expressions(&mut self, exprs: &[Expr], scope: &Scope) -> Vec<Type> {
        exprs.iter().map(|expr| self.expression(expr, scope)).collect()
    }

    fn subscript(&mut self, value: &Expr, parts: &[Expr], is_slice: bool, scope: &Scope) -> Type {
        let found = self.expression(value, scope);
        let (types, flows): (Vec<_>, Vec<_>) =
            parts.iter().map(|part| self.traced(|it| it.expression(part, scope))).unzip();
        let is_known = operator_takes("[]", &types, &flows);
        self.traced(|it| it.reach("a subscript", flows, is_known));
        match found {
            Type::List(item) if !is_slice && !types.contains(&Type::Null) => Type::clone(&item),
            _ => Type::Unknown,
        }
    }

    fn operations(&mut self, first: &Expr, rest: &[(&str, Vec<Expr>)], scope: &Scope) -> Type {
        // `x -> …` is either a lambda, in older versions of DuckDB, or JSON extraction.
        if rest.iter().any(|(name, _)| *name == "->") {
            self.clause(|binder| {
                for expr in rest.iter().flat_map(|(_, operands)| operands).chain([first]) {
                    binder.quietly(true, |it| it.deferred(|it| it.expression(expr, scope)));
                }
            });
            return Type::Unknown;
        }
        let (mut result, mut flow) = self.traced(|it| it.expression(first, scope));
        for (position, (name, operands)) in rest.iter().enumerate() {
            // `IN` can match a struct against a subquery of several columns, so only a known
            // non-struct operand requires a single column.
            let is_scalar = position == 0 && !matches!(result, Type::Unknown | Type::Struct(_));
            let (mut types, mut flows) = (vec![result], vec![flow]);
            for operand in operands {
                let (found, flow) = self.traced(|binder| match operand {
                    Expr::Query(query, is_single) if *name == "in" => {
                        binder.subquery(query, *is_single && is_scalar, scope)
                    }
                    _ => binder.expression(operand, scope),
                });
                types.push(found);
                flows.push(flow);
            }
            let (name, shown) = match (*name, &operands[..]) {
                ("negate", _) => (*name, "-"),
                // `IN (subquery)` has the same strict type rules as `<`.
                ("in", [Expr::Query(..)]) if is_scalar => ("<", "IN"),
                _ => (*name, *name),
            };
            result = self.typed(builtins::operator(name, &types), shown, &types);
            let is_known = operator_takes(name, &types, &flows);
            ((), flow) = self.traced(|it| it.reach(shown, flows, is_known));
            if is_fixed(&result) {
                flow.clear();
            }
        }
        self.flow.extend(flow);
        result
    }

    /// Returns the result type of a built-in operation. If `result` is `None`, flags the operand
    /// types and returns `Unknown`.
    pub(super) fn typed(&mut self, result: Option<Type>, name: &str, operands: &[Type]) -> Type {
        result.unwrap_or_else(|| {
            let types: Vec<_> = operands.iter().map(Type::to_string).collect();
            self.flag(Rule::OperandType, format!("`{name}` cannot take ({})", types.join(", ")));
            Type::Unknown
        })
    }

    fn subquery(&mut self, query: &Query, is_single: bool, scope: &Scope) -> Type {
        self.has_subquery = true;
        self.subqueries += 1;
        let bind = |it: &mut Self| it.deferred(|it| it.query(query, Some(scope), None));
        let ((relation, _), _) = self.traced(|it| it.clause(bind));
        self.flow.extend(relation.flow());
        self.subqueries -= 1;
        match &relation.columns[..] {
            _ if relation.is_open || !is_single => Type::Unknown,
            [only] => only.sql_type.clone(),
            several => {
                let cause = format!("a subquery gives {} columns where one fits", several.len());
                self.flag(Rule::QueryShape, cause);
                Type::Unknown
            }
        }
    }
}
