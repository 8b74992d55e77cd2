//! The case studies of Lúcio's thesis: how many tests each intention has, and those that it prints.

use std::collections::HashMap;

use tioco_coopn::intentions::Options;
use tioco_coopn::net::{Net, State};
use tioco_solve::Solver;

use crate::support::{Request, ask, example, read, tests};

const COIN: &str = "{insertCoin with null} ";

#[test]
fn the_vending_machine() {
    let text = example("vending");
    let three =
        Request { options: Options { negative: true, ..Options::default() }, ..ask("ThreeEvents") }
            .tests(&text.replace("<= 3 => path in Three", "<= 2 => path in Three"))
            .unwrap();
    // Each of six calls goes with one of eight observations.
    assert_eq!(three.len(), 1 + 48 + 48 * 48);
    assert!(three.contains(&"!{buyDrink(beer) with null} T".into()));
    assert!(three.contains(&format!("!{{buyDrink(beer) with distributeDrink(water)}} {COIN}T")));
    let three = tests(&text, "ThreeEvents");
    assert_eq!(three.len(), 259);
    assert!(
        three.contains(&format!("{COIN}{COIN}{{buyDrink(water) with distributeDrink(water)}} T"))
    );

    assert_eq!(ask("SellDrink").count(&text), 6);
    assert_eq!(Request { by_object: true, ..ask("SellDrink") }.count(&text), 20);
    let printed = [
        "{buyDrink(water) with notEnoughMoney} T".into(),
        format!("{COIN}{{buyDrink(water) with distributeDrink(water)}} T"),
        format!("{COIN}{{buyDrink(beer) with notEnoughMoney}} T"),
        format!("{COIN}{COIN}{{buyDrink(water) with distributeDrink(water)}} T"),
        format!("{COIN}{COIN}{{buyDrink(apple_juice) with notEnoughMoney}} T"),
    ];
    assert_eq!(tests(&text.replace("<= 3", "< 3"), "SellDrink"), printed);
}

#[test]
fn two_simultaneous_readers_of_one_token_block_every_sale() {
    let text = example("vending")
        .replace("buyDrink d With box . pay d", "buyDrink d With box . pay d // s . release d");
    assert_eq!(ask("ThreeEvents").count(&text), 4);
}

#[test]
fn the_banking_server() {
    let text = example("banking");
    for (intention, count) in
        [("insertPasswords", 3), ("parallelLogin", 464), ("unWithdraw", 3), ("anyAmount", 2)]
    {
        assert_eq!(ask(intention).count(&text), count, "{intention}");
    }
    let start = "{login(d) with askChallenge(newChal(a, 1))} {insertPassword(d, newPassword(0, 0, 0, 0)) with badPassword} \
                 {insertPassword(d, newPassword(1, 2, 3, 4)) with null} {deposit(d, 100) with null}";
    let ends = ["{withdraw(d, 1) with giveMoney(1)} T", "{withdraw(d, 101) with notEnoughMoney} T"];
    assert_eq!(tests(&text, "withdrawMoney"), ends.map(|end| format!("{start} {end}")));
    for (accepted, refused, count) in
        [(1, 2, 4), (1, 3, 5), (2, 2, 3), (2, 3, 4), (3, 2, 2), (3, 3, 3), (1, 4, 6)]
    {
        let pins = [accepted, refused].map(|own| format!("wam={own}"));
        let request = Request { pins: &[&pins[0], &pins[1]], ..ask("subUnWithdraw") };
        assert_eq!(request.count(&text), count, "{pins:?}");
    }
}

#[test]
fn the_taxation_workflow() {
    let text = example("taxation");
    let counts = [
        ("loginLogout", 3),
        ("onlyOneUserLogged", 1),
        ("coverValidation", 4),
        ("multipleCorrections", 3),
        ("prefix", 1),
        ("postfix", 0),
    ];
    for (intention, count) in counts {
        assert_eq!(ask(intention).count(&text), count, "{intention}");
    }
    assert_eq!(
        tests(&text, "onlyOneUserLogged"),
        ["{loginTaxer(l) with null} {loginTaxer(a) with alreadyLogged} T"]
    );
    let robust = tests(&text, "robustNotify");
    let (start, _) = robust[0].split_once("not(").unwrap();
    assert!(
        start.ends_with("{check with reachedControlled} {validate with reachedToNotify} "),
        "{start}"
    );
    let stages = ["AtWork", "Controlled", "ToStamp", "ToCorrect", "ToNotify", "Cancelled", "End"]
        .map(|own| format!("reached{own}"));
    let wrong = ["alreadyLogged".into()].into_iter().chain(stages);
    assert_eq!(
        robust,
        wrong.map(|own: String| format!("{start}not({{notify with {own}}} T)")).collect::<Vec<_>>()
    );
}

