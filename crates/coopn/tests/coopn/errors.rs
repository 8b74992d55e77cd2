//! Each fault is named, with its line.

use tioco_coopn::Stop;
use tioco_coopn::net::Net;
use tioco_solve::Solver;

use crate::support::{ask, example, read};

/// A line of the text is marked with `;; here`.
#[track_caller]
fn refused(text: &str, cause: &str) {
    let explored = read(text).map_err(Stop::from).and_then(|own| {
        let mut net = Net::new(own.system(own.contexts(true)[0])?, Solver::new());
        net.explore(50, &|| None).stop.map_or(Ok(()), |stop| Err(stop.0))
    });
    let Err(Stop::Error(error)) = explored else { panic!("no error for {cause}: {explored:?}") };
    let line = 1 + text.lines().position(|own| own.contains(";; here")).unwrap();
    assert!(
        error.to_string().contains(cause) && error.labels.iter().any(|own| own.span.line() == line),
        "{error}, for {cause} at line {line}"
    );
}

#[test]
fn faults_of_classes_contexts_and_intentions() {
    let changes = [
        ("-> credit c + 1;", "-> credit d;", "ill-sorted"),
        ("-> credit c + 1;", "-> credit c + p;", "`p` is unbound"),
        ("-> credit c + 1;", "-> credet c + 1;", "did you mean `credit`?"),
        ("-> credit c + 1;", "-> credit c + q;", "`q` is not declared"),
        ("-> credit c + 1;", "-> credit (c + 1;", "not closed"),
        ("-> credit c + 1;", "-> credit 1 / c;", "division by zero"),
        (
            "(c < p) = true => pay d With priceOf d p // notEnoughMoney :: credit c -> credit c;",
            "c = d => pay d :: -> ;",
            "sorts `natural` and `drink`",
        ),
        (
            "buyDrink d With box . pay d;",
            "buyDrink d With box . release d;",
            "not a method of `till`",
        ),
        ("buyDrink d With box . pay d;", "buyDrink d With bx . pay d;", "did you mean `box`?"),
        ("Use Till; Shelf;", "Use Till; Shelves;", "no module `Shelves`"),
        ("Use Till; Shelf;", "Use Till; Shelf; DVM;", "depends on itself"),
        ("End Till;", "End Tell;", "expected `End Till;`"),
        ("Place credit _ : natural;", "Place credit _ _ : natural;", "one `_` for each"),
        ("Initial stock 2;", "Generators x : shelf;", "no section `Generators`"),
        (
            "T in RepeatInsertCoin;",
            "onlyMutator(path) => path in RepeatInsertCoin;",
            "not supported",
        ),
        ("T in RepeatInsertCoin;", "<insertCoin after 1s> in RepeatInsertCoin;", "has no time"),
        ("T in RepeatInsertCoin;", "<insertCoin .. insertCoin> in RepeatInsertCoin;", "`//` only"),
        ("T in RepeatInsertCoin;", "<notEnoughMoney> in RepeatInsertCoin;", "not a method"),
        (
            "T in RepeatInsertCoin;",
            "uniformity(d) => T in RepeatInsertCoin;",
            "occurs nowhere else",
        ),
    ];
    for (old, new, cause) in changes {
        refused(&example("vending").replacen(old, &format!("{new} ;; here"), 1), cause);
    }
    let unrouted = example("vending").replace(
        "s . notEnoughDrinks With notEnoughDrinks;",
        "waterShelf . notEnoughDrinks With notEnoughDrinks;",
    );
    refused(
        &unrouted.replace("stock 0;", "stock 0; ;; here"),
        "`notEnoughDrinks` of `sodaShelf` is not routed",
    );
}

fn with_equations(equations: &str) -> String {
    format!(
        "ADT A; Use Naturals; Operations _ ++ _ : natural natural -> natural; f _ : natural -> natural;\nAxioms x ++ y = x;\n{equations}\nWhere x, y : natural; End A;
         Context C; Use A; Gate out _ : natural; Method ask _ : natural; Axiom ask x With out f x; Where x : natural; End C;"
    )
}

