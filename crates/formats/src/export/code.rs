//! Printing statements, with their temporaries as local variables.

use tioco_model::{Address, BinOp, ClockRef, Expr, Place, Stmt, Visitor};

use super::print::{Printer, fits, without_check};
use super::simplify::{Bounds, UNKNOWN, cells, hull};
use super::storage::{Home, Homes, scratch_runs};
use super::{Cell, Usage};
use crate::clike::Result;

/// How often the bounds of temporaries are worked out before those that still grow are given up.
const ROUNDS: usize = 3;

impl Printer {
    /// An edge's updates. For UPPAAL that is a call, unless they are only assignments.
    pub fn updates(&mut self, updates: &[Stmt]) -> Result<String> {
        let is_plain = |update: &Stmt| match update {
            Stmt::Store(place, _) => {
                let is_array =
                    || self.home(Cell::of(place, 0)).is_some_and(|(home, _)| home.length.is_some());
                matches!(place.base, Address::State(_)) && (place.offset.is_none() || is_array())
            }
            _ => matches!(update, Stmt::SetClock { .. }),
        };
        if !self.is_uppaal() {
            return self.with_locals(updates, |this, locals| {
                Ok([locals, this.lines(updates)?].concat().join("; "))
            });
        }
        if updates.iter().all(is_plain) {
            return Ok(self
                .lines(updates)?
                .iter()
                .map(|line| line.trim_end_matches(';'))
                .collect::<Vec<_>>()
                .join(",\n"));
        }
        self.function(updates, None)
    }

    /// Declares one of UPPAAL's functions, and gives a call of it.
    pub(super) fn function(
        &mut self,
        statements: &[Stmt],
        result: Option<&Expr>,
    ) -> Result<String> {
        let usage = Usage::of(|usage| {
            usage.statements(statements);
            result.into_iter().for_each(|result| usage.expr(result));
        });
        let arguments: Vec<_> = self
            .plain
            .selected_in(&usage)
            .into_iter()
            .map(|slot| self.selected_name(slot))
            .collect();
        let (ty, lines) = self.with_locals(statements, |this, locals| {
            let mut lines = [locals, this.lines(statements)?].concat();
            let Some(result) = result else { return Ok(("void".into(), lines)) };
            lines.push(format!("return {};", this.term(result)?));
            Ok((integer_type(this.range(result)), lines))
        })?;
        let parameters: Vec<_> = arguments.iter().map(|name| format!("int32_t {name}")).collect();
        let rest = format!("({}) {}", parameters.join(", "), block(&lines).join("\n"));
        let name = self.function_names.entry(format!("{ty}{rest}")).or_insert_with(|| {
            let name = self.names.claim(if result.is_some() { "compute" } else { "update" });
            self.functions.push(format!("{ty} {name}{rest}"));
            name
        });
        Ok(format!("{name}({})", arguments.join(", ")))
    }

    /// Runs `print` with the declarations of the temporaries that the statements write.
    fn with_locals<T>(
        &mut self,
        statements: &[Stmt],
        print: impl FnOnce(&mut Self, Vec<String>) -> Result<T>,
    ) -> Result<T> {
        let mut usage = Usage::of(|usage| usage.statements(statements));
        let arrays = usage
            .indexed
            .0
            .iter()
            .filter(|run| usage.writes.0.iter().any(|own| own.0 <= run.1 && run.0 <= own.1));
        let arrays: Vec<_> = arrays.copied().collect();
        usage.writes.0.extend(arrays);
        let (mut locals, mut declarations) = (Homes::new(), Vec::new());
        let bounds = self.bounds_after(statements);
        for (number, (first, last)) in scratch_runs(&usage.writes).into_iter().enumerate() {
            if number == self.local_names.len() {
                self.local_names.push(self.names.claim(&format!("t{number}")));
            }
            let home = Home::new(self.local_names[number].clone(), last - first + 1, UNKNOWN);
            let size = home.length.map_or(String::new(), |length| format!("[{length}]"));
            let all = bounds.range(first..=last).map(|(_, &own)| own).fold((0, 0), hull);
            declarations.push(match self.is_uppaal() {
                true => format!("{} {}{size};", integer_type(all), home.name),
                false => format!("local {}{size}", home.name),
            });
            locals.insert(Cell::Scratch(first), home);
        }
        let outer = (
            std::mem::replace(&mut self.locals, locals),
            std::mem::replace(&mut self.bounds, bounds),
        );
        let printed = print(self, declarations);
        (self.locals, self.bounds) = outer;
        printed
    }

    /// Bounds on all that each temporary ever holds.
    fn bounds_after(&self, statements: &[Stmt]) -> Bounds {
        let mut bounds = Bounds::new();
        for round in 0.. {
            if !self.widen(statements, &mut bounds, round >= ROUNDS) && round > 0 {
                break;
            }
        }
        bounds
    }

