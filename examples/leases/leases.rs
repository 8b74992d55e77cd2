//! A server that leases one lock.

use std::hash::{BuildHasher, RandomState};

use crate::program::{MS, Nanos, Program, Setup};

struct Lease {
    client: u8,
    token: String,
    term: Nanos,
    renewals: i64,
    ends: Nanos,
    /// When it is taken away, a little after its end.
    swept: Nanos,
}

pub struct Leases {
    setup: Setup,
    lease: Option<Lease>,
    /// The lease before this one, and whether it ran out.
    previous: Option<(Lease, bool)>,
    reply: Option<(Nanos, String)>,
}

impl Leases {
    fn acquire(&mut self, client: u8, seconds: i64, answered: Nanos) -> String {
        if let Some(lease) = &self.lease {
            let holder = if self.setup.has("last-holder-misnamed") {
                lease.client % 2
            } else {
                lease.client
            };
            return format!("busy[{client}] {holder}");
        }
        let token = match &self.previous {
            Some((old, true)) if self.setup.has("token-reused-after-expiry") => old.token.clone(),
            _ => format!("\"{:08x}\"", RandomState::new().hash_one(()) as u32),
        };
        let renewals = match &self.previous {
            Some((old, _)) if old.client == client && self.setup.has("renewals-carry-over") => {
                old.renewals
            }
            _ => 3,
        };
        let term = seconds.min(60 - self.setup.slip("longest-term-cut")) * 1000 * MS;
        let ends = answered + term;
        let swept = ends + self.setup.delay("expiry", 100 * MS, 500 * MS);
        let line = format!("granted[{client}] {token}");
        self.lease = Some(Lease { client, token, term, renewals, ends, swept });
        line
    }

    fn renew(&mut self, client: u8, token: &str, now: Nanos) -> Option<String> {
        let (setup, lease) = (&mut self.setup, self.lease.as_mut()?);
        let is_stale = self.previous.as_ref().is_some_and(|(old, _)| old.token == token);
        let is_valid = lease.token == token || is_stale && setup.has("old-token-renews");
        let is_in_time = now < lease.ends + setup.slip("renews-at-the-end");
        let has_renewals = lease.renewals > 0 || setup.has("endless-renewals");
        if lease.client != client || !is_valid || !is_in_time || !has_renewals {
            return None;
        }
        lease.renewals = (lease.renewals - 1).max(0);
        lease.ends =
            lease.term + if setup.has("renewal-adds-to-the-end") { lease.ends } else { now };
        lease.swept = lease.ends + setup.delay("renewed-expiry", 100 * MS, 500 * MS);
        Some(format!("renewed[{client}] {}", lease.renewals))
    }

    fn release(&mut self, client: u8, token: &str) -> Option<String> {
        let is_holder = |lease: &Lease| lease.client == client || self.setup.has("anyone-releases");
        let lease = self.lease.take_if(|lease| is_holder(lease) && lease.token == token)?;
        self.previous = Some((lease, false));
        Some(format!("released[{client}]"))
    }
}

impl Program for Leases {
    const FAULTS: &[&str] = &[
        "answer-1ms-late",
        "expiry-1ms-late",
        "expiry-1ms-early",
        "renewed-expiry-1ms-late",
        "renews-at-the-end",
        "longest-term-cut",
        "last-holder-misnamed",
        "spent-lease-expires-silently",
        "anyone-releases",
        "endless-renewals",
        "renewal-adds-to-the-end",
        "old-token-renews",
        "token-reused-after-expiry",
        "renewals-carry-over",
    ];

    fn new(setup: Setup) -> Self {
        Self { setup, lease: None, previous: None, reply: None }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        let [action, value] = words else { return };
        let Some((name, index)) = action.trim_end_matches(']').split_once('[') else { return };
        let Ok(client) = index.parse() else { return };
        let answered = now + self.setup.delay("answer", 0, 20 * MS);
        let line = match name {
            "acquire" => value.parse().ok().map(|seconds| self.acquire(client, seconds, answered)),
            "renew" => self.renew(client, value, now),
            "release" => self.release(client, value),
            _ => None,
        };
        self.reply = Some((answered, line.unwrap_or_else(|| format!("denied[{client}]"))));
    }

    fn next_timer(&self) -> Option<Nanos> {
        let sweep = self.lease.iter().map(|lease| lease.swept);
        sweep.chain(self.reply.iter().map(|(due, _)| *due)).min()
    }

    fn ring(&mut self, now: Nanos) -> Option<String> {
        if let Some((_, line)) = self.reply.take_if(|(due, _)| *due == now) {
            return Some(line);
        }
        let lease = self.lease.take()?;
        let is_silent = lease.renewals == 0 && self.setup.has("spent-lease-expires-silently");
        let line = format!("expired[{}]", lease.client);
        self.previous = Some((lease, true));
        (!is_silent).then_some(line)
    }
}
