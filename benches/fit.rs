//! The local fit check on a credit pipeline of growing length, beside the product while that lasts.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tioco_engine::reach::{DEFAULT_MAX_MEMORY, Limits, Receptions, check_fit, check_model};
use tioco_lang::{NoImports, compile};
use tioco_model::{Network, Source, Verdict};

const PIPELINE: &str = include_str!("../examples/pipeline/pipeline.tio");
const PATIENCE: Duration = Duration::from_secs(10);

fn pipeline(text: &str, stages: usize) -> Network {
    let text = text.replace("STAGES = 500", &format!("STAGES = {stages}"));
    let module = compile(&Source::new("pipeline.tio", text), &mut NoImports).0;
    module.select(None).expect("the example compiles")
}

fn product(network: &Network) -> Option<String> {
    let start = Instant::now();
    let mut limits = Limits::new(DEFAULT_MAX_MEMORY, |_| match start.elapsed() > PATIENCE {
        true => ControlFlow::Break("too long".into()),
        false => ControlFlow::Continue(()),
    });
    let health = check_model(network, Receptions::MustBeSpecified, &tioco::solver(), &mut limits);
    (health.verdict() == Verdict::Pass)
        .then(|| format!("{:.1?}, {} states", start.elapsed(), health.progress.states))
}

fn main() {
    let broken = PIPELINE
        .replace("when credits > 0 &&", "when (credits > 0 || i == STAGES / 2) &&")
        .replace("credits - 1", "0")
        .replace("credits + 1", "1");
    println!("| stages | read and check | states | one stage ignores its credit | product |");
    println!("|---|---|---|---|---|");
    let mut is_product_feasible = true;
    for stages in [2, 4, 6, 8, 10, 60, 125, 250, 500, 1000, 2000] {
        let check = |text: &str| {
            let start = Instant::now();
            let fit = check_fit(&pipeline(text, stages), &tioco::solver(), &mut Limits::default());
            (format!("{} in {:.1?}", fit.verdict(), start.elapsed()), fit.health.progress.states)
        };
        let (sound, states) = check(PIPELINE);
        let faulty = if stages <= 500 { check(&broken).0 } else { String::new() };
        let whole = is_product_feasible.then(|| product(&pipeline(PIPELINE, stages))).flatten();
        is_product_feasible = whole.is_some();
        let whole = whole.unwrap_or(format!("over {PATIENCE:?}"));
        println!("| {stages} | {sound} | {states} | {faulty} | {whole} |");
    }
}
