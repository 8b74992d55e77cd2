//! One feature of the two languages at a time.

use tioco_coopn::intentions::Options;
use tioco_coopn::net::Net;
use tioco_solve::Solver;

use crate::support::{Request, ask, example, read, tests};

/// Takes the stimuli in turn, and gives every answer that each may get.
#[track_caller]
fn answers(text: &str, stimuli: &[&str]) -> Vec<String> {
    let specification = read(text).unwrap_or_else(|error| panic!("{error}"));
    let mut net =
        Net::new(specification.system(specification.contexts(true)[0]).unwrap(), Solver::new());
    let (system, mut state) = (net.system.clone(), net.initial());
    let answer = |line: &&str| {
        let moves = net.moves(&state, &system.methods().read_stimulus(line).unwrap()).unwrap();
        state = moves.first().map_or(state.clone(), |own| own.state.clone());
        moves
            .iter()
            .map(|own| system.gates().write(&own.observation))
            .collect::<Vec<_>>()
            .join(" | ")
    };
    stimuli.iter().map(answer).collect()
}

const LISTS: &str = "
ADT Lists; Interface Use Naturals; Sorts list, filled; Subsort filled < list;
  Generators [] : list; _ ' _ : natural list -> filled;
  Operations # _ : list -> natural; sum _ : list -> natural; head _ : filled -> natural;
    fee _ : natural -> natural; if _ then _ else _ fi : boolean natural natural -> natural;