#[test]
fn faults_of_equations() {
    let faults = [
        ("f x = x ++ 1 ++ 2;", "ambiguous"),
        ("f x = true;", "sorts `natural` and `boolean`"),
        ("f x = y;", "`y` is unbound"),
        ("f (x * x) = x;", "generators and variables"),
        ("f x = f (x + 1);", "does not end"),
        ("f x = succ f x;", "does not end"),
    ];
    for (equation, cause) in faults {
        refused(&with_equations(&format!("{equation} ;; here")), cause);
    }
    refused(
        &with_equations("f 0 = 0;").replacen('\n', " ;; here\n", 1),
        "no equation applies to `f(1)`",
    );
    let open = "Context C; Use Naturals; Gate out _ : natural; Method ask;\nAxiom ask With out x; ;; here\nWhere x : natural; End C;";
    refused(open, "unbound");
}

#[test]
fn cyclic_routing_is_a_limit_and_not_a_refusal() {
    let system =
        read("Context C; Method ask; Axiom ask With ask; End C;").unwrap().system("C").unwrap();
    let stop = Net::new(system, Solver::new()).explore(5, &|| None).stop.unwrap().0;
    assert!(matches!(&stop, Stop::Limit(reason) if reason.contains("cyclic")), "{stop}");
}

#[test]
fn what_doubles_again_and_again_meets_a_limit() {
    let heirs = (1..40).map(|n| format!("ADT A{n}; Inherit A{0}, A{0}; End A{n};", n - 1));
    let family = format!("ADT A0; Use {}; End A0;", ["Naturals"; 1000].join(","))
        + &heirs.collect::<String>();
    assert!(read(&family).is_err_and(|error| error.message.contains("words and signs")));

    let tokens: Vec<_> = (0..300).map(|n| format!("p {n}")).collect();
    for (class, cause) in [
        (
            "Place p _ : t; Initial p leaf; Axiom m :: p x -> p (node x x); Where x : t;".into(),
            "parts",
        ),
        (
            format!(
                "Place p _ : natural; Initial {}; Axiom m :: p a, p b, p c, p d -> ; Where a, b, c, d : natural;",
                tokens.join(",")
            ),
            "ways to take one event",
        ),
    ] {
        let text = format!(
            "ADT T; Sort t; Generators leaf : t; node _ _ : t t -> t; End T;
             Class K; Use T, Naturals; Type k; Method m; {class} End K;
             Context C; Use K; Method m; Object o : k; Axiom m With o . m; End C;"
        );
        let system = read(&text).unwrap().system("C").unwrap();
        let stop = Net::new(system, Solver::new()).explore(50, &|| None).stop.unwrap().0;
        assert!(matches!(&stop, Stop::Limit(reason) if reason.contains(cause)), "{stop}");
    }

    let set = "TestIntentionSet S Focus DVM; Intentions it; Variables f : primitiveHML;
               Axioms T in it; f in it => f . (<insertCoin> and <insertCoin>) in it; End S;";
    let stop = ask("it").tests(&(example("vending") + set)).unwrap_err();
    assert!(stop.to_string().contains("100000 parts"), "{stop}");
}

#[test]
fn a_pin_that_fits_nowhere_is_refused() {
    for (pin, cause) in
        [("d=tea", "`tea` is not declared"), ("x=water", "no set"), ("d", "variable=value")]
    {
        let error = crate::support::Request { pins: &[pin], ..ask("SellDrink") }
            .tests(&example("vending"))
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn no_cut_or_dropped_token_panics() {
    let text = example("vending");
    let words: Vec<_> = text.split_inclusive([' ', '\n']).filter(|own| *own != " ").collect();
    let errors = (0..words.len()).step_by(3).filter(|&at| {
        read(&[&words[..at], &words[at + 1..]].concat().concat()).is_err()
            | read(&words[..at].concat()).is_err()
    });
    assert!(errors.count() > words.len() / 4);
    let deep = with_equations(&format!("f x = {}x{};", "(".repeat(5000), ")".repeat(5000)));
    assert!(read(&deep).is_err_and(|error| error.message.contains("nest deeper")));
}
