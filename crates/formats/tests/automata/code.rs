//! UPPAAL's expressions and functions compute what C would.

use tioco_model::{Expr, Stmt};

use crate::random::Random;
use crate::support::{reaches, read, single};

/// Runs the updates once and tests the result. `one` is 1, but the reader cannot know that.
fn after(globals: &str, updates: &str, condition: &str) -> Result<bool, String> {
    let body = format!("a -> b @ @ @ @ one = 1, {updates}");
    reaches(&single(&format!("int one; int r; {globals}"), &body), &format!("P.b && ({condition})"))
}

#[test]
fn operators_bind_as_in_uppaal() {
    for (expression, value) in [
        ("1 + 2 * 3 - 4 - 1", 2),
        ("-7 / 2 + -7 % 2 * 10", -13),
        ("not 2 == 1", 0),
        ("0 imply 0 imply 0", 0),
        ("1 or 1 and 0", 1),
        ("2 xor 1", 0),
        ("1 | 6 & 3 ^ 1", 3),
        ("1 << 2 + 1 >> 1", 4),
        ("5 <? 3 >? 4", 4),
        ("1 < 2 == 1", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("sum (i : int[0,3]) i <= 1", 2),
        ("forall (i : int[0,2]) exists (j : int[1,3]) j > i", 1),
        ("(exists (i : int[0,0]) 5) + 2 ** 3 + abs(1 - 3) + ~0", 10),
        ("sum (i : int[0,299]) sum (j : int[0,1]) i < 3", 6),
    ] {
        assert_eq!(
            after("", &format!("r = {expression}"), &format!("r == {value}")),
            Ok(true),
            "{expression}"
        );
    }
}

#[test]
fn functions_and_aggregates_work() {
    let pair = "typedef struct { int a; bool b[2]; } pair; pair p = {1, {true, false}}, q;";
    for (globals, updates, condition) in [
        ("int a[3];", "a[one++] += 5, r = one--", "a[1] == 5 && r == 2 && one == 1"),
        ("int a[3]; int f() { return ++one; }", "a[one] = f()", "a[1] == 2"),
        ("int a[int[2,3]] = {7, 8};", "r = a[one + 2]", "r == 8"),
        ("bool b;", "b = one + 4, r = b", "r == 1"),
        ("clock x, y; int s;", "x = y = 2, r := s := 3", "x == 2 && y == 2 && r + s == 6"),
        ("int a[2]; void f(int v[2]) { v[0] = 9; }", "f(a), a[1] = 1", "a[0] == 0"),
        ("int a[2]; void f(int &v[2]) { v[0] = 9; }", "f(a)", "a[0] == 9"),
        (
            "int a[2]; void g(int &v) { one = 0; v++; } void f(int &v) { g(v); }",
            "f(a[one])",
            "a[1] == 1",
        ),
        (
            "void g(int &v) { v += 2; } int f() { int k; g(k); g(k); return k; }",
            "r = f() + f()",
            "r == 8",
        ),
        ("clock t[2]; void f(clock &c) { c = 4; }", "f(t[one])", "t[1] - t[0] == 4"),
        ("int f(int a, int b) { return a - b; }", "r = f(f(9, one), f(3, one))", "r == 6"),
        (
            "int f(int n) { int s; do s += n; while (--n > 0); return s; }",
            "r = f(3) + f(one)",
            "r == 7",
        ),
        (
            "int f() { int i; for (i = 9; i > 0; i -= 4) r++; return i; }",
            "one = f()",
            "r == 3 && one == -3",
        ),
        ("int f() { int i; for (i = 0; i < 9; i++) i += one; return i; }", "r = f()", "r == 10"),
        (
            "int f() { for (i : int[0,999]) if (i * i > 50 * one) return i; return 0; }",
            "r = f()",
            "r == 8",
        ),
        (
            "int f(int n) { if (n > 1) { if (n > 5) return 1; r = 7; } return 2; }",
            "one = f(3)",
            "r + one == 9",
        ),
        (pair, "q = p, q.b[one] = true, r = q == p", "q.a == 1 && q.b[0] && !r && q != p"),
        (
            &format!("{pair} pair f(int a) {{ pair n = {{a, {{0, 1}}}}; return n; }}"),
            "r = f(one).a + f(4).a, q = f(one) == f(2) ? p : f(6)",
            "r == 5 && q.a == 6",
        ),
        (
            "const int big = 100000; int32_t wide;",
            "wide = big * one",
            "wide == big && INT8_MAX == 127",
        ),
        (
            "int f(int n) { int s; while (n > 0) s += n--; return s; } int a[f(3)];",
            "a[5] = 1",
            "a[5]",
        ),
    ] {
        assert_eq!(after(globals, updates, condition), Ok(true), "{globals} {updates}");
    }
}

#[test]
fn leaving_a_range_is_an_error_of_the_model() {
    for (globals, updates, message) in [
        ("", "r = 32767 + one", "`r` is 32768, outside -32768 to 32767"),
        ("int a[2];", "a[2] = 0", "the index of `a` is 2, outside 0 to 1"),
        (
            "int m[2][2];",
            "m[0][one + 1] = 0",
            "the index of an element of `m` is 2, outside 0 to 1",
        ),
        ("void f(int[0,1] v) {}", "f(one + 1)", "`v` is 2, outside 0 to 1"),
        ("int[0,1] f() { return 2; }", "r = f()", "the result of `f` is 2, outside 0 to 1"),
        ("int a[1] = {5}; int[0,1] b[1];", "b = a", "`b` is 5, outside 0 to 1"),
        ("", "r = 1 / (one - 1)", "division by zero"),
        ("", "r = 1 << -one", "a shift by -1 bits"),
        ("clock x;", "x = -one", "a clock is set to a negative value"),
    ] {
        assert_eq!(after(globals, updates, "true"), Err(message.into()));
    }
}

#[test]
fn what_is_known_is_folded() {
    let globals = "int limit = 3; int[0,9] r; int[0,4] n; clock x; const int T[2] = {2, 5};
        int twice(int v) { int s; for (i : int[0,1]) s += v; return s; }";
    let document = read(&single(
        globals,
        "a -> a @ @ x < limit + T[1] @ @ r = twice(limit), n = 1, r = n + 1",
    ));
    let edge = &document.network().processes[0].edges[0];
    assert_eq!(edge.guard.clock_bounds()[0].limit, Expr::Const(8));
    assert!(matches!(
        edge.updates[..],
        [Stmt::Store(_, Expr::Const(6)), _, Stmt::Store(_, Expr::Binary(..))]
    ));
}

/// An expression over `a`, `b` and `one`, and its value.
fn expression(random: &mut Random, depth: usize) -> (String, i64) {
    if depth == 0 {
        let (text, value) =
            [("a", 3), ("b", -2), ("one", 1), ("0", 0), ("2", 2), ("T[one]", 5)][random.below(6)];
        return (text.into(), value);
    }
    let [(x, a), (y, b), (z, c)] = [(); 3].map(|()| expression(random, depth - 1));
    match random.below(12) {
        0 => (format!("({x} + {y} + {z})"), a + b + c),
        1 => (format!("({x} - {y})"), a - b),
        2 => (format!("({x} * {y} % 7)"), a * b % 7),
        3 => (format!("({x} && {y} || {z})"), (a != 0 && b != 0 || c != 0).into()),
        4 => (format!("({x} imply {y})"), (a == 0 || b != 0).into()),
        5 => (format!("({x} ? {y} : {z})"), if a != 0 { b } else { c }),
        6 => (format!("({x} <= {y})"), (a <= b).into()),
        7 => (format!("-(!{x} - {y})"), b - i64::from(a == 0)),
        8 => (format!("middle({x}, {y}, {z})"), a.min(b).max(a.max(b).min(c))),
        9 => (format!("bumped({x})"), a + 1),
        10 => (format!("(sum (i : int[1,2]) i * {x})"), 3 * a),
        _ => (format!("abs({x})"), a.abs()),
    }
}

#[test]
fn random_expressions_have_their_values() {
    let globals = "int a; int b; const int T[2] = {4, 5};
        int middle(int x, int y, int z) { if (x > y) { int t = x; x = y; y = t; } if (z < x) return x; return z <? y; }
        void bump(int &v) { v++; } int bumped(int v) { bump(v); return v; }";
    for seed in 0..300 {
        let (text, value) = expression(&mut Random::new(seed), 3);
        let condition = format!("r == {value} && {text} == {value}");
        assert_eq!(
            after(globals, &format!("a = 3, b = -2, r = {text}"), &condition),
            Ok(true),
            "{text}"
        );
    }
}
