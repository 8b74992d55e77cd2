//! The program that `vending.coopn` describes.

#[path = "../support/dialogue.rs"]
mod dialogue;

use dialogue::{Answer, Service};

const PRICES: [(&str, u64); 5] =
    [("water", 1), ("soda", 1), ("beer", 2), ("milk", 2), ("apple_juice", 3)];

#[derive(Clone)]
struct Machine {
    credit: u64,
    stock: [u32; 5],
    fault: Option<&'static str>,
}

impl Service for Machine {
    const FAULTS: &[&str] = &["wants-a-coin-more", "keeps-the-credit"];

    fn new(fault: Option<&'static str>) -> Self {
        Self { credit: 0, stock: [2; 5], fault }
    }

    fn call(&mut self, words: &[&str]) -> Answer {
        let drink = match words {
            ["insertCoin"] => {
                self.credit += 1;
                return Some(String::new());
            }
            ["buyDrink", name] => PRICES.iter().position(|own| own.0 == *name)?,
            _ => return None,
        };
        let (name, price) = PRICES[drink];
        if self.credit < price + u64::from(self.fault == Some("wants-a-coin-more")) {
            return Some("notEnoughMoney".into());
        }
        if self.fault != Some("keeps-the-credit") {
            self.credit -= price;
        }
        let Some(left) = self.stock[drink].checked_sub(1) else {
            return Some("notEnoughDrinks".into());
        };
        self.stock[drink] = left;
        Some(format!("distributeDrink {name}"))
    }
}

fn main() -> std::process::ExitCode {
    dialogue::serve::<Machine>()
}
