//! Small seeded models, as text.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::model;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn pick<'a>(&mut self, items: &[&'a str]) -> &'a str {
        items[self.below(items.len())]
    }

    fn bound(&mut self, comparisons: &[&str], unit: &str) -> String {
        format!(
            "{} {} {}{unit}",
            self.pick(&["x", "x", "y"]),
            self.pick(comparisons),
            self.below(4)
        )
    }

    /// Three components with deadlines, values and handshakes of up to three.
    pub fn tio(&mut self) -> String {
        let a = self.component(
            "A",
            "input go(v: int[0, 1]) output p(v: int[0, 2]), q",
            &["go?(v)", "p!(n)", "p!(any v)", "q!", "tau"],
        );
        let b = self.component(
            "B",
            "input p(v: int[0, 2]), q, go(v: int[0, 1]) output r",
            &["p?(v)", "p?(_)", "q?", "go?(v)", "r!", "tau"],
        );
        let c = self.component("C", "input p(v: int[0, 2]), r", &["p?(v)", "p?(_)", "r?"]);
        // One clock each keeps the naive search small.
        let [b, c] = [b, c].map(|text| {
            text.replace("x, y", "x")
                .replace("y :=", "x :=")
                .replace("x - y", "x")
                .replace(" y ", " x ")
                .replace("(y ", "(x ")
        });
        format!("{a}{b}{c}system S = {}", self.pick(&["A", "A || B", "C || A", "C || B || A"]))
    }

    fn component(&mut self, name: &str, actions: &str, labels: &[&str]) -> String {
        let mut text = format!("component {name} {{ {actions} clock x, y var n: int[0, 2] = 1\n");
        for state in ["initial state S0", "state S1"] {
            let invariant = self.pick(&["", "", "", "", "while x <= 3s", "while n == 0 || y < 2s"]);
            let edges: Vec<_> = (0..2 + self.below(2)).map(|_| self.edge(labels)).collect();
            let edges = match self.below(3) {
                0 if edges.iter().all(|edge| edge.starts_with("delayable")) => {
                    format!("either {{ {} }}", edges.concat().replace("delayable", ""))
                }
                _ => edges.concat(),
            };
            text += &format!("{state} {invariant} {{\n{edges}}}\n");
        }
        text + "}\n"
    }

    fn edge(&mut self, labels: &[&str]) -> String {
        let label = self.pick(labels);
        let mark = if label.contains('?') {
            ""
        } else {
            self.pick(&["delayable", "delayable", "delayable", "lazy", "eager"])
        };
        let value = if label.contains("v)") { "v" } else { "n" };
        let mut guard = vec!["true".to_string()];
        for _ in 0..self.below(4) {
            guard.push(match self.below(7) {
                0 => format!("{value} != {}", self.below(3)),
                1 => format!("x <= ({value} - {}) * 1s", self.below(2)),
                2 if mark != "eager" => {
                    format!("({} || {value} == 2)", self.bound(&["<", ">"], "s"))
                }
                3 => format!("x - y <= {}s", self.below(2)),
                _ => self.bound(&["<", "<=", "<=", ">=", "=="], "s"),
            });
        }
        let data = self.pick(&["", "", "n := (V + 1) % 3", "n := V"]).replace('V', value);
        let clocks = self.pick(&["", "x := 0", "x := 0", "y := 0", "x := 1s; y := 0"]);
        format!(
            "{mark} {label} when {} {{ {data}\n{clocks} }} -> S{}\n",
            guard.join(" && "),
            self.below(2)
        )
    }

    /// Three processes with broadcasts, committed locations, functions and arrays of channels.
    pub fn uppaal(&mut self) -> String {
        let globals = "clock x, y; int[0,2] n; int[0,2] a[2] = {1, 0}; chan c[2]; broadcast chan b; urgent chan u;
            int first(int v) { for (i : int[0,1]) if (a[i] == v) return i; return 2; }
            void turn(int[0,2] &v) { int k = v; while (k > 0) k--; v = (v + 1 + k) % 3; }";
        let is_plain = self.below(3) > 0;
        let bodies = [(); 3].map(|()| self.automaton(is_plain));
        let system = if is_plain {
            "system P, Q, R;"
        } else {
            self.pick(&[
                "system R, P, Q;",
                "system Q < P, R;",
                "chan priority b < default < c; system P, Q, R;",
            ])
        };
        model(globals, &[("P()", &bodies[0]), ("Q()", &bodies[1]), ("R()", &bodies[2])], system)
    }

    fn automaton(&mut self, is_plain: bool) -> String {
        let mut text = format!(
            "L0\nL1 @ {}\n",
            self.pick(&["", "committed", "urgent", "x <= 2", "n < 2", "y < n + 1"])
        );
        for _ in 0..4 {
            let channel = self.pick(
                &["", "c[0]!", "c[e]?", "c[n % 2]!", "b!", "b?", "b?", "u!", "u?"]
                    [..if is_plain { 7 } else { 9 }],
            );
            let data = self.pick(&[
                "true",
                "true",
                "n != e",
                "first(n) < 2",
                "(n | a[e]) == 1",
                "n == 0 || a[n - 1] > 0",
            ]);
            let clocks = if channel.starts_with('u') || self.below(2) == 0 {
                "true".into()
            } else {
                self.bound(&["<", "<=", ">=", ">", "!="], "")
            };
            let update = self.pick(&[
                "",
                "x = 0",
                "y = n",
                "n = e",
                "turn(n)",
                "turn(a[n % 2])",
                "a[e] = first(n) >? 1, x = 0",
            ]);
            text += &format!(
                "L{} -> L{} @ e : int[0,1] @ ({data}) && {clocks} @ {channel} @ {update}\n",
                self.below(2),
                self.below(2)
            );
        }
        text
    }
}
