//! The program that `banking.coopn` describes.

#[path = "../support/dialogue.rs"]
mod dialogue;

use dialogue::{Answer, Service};

/// The third user has no account.
const USERS: [&str; 3] = ["d", "e", "f"];
const PASSWORDS: [&str; 2] = [r#"["newPassword",1,2,3,4]"#, r#"["newPassword",5,6,7,8]"#];

#[derive(Clone, Copy, PartialEq)]
enum Session {
    Away,
    Asked { failures: u8 },
    Logged,
    Blocked,
}

#[derive(Clone)]
struct Bank {
    sessions: [Session; 3],
    balances: [u64; 2],
    fault: Option<&'static str>,
}

impl Service for Bank {
    const FAULTS: &[&str] = &["overdraws-by-one", "blocks-too-early"];

    fn new(fault: Option<&'static str>) -> Self {
        Self { sessions: [Session::Away; 3], balances: [0; 2], fault }
    }

    fn call(&mut self, words: &[&str]) -> Answer {
        let user = USERS.iter().position(|own| Some(own) == words.get(1))?;
        let (session, mut gate) = (&mut self.sessions[user], String::new());
        match (words[0], *session, &words[2..]) {
            ("login", Session::Away, []) => {
                (*session, gate) =
                    (Session::Asked { failures: 0 }, r#"askChallenge ["newChal","a",1]"#.into())
            }
            ("insertPassword", Session::Asked { .. }, [given])
                if given == PASSWORDS.get(user)? =>
            {
                *session = Session::Logged
            }
            ("insertPassword", Session::Asked { failures }, [_]) => {
                let most = if self.fault == Some("blocks-too-early") { 1 } else { 2 };
                *session = if failures == most {
                    Session::Blocked
                } else {
                    Session::Asked { failures: failures + 1 }
                };
                gate = "badPassword".into();
            }
            ("logout", Session::Logged, []) => *session = Session::Away,
            ("deposit", Session::Logged, [amount]) => {
                self.balances[user] += amount.parse::<u64>().ok()?
            }
            ("withdraw", Session::Logged, [amount]) => {
                let (amount, balance) = (amount.parse::<u64>().ok()?, &mut self.balances[user]);
                if amount > *balance + u64::from(self.fault == Some("overdraws-by-one")) {
                    return Some("notEnoughMoney".into());
                }
                (*balance, gate) = (balance.saturating_sub(amount), format!("giveMoney {amount}"));
            }
            _ => return None,
        }
        Some(gate)
    }

    fn are_independent(one: &[&str], other: &[&str]) -> bool {
        one.get(1) != other.get(1)
    }
}

fn main() -> std::process::ExitCode {
    dialogue::serve::<Bank>()
}
