//! The concrete evaluator.

use std::sync::Arc;

use crate::{Address, BinOp, ClockRef, Diagnostic, Expr, Function, Network, Place, Span, Stmt};

/// How often loops may turn within one guard or update.
const MAX_TURNS: u32 = 10_000_000;

/// An error of the model, met while running it. Small, because every evaluation returns one.
#[derive(Clone, Debug)]
pub struct Fault(Box<(String, Option<Span>)>);

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>, span: Option<&Span>) -> Self {
        Self(Box::new((message.into(), span.cloned())))
    }

    /// Points at the operation itself if that is known, and otherwise at `context`.
    #[cold]
    pub fn in_context(self, context: &Span) -> Diagnostic {
        let (message, span) = *self.0;
        Diagnostic::error(message).at(span.as_ref().unwrap_or(context), "")
    }
}

/// `clock := source + value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reset {
    pub clock: u32,
    pub source: u32,
    pub value: i64,
}

/// Runs a network's code on one state.
#[derive(Clone)]
pub struct Machine {
    functions: Arc<[Function]>,
    /// The state, then the scratch area.
    memory: Vec<i64>,
    state_width: usize,
    arguments: Vec<i64>,
    turns: u32,
    /// The clock updates that statements have made, in order. The caller clears it.
    pub resets: Vec<Reset>,
}

impl Machine {
    pub fn new(network: &Network) -> Self {
        let state_width = network.slots.len();
        let mut memory = vec![0; state_width];
        memory.extend(&network.scratch);
        if network.externals().any(|(external, _)| external.has_texts()) {
            network.literals.share();
        }
        let functions = network.functions.as_slice().into();
        Self { functions, memory, state_width, arguments: Vec::new(), turns: 0, resets: Vec::new() }
    }

    #[inline]
    pub fn state(&self) -> &[i64] {
        &self.memory[..self.state_width]
    }

    #[inline]
    pub fn state_mut(&mut self) -> &mut [i64] {
        &mut self.memory[..self.state_width]
    }

    #[inline]
    pub fn scratch_mut(&mut self) -> &mut [i64] {
        &mut self.memory[self.state_width..]
    }

    #[inline]
    pub fn evaluate(&mut self, expr: &Expr) -> Result<i64, Fault> {
        self.turns = 0;
        self.value(expr)
    }

    /// How many turns and calls the last evaluation took.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    #[inline]
    pub fn execute(&mut self, statements: &[Stmt]) -> Result<(), Fault> {
        self.turns = 0;
        self.run(statements).map(drop)
    }

    #[inline]
    pub fn clock(&mut self, clock: &ClockRef) -> Result<u32, Fault> {
        match &clock.offset {
            None => Ok(clock.base),
            Some(offset) => Ok(clock.base + self.value(offset)? as u32),
        }
    }

    /// Leaves are inlined, so that most operators cost one call.
    #[inline(always)]
    fn value(&mut self, expr: &Expr) -> Result<i64, Fault> {
        match expr {
            Expr::Const(value) => Ok(*value),
            Expr::Load(place) => self.address(place).map(|address| self.memory[address]),
            _ => self.compound(expr),
        }
    }

    fn compound(&mut self, expr: &Expr) -> Result<i64, Fault> {
        match expr {
            Expr::Binary(op, operands) => {
                let left = self.value(&operands[0])?;
                match op {
                    BinOp::And if left == 0 => return Ok(0),
                    BinOp::Or if left != 0 => return Ok(1),
                    _ => {}
                }
                let right = self.value(&operands[1])?;
                op.apply(left, right).ok_or_else(|| arithmetic_fault(*op, right))
            }
            Expr::Not(inner) => Ok((self.value(inner)? == 0).into()),
            Expr::Ite(parts) => {
                let chosen = if self.value(&parts[0])? != 0 { 1 } else { 2 };
                self.value(&parts[chosen])
            }
            Expr::Checked(inner, check) => match self.value(inner)? {
                value if (check.lo..=check.hi).contains(&value) => Ok(value),
                value => Err(range_fault(value, check)),
            },
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Block(statements, result) => {
                self.run(statements)?;
                self.value(result)
            }
            Expr::AddressOf(place) => self.address(place).map(|address| address as i64),
            Expr::Const(_) | Expr::Load(_) => self.value(expr),
        }
    }

