//! Systems whose product is out of reach.

use crate::harness::Folder;
use crate::project::HEAD;

const STAGE: &str = "
component Stage(i: int[0, 59]) {
  input  item[i], credit[i + 1]
  output item[i + 1], credit[i]
  clock  x
  var    may_send: bool = true
  initial state Empty { item[i]? { x := 0 } -> Full }
  state Full { item[i + 1]! when may_send && x <= 10ms { may_send := false; x := 0 } -> Freed }
  state Freed { credit[i]! when x <= 1ms -> Empty }
  always { credit[i + 1]? when !may_send { may_send := true; x := 0 } }
}
system Whole = for i: int[0, 59] { Stage(i) }";

fn verify(model: &str, status: i32, line: &str) {
    let folder = Folder::new(model);
    folder.write("tioco.toml", HEAD);
    folder.run("verify", &[]).ends(status, &[line]);
}

#[test]
fn a_pipeline_fits_unless_one_stage_ignores_its_credit() {
    verify(STAGE, 3, "proved  the parts fit");
    let greedy = STAGE.replace("when may_send &&", "when (may_send || i == 30) &&");
    verify(&greedy, 1, "`Stage(30)` may send `item[31]`");
}

#[test]
fn a_ring_of_eager_relays_does_not_fit() {
    let ring = "
        component Relay(i: int[0, 29]) {
          input  token[i]
          output token[(i + 1) % 30]
          var    holds: bool = i == 0
          initial state On {
            token[i]? { holds := true } -> On
            eager token[(i + 1) % 30]! when holds { holds := false } -> On
          }
        }
        system Whole = for i: int[0, 29] { Relay(i) }";
    verify(ring, 1, "failed  the parts fit");
}
