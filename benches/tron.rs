//! Every recorded verdict of UPPAAL TRON in `TIOCO_CORPUS`, through `tron` and through `monitor`,
//! with one process for each trace. `TIOCO` names another binary to measure.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

fn main() -> ExitCode {
    let corpus =
        Path::new(&env::var("TIOCO_CORPUS").expect("TIOCO_CORPUS")).join("tron/train-gate");
    let tioco = env::var("TIOCO").unwrap_or(env!("CARGO_BIN_EXE_tioco").into());
    let table = fs::read_to_string(corpus.join("verdicts.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let mut differences = 0;
    for (name, options, column, failed) in
        [("tron", "-Q log -I TraceAdapter -- -m preamble.trn", 2, 2), ("monitor", "-", 3, 1)]
    {
        let (began, mut used, mut agreed) = (Instant::now(), Duration::ZERO, 0);
        for row in &rows {
            let ended = Command::new(&tioco)
                .args([name, &format!("models/{}", row[0])])
                .args(options.split(' '))
                .current_dir(&corpus)
                .stdin(File::open(corpus.join("traces").join(row[1])).unwrap())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
                .wait4()
                .unwrap();
            used += ended.rusage.utime + ended.rusage.stime;
            match ended.status.code() == Some(if row[column] == "true" { 0 } else { failed }) {
                true => agreed += 1,
                false => println!("{name}: {row:?}: {}", ended.status),
            }
        }
        let count = rows.len() as u32;
        let (wall, used) = (began.elapsed() / count, used / count);
        println!(
            "{name}: {agreed} of {count} agree; {wall:.2?} a trace, {used:.2?} of processor time"
        );
        differences += count - agreed;
    }
    ExitCode::from(u8::from(differences > 0))
}