    #[inline(always)]
    fn address(&mut self, place: &Place) -> Result<usize, Fault> {
        let base = match place.base {
            Address::State(slot) => slot as usize,
            Address::Scratch(slot) => self.state_width + slot as usize,
            Address::Through(slot) => self.memory[self.state_width + slot as usize] as usize,
        };
        match &place.offset {
            None => Ok(base),
            Some(offset) => Ok(base + self.compound(offset)? as usize),
        }
    }

    #[inline(never)]
    fn call(&mut self, function: u32, arguments: &[Expr]) -> Result<i64, Fault> {
        let functions = self.functions.clone();
        let function = &functions[function as usize];
        self.turn()?;
        // An argument may call the same function, so all are evaluated before any is stored.
        let mark = self.arguments.len();
        for argument in arguments {
            let value = self.value(argument).inspect_err(|_| self.arguments.truncate(mark))?;
            self.arguments.push(value);
        }
        let first = self.state_width + function.parameters as usize;
        self.memory[first..first + arguments.len()].copy_from_slice(&self.arguments[mark..]);
        self.arguments.truncate(mark);
        if let Some(external) = &function.external {
            let result = external.call(&self.memory[first..first + arguments.len()]);
            return result.map_err(|why| Fault::new(why, Some(&function.span)));
        }
        let result = self.run(&function.body).map_err(|mut fault| {
            fault.0.1.get_or_insert_with(|| function.span.clone());
            fault
        })?;
        Ok(result.unwrap_or(0))
    }

    /// Gives the value of a `Return`, if one was reached.
    fn run(&mut self, statements: &[Stmt]) -> Result<Option<i64>, Fault> {
        for statement in statements {
            match statement {
                Stmt::Store(place, value) => {
                    let value = self.value(value)?;
                    let address = self.address(place)?;
                    self.memory[address] = value;
                }
                Stmt::Copy { to, from, width } => {
                    let (from, to) = (self.address(from)?, self.address(to)?);
                    self.memory.copy_within(from..from + *width as usize, to);
                }
                Stmt::SetClock { clock, source, value } => {
                    let (clock, source) = (self.clock(clock)?, self.clock(source)?);
                    let value = self.value(value)?;
                    if value < 0 {
                        return Err(Fault::new("a clock is set to a negative value", None));
                    }
                    self.resets.push(Reset { clock, source, value });
                }
                Stmt::If(condition, then, otherwise) => {
                    let branch = if self.value(condition)? != 0 { then } else { otherwise };
                    if let Some(result) = self.run(branch)? {
                        return Ok(Some(result));
                    }
                }
                Stmt::While(condition, body) => {
                    while self.value(condition)? != 0 {
                        self.turn()?;
                        if let Some(result) = self.run(body)? {
                            return Ok(Some(result));
                        }
                    }
                }
                Stmt::Return(value) => return self.value(value).map(Some),
                Stmt::Evaluate(value) => drop(self.value(value)?),
            }
        }
        Ok(None)
    }

    #[inline]
    fn turn(&mut self) -> Result<(), Fault> {
        self.turns += 1;
        if self.turns > MAX_TURNS {
            return Err(Fault::new(
                format!("a computation did not end within {MAX_TURNS} turns and calls"),
                None,
            ));
        }
        Ok(())
    }
}

#[cold]
fn range_fault(value: i64, check: &crate::Check) -> Fault {
    let message = format!("{} is {value}, outside {} to {}", check.subject, check.lo, check.hi);
    Fault::new(message, Some(&check.span))
}

#[cold]
fn arithmetic_fault(op: BinOp, right: i64) -> Fault {
    let message = match op {
        BinOp::Div | BinOp::Rem if right == 0 => "division by zero".into(),
        BinOp::Shl | BinOp::Shr if !(0..=62).contains(&right) => format!("a shift by {right} bits"),
        _ => "a result does not fit in 64 bits".to_string(),
    };
    Fault::new(message, None)
}
