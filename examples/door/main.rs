//! The program that `door.tio` describes.

#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
mod program;
mod reader;

fn main() -> std::process::ExitCode {
    lines::serve::<reader::Reader>()
}
