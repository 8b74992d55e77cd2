//! The delay that each transport adds. A round trip holds both directions and all of the peer's
//! work, so it bounds that delay from above.

#[path = "../tests/online/peers.rs"]
mod peers;

use std::time::Instant;

use tioco_lang::{NoImports, compile};
use tioco_model::time::SECOND;
use tioco_model::{Message, Source, Symbols};
use tioco_run::program::{Settings, open};

const ROUNDS: usize = 2000;
const ECHO: &str = "component Echo {
  input ping(n: int[0, 9])
  output pong(n: int[0, 9])
  initial state Idle {}
}";

fn main() {
    let network = compile(&Source::new("echo", ECHO), &mut NoImports).0.select(None).unwrap();
    let ping = Message { action: network.visible_action("ping").unwrap(), values: [7][..].into() };
    let (folder, mut symbols) = (tempfile::tempdir().unwrap(), Symbols::default());
    println!("| transport | round trip, median | 99% |\n|---|---|---|");
    for transport in peers::TRANSPORTS {
        let peer = peers::start(transport, 0, folder.path());
        let settings: Settings = toml::from_str(&peer.settings).unwrap();
        let mut link = open(&settings, &network, Default::default()).unwrap();
        link.start().unwrap();
        if peer.speaks_first {
            link.wait(link.now() + 10 * SECOND, &mut symbols).unwrap();
        }
        let round = |_| {
            let began = Instant::now();
            link.send(&ping, &symbols).unwrap();
            let answer = link.wait(link.now() + 10 * SECOND, &mut symbols).unwrap();
            assert_eq!(answer.message().map(|pong| &pong.values), Some(&ping.values));
            began.elapsed()
        };
        let mut times: Vec<_> = (0..ROUNDS).map(round).collect();
        times.sort_unstable();
        println!("| {transport} | {:.0?} | {:.0?} |", times[ROUNDS / 2], times[ROUNDS * 99 / 100]);
    }
}
