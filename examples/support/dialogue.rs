//! The line protocol of a CO-OPN context: one answer to each stimulus.

use std::process::ExitCode;

/// `None` refuses a call; otherwise it gives the gate that is called, or an empty text for none.
pub type Answer = Option<String>;

pub trait Service: Clone {
    /// The faults that can be planted.
    const FAULTS: &[&str];

    fn new(fault: Option<&'static str>) -> Self;

    fn call(&mut self, words: &[&str]) -> Answer;

    /// Whether one after the other is as good as both at once. They must not need the same thing.
    fn are_independent(_: &[&str], _: &[&str]) -> bool {
        false
    }
}

pub fn serve<S: Service>() -> ExitCode {
    let options: Vec<_> = std::env::args().skip(1).collect();
    let fault = S::FAULTS.iter().copied().find(|own| options == ["--fault", own]);
    if fault.is_none() && !options.is_empty() {
        eprintln!("options: --fault {}", S::FAULTS.join("|"));
        return ExitCode::from(2);
    }
    let mut service = S::new(fault);
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let calls: Vec<Vec<_>> =
            line.split(" // ").map(|call| call.split_whitespace().collect()).collect();
        let fit = (0..calls.len())
            .all(|at| calls[..at].iter().all(|other| S::are_independent(other, &calls[at])));
        // A stimulus happens as a whole or not at all.
        let mut trial = service.clone();
        match calls.iter().map(|call| trial.call(call)).collect::<Option<Vec<_>>>().filter(|_| fit)
        {
            None => println!("@refused"),
            Some(mut gates) => {
                service = trial;
                gates.retain(|gate| !gate.is_empty());
                println!("{}", if gates.is_empty() { "@null".into() } else { gates.join(" // ") });
            }
        }
    }
    ExitCode::SUCCESS
}
