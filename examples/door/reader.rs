//! A card reader.

use crate::program::{MS, Nanos, Program, Setup};

#[derive(Clone, Copy, PartialEq)]
enum Door {
    Locked,
    Unlocked,
    Open,
}

pub struct Reader {
    setup: Setup,
    door: Door,
    /// What it will print next, and when.
    timer: Option<(Nanos, &'static str)>,
    strikes: i64,
    deaf_until: Nanos,
    entries: u32,
}

impl Reader {
    fn check(&mut self, card: i64, now: Nanos) {
        let setup = &mut self.setup;
        let is_master = setup.has("last-card-unlocks") && card == 9999;
        self.timer = Some(if card < 100 + setup.slip("card-100-unlocks") || is_master {
            self.strikes *= setup.slip("strikes-survive-a-good-card");
            let delay = setup.delay("unlock", 20 * MS, 80 * MS);
            (now + if setup.has("late") { 300 * MS } else { delay }, "unlock")
        } else {
            let line = if card < 200 + setup.slip("card-200-expired") {
                self.strikes *= 1 - setup.slip("expired-card-clears-strikes");
                "refuse Expired"
            } else {
                self.strikes = (self.strikes + 1) % 3;
                if self.strikes == 0 { "alarm" } else { "refuse Unknown" }
            };
            (now + setup.delay("refusal", 0, 80 * MS), line)
        });
    }
}

impl Program for Reader {
    const FAULTS: &[&str] = &[
        "late",
        "unlock-1ms-late",
        "unlock-1ms-early",
        "refusal-1ms-late",
        "relock-1ms-early",
        "alarm-1ms-late",
        "card-100-unlocks",
        "card-200-expired",
        "last-card-unlocks",
        "penalty-includes-its-end",
        "no-lock-after-alarm",
        "strikes-survive-a-good-card",
        "expired-card-clears-strikes",
        "fifth-entry-stays-unlocked",
    ];

    fn new(setup: Setup) -> Self {
        Self { setup, door: Door::Locked, timer: None, strikes: 0, deaf_until: 0, entries: 0 }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        match (words, self.door) {
            (["badge", card], Door::Locked) if self.timer.is_none() && now >= self.deaf_until => {
                self.check(card.parse().unwrap_or(i64::MAX), now);
            }
            (["open"], Door::Unlocked) => {
                self.door = Door::Open;
                self.entries += 1;
                self.timer = Some((now + self.setup.delay("alarm", 150 * MS, 200 * MS), "alarm"));
            }
            (["close"], Door::Open) => {
                let forgets = self.setup.has("no-lock-after-alarm") && self.timer.is_none()
                    || self.setup.has("fifth-entry-stays-unlocked") && self.entries == 5;
                self.timer = (!forgets).then(|| (now + self.setup.between(0, 40 * MS), "lock"));
            }
            _ => {}
        }
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.timer.map(|(due, _)| due)
    }

    fn ring(&mut self, now: Nanos) -> Option<String> {
        let (_, line) = self.timer.take()?;
        match (line, self.door) {
            ("unlock", _) => {
                self.door = Door::Unlocked;
                self.timer = Some((now + self.setup.delay("relock", 150 * MS, 200 * MS), "lock"));
            }
            ("lock", _) => self.door = Door::Locked,
            ("alarm", Door::Locked) => {
                self.deaf_until = now + 200 * MS + self.setup.slip("penalty-includes-its-end");
            }
            _ => {}
        }
        Some(line.into())
    }
}
