//! Parses tokens, and accepts only the expressions that the two grammars allow.

use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArguments, UnaryOperator, Value,
};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::lexer::{LexerOutput, too_many_nodes};
use super::{ParsedExpression, Type};
use crate::limits::{SQL_DEPTH, SQL_NODES};
use crate::report::Quoted;

const ONE_COMPARISON: &str = "a CHECK must be exactly one comparison";
const OUTSIDE_GRAMMAR: &str = "it is outside the grammar of generated columns";

/// An expression, reduced to what decides its type.
#[derive(Debug)]
pub(crate) enum Node {
    /// An index into [`ParsedExpression::columns`].
    Column(usize),
    Constant(Type),
    /// A comparison, a null test or logic.
    Predicate(Vec<Node>),
    /// An operator, a sign or `abs`.
    Arithmetic(Vec<Node>),
    Concat(Vec<Node>),
    /// `lower` or `upper`.
    ChangeCase(Box<Node>),
    Coalesce(Vec<Node>),
    Cast(Box<Node>, Type),
}

/// The precedence levels of the generated-column grammar, loosest first. An operand without
/// parentheses must bind at least as tightly as its position requires. That refuses `a < b < c` and
/// `a = NOT b`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Concat,
    Sum,
    Product,
    Unary,
    Primary,
}

pub(super) fn check(mut lexed: LexerOutput) -> Result<ParsedExpression, String> {
    let semicolon = lexed.tokens.pop_if(|token| *token == Token::SemiColon).map(|_| "a final ;");
    let tree = parse(lexed.tokens)?;
    let Expr::BinaryOp { left, op, right } = unwrapped(&tree) else {
        return Err(ONE_COMPARISON.into());
    };
    if level_of(op) != Some(Level::Comparison) {
        return Err(ONE_COMPARISON.into());
    }
    let mut columns = Vec::new();
    for operand in [left, right] {
        match unwrapped(operand) {
            Expr::Identifier(name) if name.quote_style.is_some() => {
                columns.push(name.value.clone())
            }
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } if is_number(expr) => {}
            other if is_number(other) => {}
            _ => return Err("each side of the comparison must be a column or a number".into()),
        }
    }
    let detached_minus = lexed.detached_minus.then_some("a minus apart from its number");
    let root = Node::Predicate((0..columns.len()).map(Node::Column).collect());
    Ok(ParsedExpression {
        root,
        columns,
        wider_spelling: lexed.wider_spelling.or(semicolon).or(detached_minus),
    })
}

pub(super) fn expression(lexed: LexerOutput) -> Result<ParsedExpression, String> {
    let mut lowering = Lowering::default();
    let root = lowering.node(&parse(lexed.tokens)?, Level::Or, 1)?;
    Ok(ParsedExpression { root, columns: lowering.columns, wider_spelling: lexed.wider_spelling })
}

fn parse(tokens: Vec<Token>) -> Result<Expr, String> {
    // The recursion limit is above the depth limit, because the parser also recurses for
    // parentheses, which make no node.
    let mut parser =
        Parser::new(&DuckDbPrecedence).with_recursion_limit(2 * SQL_DEPTH + 2).with_tokens(tokens);
    match parser.parse_expr() {
        Ok(tree) if parser.peek_token_ref().token == Token::EOF => Ok(tree),
        Ok(_) => {
            Err(format!("{} is out of place", Quoted(&parser.peek_token_ref().token.to_string())))
        }
        Err(ParserError::RecursionLimitExceeded) => Err(too_deep()),
        Err(_) => Err("it is not a well-formed expression".into()),
    }
}

/// A dialect with no syntax of its own, in which `||` binds more loosely than `+`.
#[derive(Debug)]
struct DuckDbPrecedence;

impl Dialect for DuckDbPrecedence {
    fn is_identifier_start(&self, _: char) -> bool {
        false
    }

    fn is_identifier_part(&self, _: char) -> bool {
        false
    }

    /// The lexer quotes every column, so the parser must never retry a keyword as a name.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PgOther))),
            // Refuse NOT after an operand. `sqlparser` would read `x NOT NULL` as a null test.
            Token::Word(word) if word.keyword == Keyword::NOT => Some(Ok(self.prec_unknown())),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Lowering {
    columns: Vec<String>,
    nodes: usize,
}

impl Lowering {
    fn node(&mut self, expr: &Expr, required: Level, depth: usize) -> Result<Node, String> {
        self.nodes += 1;
        if depth > SQL_DEPTH {
            return Err(too_deep());
        }
        if self.nodes > SQL_NODES {
            return Err(too_many_nodes());
        }
        let (node, level) = self.production(unwrapped(expr), depth + 1)?;
        if level >= required || matches!(expr, Expr::Nested(_)) {
            Ok(node)
        } else {
            Err("comparisons, null tests and NOT need parentheses to be an operand".into())
        }
    }