const PREFIXES: [[&str; 2]; 3] = [
    ["t=b", "d=newDossier d stampNeeded false"],
    ["t=b", "d=newDossier d stampNeeded true"],
    ["t=l", "d=newDossier d stampNeeded true"],
];

fn flows(bound: u32, simultaneous: usize) -> [usize; 3] {
    let (text, intention) = (example("taxation"), format!("finishFlow({bound})"));
    let options = Options { simultaneous, ..Options::default() };
    PREFIXES.each_ref().map(|pins| Request { pins, options, ..ask(&intention) }.count(&text))
}

#[test]
fn short_flows() {
    assert_eq!(flows(5, 1), [77, 4, 73]);
    let all =
        Request { pins: &PREFIXES[0], ..ask("finishFlow(6)") }.tests(&example("taxation")).unwrap();
    let quiet = |calls: &str| {
        calls.split(',').map(|own| format!("{{{own} with null}} ")).collect::<String>() + "T"
    };
    for middle in ["check,validate", "check,correct,check,validate"] {
        assert!(all.contains(&quiet(&format!(
            "loginTaxer(b),createDossier(newDossier d stampNeeded false),{middle},notify,cancel"
        ))));
    }
}

/// The number of flows, counted state by state rather than listed.
fn counted_flows(bound: usize, simultaneous: usize) -> [usize; 3] {
    let system = read(&example("taxation")).unwrap().system("Quiet").unwrap();
    let mut net = Net::new(system, Solver::new());
    let system = net.system.clone();
    let after = |net: &mut Net, state: &State, line: &str| {
        let moves = net.moves(state, &system.methods().read(line).unwrap()).unwrap();
        moves.first().map(|own| own.state.clone())
    };
    let others = "logoutTaxer check validate oppose stamp notify correct suppress cancel";
    let logins = ["a", "b", "l", "m"].map(|own| format!("loginTaxer {own}"));
    let calls: Vec<_> = others.split(' ').map(String::from).chain(logins).collect();
    let mut stimuli: Vec<_> = calls.iter().map(|own| (own.clone(), 1)).collect();
    for (at, first) in calls.iter().enumerate().filter(|_| simultaneous == 2) {
        stimuli.extend(calls[at..].iter().map(|second| (format!("{first} // {second}"), 2)));
    }
    [("b", false), ("b", true), ("l", true)].map(|(taxer, needs_stamp)| {
        let run = |net: &mut Net, state: State, lines: [&str; 2]| {
            lines.into_iter().try_fold(state, |state, line| after(net, &state, line))
        };
        let dossier = format!(r#"createDossier ["newDossier","d",{needs_stamp}]"#);
        let initial = net.initial();
        let start = run(&mut net, initial, [&format!("loginTaxer {taxer}"), &dossier]).unwrap();
        let (mut paths, mut flows) = (vec![HashMap::new(); bound + 2], 0);
        paths[0].insert(start, 1);
        for events in 0..bound {
            for (state, count) in std::mem::take(&mut paths[events]) {
                for (line, width) in &stimuli {
                    if let Some(next) = after(&mut net, &state, line) {
                        *paths[events + width].entry(next).or_default() += count;
                    }
                }
                flows += run(&mut net, state, ["notify", "cancel"]).map_or(0, |_| count);
            }
        }
        flows
    })
}

/// The benchmark lists those below ten events.
#[test]
fn long_flows() {
    assert_eq!(counted_flows(10, 1), [528_169, 160_682, 393_029]);
    assert_eq!(counted_flows(10, 2), [1_478_938, 387_908, 1_160_330]);
    for simultaneous in [1, 2] {
        assert_eq!(flows(7, simultaneous), counted_flows(7, simultaneous));
    }
}

#[test]
fn an_intention_without_end_is_refused_with_the_bound_that_it_lacks() {
    let refused = |text: &str, intention: &str, cause: &str| {
        let error = ask(intention).tests(text).unwrap_err().to_string();
        assert!(error.contains("infinitely many tests") && error.contains(cause), "{error}");
    };
    for (name, intention) in [
        ("vending", "RepeatInsertCoin"),
        ("banking", "nWrongPins"),
        ("taxation", "repeatLoginLogout"),
        ("taxation", "repeatCorrection"),
    ] {
        refused(&example(name), intention, "nbEvents(");
    }
    refused(
        &example("vending").replace(
            "nbEvents(path) <= 3 => path in Three",
            "subUniformity(path) => path in Three",
        ),
        "ThreeEvents",
        "nbEvents(path)",
    );
    refused(&example("banking").replace("money : 1, 2;", ""), "parallelLogin", "Domains money");
    refused(
        &example("banking").replace("subUniformity(am) |", ""),
        "withdrawMoney",
        "`am` has no bound",
    );
}