Body Axioms
  # [] = 0; # (n ' l) = succ # l;
  sum [] = 0; sum (n ' l) = n + sum l;
  head (n ' l) = n;
  (n < 1000) = true => fee n = 0;
  ! ((n < 1000) = true) => fee n = n / 100;
  if true then n else m fi = n; if false then n else m fi = m;
Where n, m : natural; l : list; End Lists;
Context Sums; Use Lists; Gates is _ : natural; empty; Methods add _, top _ : list; pay _ : natural;
Axioms
  add l With is (sum l + 2 * # l - 1);
  top f With is head f; top [] With empty;
  fee n > 70 => pay n With is if n > 9000 then 1 else 2 fi;
  fee n <= 70 => pay n With empty;
Where l : list; f : filled; n : natural; End Sums;
";

fn about(model: &str, focus: &str, axioms: &str, variables: &str) -> String {
    format!("{model} TestIntentionSet S Focus {focus}; Intentions it; Body Intentions part; Axioms {axioms} Variables {variables} f, g : primitiveHML; obs : primitiveObservation; stm : primitiveStimulation; End S;")
        .replace("Intentions part;", if axioms.contains("in part") { "Intentions part;" } else { "" })
}

#[test]
fn mixfix_operations_subsorts_and_conditional_equations() {
    let stimuli = [
        r#"add ["'",3,["'",4,["["]]]"#,
        r#"add ["["]"#,
        r#"top ["'",3,"["]"#,
        r#"top "[""#,
        "pay 7099",
        "pay 7100",
        "pay 9001",
    ];
    assert_eq!(
        answers(LISTS, &stimuli),
        ["is 10", "is 0", "is 3", "empty", "empty", "is 2", "is 1"]
    );
}

#[test]
fn narrowing_solves_through_equations() {
    let found = tests(
        &about(LISTS, "Sums", "subUniformity(n) => <pay n with obs> in it;", "n : natural;"),
        "it",
    );
    assert!(
        found.len() == 2
            && found[0].ends_with("with is(2)} T")
            && found[1] == "{pay(1) with empty} T",
        "{found:?}"
    );
    let found = tests(
        &about(LISTS, "Sums", "# l = 2, sum l = 2 => <add l with obs> in it;", "l : list;"),
        "it",
    );
    assert_eq!(
        found,
        ["0 ' (2 ' ([ ]))", "1 ' (1 ' ([ ]))", "2 ' (0 ' ([ ]))"]
            .map(|list| format!("{{add({list}) with is(5)}} T"))
    );
    let found = tests(
        &about(
            LISTS,
            "Sums",
            "uniformity(l) | # l = 1 => <add l with is 1000000> in it;",
            "l : list;",
        ),
        "it",
    );
    assert_eq!(found, ["{add(999999 ' ([ ])) with is(1000000)} T"]);
    let endless = ask("it")
        .tests(&about(LISTS, "Sums", "<top l with obs> in it;", "l : list;"))
        .unwrap_err()
        .to_string();
    assert!(endless.contains("`l` has no bound"), "{endless}");
}

#[test]
fn narrowing_takes_the_first_equation_that_applies() {
    let cases = [
        ("(n < 5000) = true => h n = 0; h n = 1;", "h n", "5000"),
        ("h 1 = 0; h 0 = 0; h n = 1;", "h n", "2"),
        ("h succ succ n = 0; h 1 = 0; h n = 1;", "h n", "0"),
        ("k(n, n) = 0; k(n, m) = 1;", "k(n, 1)", "2"),
        ("k(n, m) = j (n ' []); j (1 ' l) = 0; j l = 1;", "k(n, n)", "2"),
        ("k(n, m) = j (n ' []); n < 7 => j (n ' l) = 0; j l = 1;", "k(n, n)", "7"),
    ];
    let (lists, _) = LISTS.split_once("Context").unwrap();
    let model = |equations: &str, method: &str, test: &str| {
        format!(
        "{lists} ADT H; Use Lists; Operations h _ : natural -> natural; k _ _ : natural natural -> natural; j _ : list -> natural;
         Axioms {equations} Where n, m : natural; l : list; r : filled; End H;
         Context C; Use H; Gate other; Method {method}; Axiom {test} With other; Where n : natural; l : list; End C;"
    )
    };
    for (equations, call, least) in cases {
        let text = model(equations, "ask _ : natural", &format!("{call} = 1 => ask n"));
        let found = tests(
            &about(&text, "C", "uniformity(n) => <ask n with other> in it;", "n : natural;"),
            "it",
        );
        assert_eq!(found, [format!("{{ask({least}) with other}} T")], "{equations}");
    }
    for equations in ["j (n ' l) = 0; j l = 1;", "j r = 0; j l = 1;"] {
        let text = model(equations, "ask _ : list", "j l = 1 => ask l");
        let found = tests(&about(&text, "C", "<ask l with other> in it;", "l : list;"), "it");
        assert_eq!(found, ["{ask([ ]) with other} T"], "{equations}");
    }
    // A step that needs such a value is not refused.
    let hidden = model(cases[0].0, "ask", "h n = 1 & n < 5001 => ask With give n; give n")
        .replace("Method ask", "Methods ask; give _ : natural");
    assert_eq!(answers(&hidden, &["ask"]), ["other"]);
}

#[test]
fn a_wide_value_under_not_goes_through_the_solver() {
    let bank = |ending: &str| {
        let axiom = format!("{ending} in it;")
            .replace("START", "<login d with obs> <insertPassword(d, newPassword 1 2 3 4)>");
        let found =
            tests(&about(&example("banking"), "BankingServer", &axiom, "m, n : Money;"), "it");
        found.iter().map(|own| own.split_once("not(").unwrap().1.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(
        bank(
            "subUniformity(n) => START <deposit(d, 3000000000)> not(<withdraw(d, n) with giveMoney n>)"
        ),
        ["{withdraw(d, 3000000001) with giveMoney(3000000001)} T)"]
    );
    assert_eq!(bank("START <deposit(d, 2)> not(<withdraw(d, n) with notEnoughMoney>)").len(), 3);
    assert_eq!(bank("uniformity(m) => START <deposit(d, m)> not(<withdraw(d, 4000000000) with notEnoughMoney>)").len(), 1);
}

#[test]
fn a_free_path_that_has_to_branch_is_not_passed_over_in_silence() {
    let text = vending("depth(f) = 1 and not positive(f) => f in it;");
    let (_, tally) = ask("it").stream(&text, &mut |_, _| {}).unwrap();
    assert!(tally.doubts[0].contains("ranges over traces"), "{tally:?}");
}

const CELLS: &str = "
class Cell; interface use Naturals; type cell; gate holds _ : natural; methods put _ : natural; get;
body place value _ : natural; initial value 0;
  axioms put n :: value m -> value n; get with holds n :: value n -> value n;
  where n, m : natural; end Cell;
(: A cell that can also be doubled. :)
Class Doubler; Inherit Cell; Rename cell -> doubler; Use Cell; Subtype doubler < cell;
  Method twice; Axiom twice :: value n -> value 2 * n; End Doubler;
Context Heap; Use Doubler; Gates made _ : cell; holds _ : natural;
  Methods new _, newDoubler _, hasty _ : natural; read _, drop _, last _ : cell; any;
Axioms
  new n With c.create .. c.put n .. made c;
  newDoubler n With d.create .. d.put n .. d.twice .. made d;
  hasty n With c.create // c.put n;
  read c With c.get; drop c With c.destroy; last c With c.get .. c.destroy;
  any With c.get;
  c.holds n With holds n;
Where c : cell; d : doubler; n : natural; End Heap;
";

#[test]
fn objects_come_and_go_and_subtypes_stand_in() {
    let script = [
        ("any", ""),
        ("new 5", "made cell#1"),
        ("newDoubler 4", "made doubler#1"),
        ("any", "holds 5 | holds 8"),
        ("hasty 1", ""),
        ("new 1 // new 2", ""),
        ("new 1 // drop cell#1", ""),
        ("read cell#1 // drop cell#1", ""),
        ("read cell#1 // read cell#1", ""),
        ("last cell#1 // read doubler#1", "holds 5 // holds 8"),
        ("read cell#1", ""),
        ("new 6", "made cell#2"),
    ];
    assert_eq!(answers(CELLS, &script.map(|own| own.0)), script.map(|own| own.1));
}

#[test]
fn nested_contexts_keep_their_objects_apart() {
    let text = format!(
        "{CELLS} Context Two; Use Cell; Gates left _, right _ : natural; Methods fill; show; Contexts a, b : Heap;
         Axioms fill With a.new 1 .. b.new 2; show With a.any // b.any;
         a.made c With null; b.made c With null; a.holds n With left n; b.holds n With right n;
         Where c : cell; n : natural; End Two;"
    );
    assert_eq!(answers(&text, &["show", "fill", "show"]), ["", "@null", "left 1 // right 2"]);
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let text = example("vending");
    let saved = format!(
        "\u{feff}{}",
        text.replace('\n', "\r\n")
            .replace("=>", "⇒")
            .replace("Axioms", "AXIOM")
            .replace("With", "with")
    );
    assert_eq!(tests(&saved, "SellDrink"), tests(&text, "SellDrink"));
}

fn vending(axioms: &str) -> String {
    about(&example("vending"), "DVM", axioms, "d, e : drink; n : integer;")
}

#[test]
fn concatenation_continues_every_branch() {
    let found = tests(
        &vending("HML(({insertCoin} T and not({buyDrink(milk)} T))) . <insertCoin> in it;"),
        "it",
    );
    assert_eq!(
        found,
        [
            "({insertCoin with null} {insertCoin with null} T and not({buyDrink(milk) with null} {insertCoin with null} T))"
        ]
    );
}

/// Paths that meet in a state are continued once, which a condition on the path itself prevents.
#[test]
fn paths_with_a_common_ending_keep_their_own_events() {
    for pattern in [
        "depth(g) = 0 => f . g",
        "depth(g) = 1 => g . f . <insertCoin>",
        "depth(g) = 1 => f . g . <buyDrink(water) with distributeDrink(water)>",
        "depth(g) = 1, nbOccur(buyDrink, g) = 0 => f . g",
        "depth(g) = 0 => g . (<insertCoin> and f . not(<buyDrink(beer) with notEnoughMoney>))",
    ] {
        let found = |more: &str| {
            let mut all = tests(&vending(&format!("{more} depth(f) <= 2, {pattern} in it;")), "it");
            all.sort();
            all
        };
        let shared = found("");
        assert!(!shared.is_empty() && shared == found("f <> HML(<buyDrink(milk)>),"), "{pattern}");
    }
}

#[test]
fn recursion_through_concatenation_ends() {
    let parts = "<insertCoin> in part; <buyDrink(apple_juice) with notEnoughMoney> in part; f in part, g in part => f . g in part;";
    assert_eq!(
        ask("it").count(&vending(&format!("{parts} f in part, depth(f) <= 3 => f in it;"))),
        2 + 4 + 8
    );
    assert_eq!(
        ask("it").count(&vending(&format!(
            "{parts} T in part; f in part, nbEvents(f) <= 2 => f in it;"
        ))),
        1 + 2 + 4
    );
}

#[test]
fn predicates_and_equalities() {
    let counts = [
        ("nbEvents(f) = 2, nbOccurrences(f, buyDrink) == 0 => f", 1),
        ("nbEvents(f) = n, n > 0, 2 * n < 4, trace(f) => f . f", 6),
        ("f = HML({insertCoin} T) => f . f", 1),
        ("depth(f) = 1, depth(g) = 1, f <> g => f . g", 30),
        ("{stm} = {buyDrink(d)}, d <> water => <stm with obs>", 4),
        ("nbSynchro(obs) = 0 => <stm with obs>", 1),
        ("<insertCoin> <buyDrink(d) with notEnoughMoney (+) distributeDrink(soda)>", 4),
        ("subUniformity(stm) => <insertCoin> <stm with obs>", 3),
        ("subUniformity(f) | depth(f) = 2 => f", 5),
        ("uniformity(f) | depth(f) = 3 => f", 1),
        ("uniformity(d) | <insertCoin> not({buyDrink(d) with distributeDrink(d)} T)", 1),
    ];
    for (axiom, count) in counts {
        let axiom = axiom.replace("| <", "| => <");
        assert_eq!(ask("it").count(&vending(&format!("{axiom} in it;"))), count, "{axiom}");
    }
}

#[test]
fn simultaneous_calls_and_their_observations() {
    let bank = |axiom: &str| about(&example("banking"), "BankingServer", axiom, "u : user;");
    assert_eq!(ask("it").count(&bank("nbSynchro(stm) = 2 => <stm with obs> in it;")), 3);
    let found = tests(
        &bank(
            "onlySimultaneity(obs) => <login(d) // login(u) with askChallenge(newChal a 1) // obs> in it;",
        ),
        "it",
    );
    assert!(
        found.len() == 2
            && found[0]
                .starts_with("{login(d) // login(e) with askChallenge(newChal(a, 1)) // ask"),
        "{found:?}"
    );
}

#[test]
fn refused_events_are_one_class_of_the_false_tests() {
    let text = about(
        &example("banking"),
        "BankingServer",
        "subUniformity(u) => <login(u) with askChallenge(newChal a 1)> <logout(d)> in it;",
        "u : user;",
    );
    let found = Request { options: Options { negative: true, ..Options::default() }, ..ask("it") }
        .tests(&text)
        .unwrap();
    assert_eq!(
        found,
        ["d", "a"].map(|user| format!(
            "!{{login({user}) with askChallenge(newChal(a, 1))}} {{logout(d) with null}} T"
        ))
    );
}

#[test]
fn a_single_intention_can_be_imported_and_a_seed_repeats() {
    let text = format!(
        "{} TestIntentionSet S Focus DVM; Intentions it; Body Axioms f in SellDrink, depth(f) = 4 => f in it;
         Variables f : primitiveHML; External SellDrink in Vending; End S;",
        example("vending")
    );
    let seeded = |seed| {
        Request { options: Options { seed: Some(seed), ..Options::default() }, ..ask("it") }
            .tests(&text)
            .unwrap()
    };
    assert_eq!((seeded(1).len(), seeded(1)), (1, seeded(1)));
}