    /// Converts one expression and returns it with its precedence level. `depth` is the depth of
    /// its operands.
    fn production(&mut self, expr: &Expr, depth: usize) -> Result<(Node, Level), String> {
        let mut only = |operand: &Expr, required| self.node(operand, required, depth);
        Ok(match expr {
            Expr::Identifier(name) if name.quote_style.is_some() => {
                self.columns.push(name.value.clone());
                (Node::Column(self.columns.len() - 1), Level::Primary)
            }
            Expr::Value(value) => (Node::Constant(constant(&value.value)?), Level::Primary),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                (Node::Predicate(vec![only(expr, Level::Not)?]), Level::Not)
            }
            Expr::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                let node = match (op, only(expr, Level::Unary)?) {
                    (UnaryOperator::Minus, Node::Constant(Type::Literal(value))) => {
                        Node::Constant(Type::Literal(-value))
                    }
                    (_, operand) => Node::Arithmetic(vec![operand]),
                };
                (node, Level::Unary)
            }
            Expr::IsNull(operand) | Expr::IsNotNull(operand) => {
                (Node::Predicate(vec![only(operand, Level::Comparison)?]), Level::Not)
            }
            Expr::Cast {
                kind: kind @ (CastKind::Cast | CastKind::DoubleColon),
                expr,
                data_type,
                format: None,
            } => {
                let operand =
                    only(expr, if *kind == CastKind::Cast { Level::Or } else { Level::Primary })?;
                (Node::Cast(Box::new(operand), cast_target(data_type)?), Level::Primary)
            }
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right, depth)?,
            Expr::Function(call) => (self.call(call, depth)?, Level::Primary),
            Expr::IsTrue(_) | Expr::IsNotTrue(_) | Expr::IsFalse(_) | Expr::IsNotFalse(_) => {
                return Err("IS can only test for NULL".into());
            }
            _ => return Err(OUTSIDE_GRAMMAR.into()),
        })
    }

    fn binary(
        &mut self,
        left: &Expr,
        op: &BinaryOperator,
        right: &Expr,
        depth: usize,
    ) -> Result<(Node, Level), String> {
        let level = level_of(op).ok_or(OUTSIDE_GRAMMAR)?;
        let (node, on_left, on_right): (fn(_) -> _, _, _) = match level {
            Level::Or => (Node::Predicate, Level::And, Level::And),
            Level::And => (Node::Predicate, Level::Not, Level::Not),
            Level::Comparison => (Node::Predicate, Level::Concat, Level::Concat),
            Level::Concat => (Node::Concat, Level::Concat, Level::Sum),
            Level::Sum => (Node::Arithmetic, Level::Sum, Level::Product),
            _ => (Node::Arithmetic, Level::Product, Level::Unary),
        };
        let mut operands = vec![self.node(right, on_right, depth)?];
        let mut left = left;
        // DuckDB makes one node of a whole chain of ANDs or ORs.
        while level <= Level::And
            && let Expr::BinaryOp { left: earlier, op: same, right } = left
            && same == op
        {
            operands.push(self.node(right, on_right, depth)?);
            left = earlier;
        }
        operands.push(self.node(left, on_left, depth)?);
        Ok((node(operands), level))
    }

    fn call(&mut self, call: &Function, depth: usize) -> Result<Node, String> {
        let (FunctionArguments::None, FunctionArguments::List(list)) =
            (&call.parameters, &call.args)
        else {
            return Err(OUTSIDE_GRAMMAR.into());
        };
        let operands = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(operand)) => {
                self.node(operand, Level::Or, depth)
            }
            _ => Err(OUTSIDE_GRAMMAR.into()),
        });
        let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
        match (call.name.to_string().as_str(), operands.len()) {
            ("coalesce", 1..) => Ok(Node::Coalesce(operands)),
            ("abs", 1) => Ok(Node::Arithmetic(operands)),
            ("lower" | "upper", 1) => Ok(Node::ChangeCase(Box::new(operands.remove(0)))),
            (name @ ("coalesce" | "abs" | "lower" | "upper"), count) => {
                Err(format!("{name} cannot take {count} arguments"))
            }
            _ => Err(OUTSIDE_GRAMMAR.into()),
        }
    }
}

fn level_of(op: &BinaryOperator) -> Option<Level> {
    use BinaryOperator as Op;
    match op {
        Op::Or => Some(Level::Or),
        Op::And => Some(Level::And),
        Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq => Some(Level::Comparison),
        Op::StringConcat => Some(Level::Concat),
        Op::Plus | Op::Minus => Some(Level::Sum),
        Op::Multiply | Op::Modulo => Some(Level::Product),
        _ => None,
    }
}

fn constant(value: &Value) -> Result<Type, String> {
    match value {
        Value::Null => Ok(Type::Null),
        Value::Boolean(_) => Ok(Type::Boolean),
        Value::SingleQuotedString(_) => Ok(Type::StringLiteral),
        Value::Number(digits, _) => digits
            .parse()
            .map(Type::Literal)
            .map_err(|_| format!("{} is not an integer within BIGINT", Quoted(digits))),
        _ => Err(OUTSIDE_GRAMMAR.into()),
    }
}

fn cast_target(target: &DataType) -> Result<Type, String> {
    match target {
        DataType::Boolean => Ok(Type::Boolean),
        DataType::TinyInt(None) => Ok(Type::Integer(8)),
        DataType::SmallInt(None) => Ok(Type::Integer(16)),
        DataType::Integer(None) => Ok(Type::Integer(32)),
        DataType::BigInt(None) => Ok(Type::Integer(64)),
        DataType::Varchar(None) => Ok(Type::Varchar),
        _ => Err("casts are to BOOLEAN, TINYINT to BIGINT, or VARCHAR".into()),
    }
}

fn is_number(expr: &Expr) -> bool {
    matches!(unwrapped(expr), Expr::Value(value) if matches!(value.value, Value::Number(..)))
}

/// The expression without its enclosing parentheses.
fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

fn too_deep() -> String {
    format!("it is nested more than {SQL_DEPTH} deep")
}