    /// Gives whether any bound grew.
    fn widen(&self, statements: &[Stmt], bounds: &mut Bounds, gives_up: bool) -> bool {
        let mut grew = false;
        for statement in statements {
            match statement {
                Stmt::Store(Place { base: Address::Scratch(first), extent, .. }, value) => {
                    let range = self.plain.range_given(value, bounds);
                    let widest = match value {
                        _ if !gives_up => range,
                        Expr::Checked(_, check) => (check.lo, check.hi),
                        _ => UNKNOWN,
                    };
                    for slot in *first..first + extent {
                        let old = bounds.entry(slot).or_insert(range);
                        if hull(*old, range) != *old {
                            (*old, grew) = (hull(*old, widest), true);
                        }
                    }
                }
                Stmt::If(_, then, otherwise) => {
                    grew |= self.widen(then, bounds, gives_up)
                        | self.widen(otherwise, bounds, gives_up);
                }
                Stmt::While(_, body) => grew |= self.widen(body, bounds, gives_up),
                _ => {}
            }
        }
        grew
    }

    /// For UPPAAL, lines of text; for TChecker, one text for each statement.
    fn lines(&mut self, statements: &[Stmt]) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Store(place, value) => lines.extend(self.store(place, value)?),
                Stmt::SetClock { clock, source, value } => {
                    let mut value = self.duration(value)?;
                    if *source != ClockRef::ZERO && self.is_uppaal() {
                        return Err(self.plain.refuse("clocks that are set from other clocks"));
                    } else if *source != ClockRef::ZERO {
                        value = format!("{value} + {}", self.clock(source)?);
                    }
                    let clock = self.clock(clock)?;
                    lines.push(self.assignment(&clock, &value));
                }
                Stmt::If(test, then, otherwise) => {
                    let (test, then, otherwise) =
                        (self.test(test)?, self.lines(then)?, self.lines(otherwise)?);
                    lines.extend(self.conditional_lines(&test, &then, &otherwise));
                }
                Stmt::While(test, body) => {
                    let (test, body) = (self.test(test)?, self.lines(body)?);
                    match self.is_uppaal() {
                        true => lines.extend(headed(format!("while ({test})"), &body)),
                        false => lines.push(format!("while {test} do {} end", sequence(&body))),
                    }
                }
                _ => unreachable!("the code is inlined"),
            }
        }
        Ok(lines)
    }

    fn conditional_lines(&self, test: &str, then: &[String], otherwise: &[String]) -> Vec<String> {
        match (self.is_uppaal(), otherwise.is_empty()) {
            (true, true) => headed(format!("if ({test})"), then),
            (true, false) => {
                [headed(format!("if ({test})"), then), headed("else".into(), otherwise)].concat()
            }
            (false, true) => vec![format!("if {test} then {} end", sequence(then))],
            (false, false) => {
                vec![format!("if {test} then {} else {} end", sequence(then), sequence(otherwise))]
            }
        }
    }

    fn assignment(&self, target: &str, value: &str) -> String {
        format!("{target} = {value}{}", if self.is_uppaal() { ";" } else { "" })
    }

    fn store(&mut self, place: &Place, value: &Expr) -> Result<Vec<String>> {
        let first = Cell::of(place, 0);
        if let Some(target) = self.locate(first, place.extent, place.offset.as_deref())? {
            let unchecked =
                without_check(value, self.home(first).map_or(UNKNOWN, |(home, _)| home.bounds));
            let text = if std::ptr::eq(unchecked, value) {
                self.term(value)?
            } else {
                self.checked_term(unchecked)?
            };
            return Ok(vec![self.assignment(&target, &text)]);
        }
        let Some(offset) = &place.offset else {
            return Err(self.plain.refuse("slots that belong to no variable"));
        };
        // The elements are variables of their own, so the index picks a statement.
        self.bisect(offset, 0, &cells(place).collect::<Vec<_>>(), value)
    }

    fn bisect(
        &mut self,
        index: &Expr,
        first: usize,
        places: &[Place],
        value: &Expr,
    ) -> Result<Vec<String>> {
        let (low, high) = places.split_at(places.len().div_ceil(2));
        let is_low = self.test(&Expr::binary(
            BinOp::Lt,
            index.clone(),
            Expr::Const((first + low.len()) as i64),
        ))?;
        let mut half = |first, places: &[Place]| match places {
            [] => Ok(Vec::new()),
            [only] => self.store(only, value),
            _ => self.bisect(index, first, places, value),
        };
        let (then, otherwise) = (half(first, low)?, half(first + low.len(), high)?);
        Ok(self.conditional_lines(&is_low, &then, &otherwise))
    }
}

pub fn integer_type((lo, hi): (i64, i64)) -> String {
    // The lowest integer has no literal.
    if fits((lo.saturating_sub(1), hi)) { format!("int[{lo},{hi}]") } else { "int32_t".into() }
}

fn block(lines: &[String]) -> Vec<String> {
    let inner = lines.iter().map(|line| format!("  {line}"));
    ["{".into()].into_iter().chain(inner).chain(["}".into()]).collect()
}

fn headed(head: String, lines: &[String]) -> Vec<String> {
    let mut lines = block(lines);
    lines[0] = head + " {";
    lines
}

fn sequence(statements: &[String]) -> String {
    if statements.is_empty() { "nop".into() } else { statements.join("; ") }
}
