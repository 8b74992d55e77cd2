//! The passes of earlier runs, a file for each component.
//!
//! A file has a checksum on its first line, a [`Pass`] on its second, and then the traces, each
//! after a blank line. It is replaced in one step, so that runs side by side cannot damage it.

use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tioco::Error;
use tioco::files::write_atomically;
use walkdir::{DirEntry, WalkDir};

use super::stimuli::Stimuli;
use crate::{console, workshop};

const FORMAT: &str = "tioco-pass 1";
const NOT_SOURCES: [&str; 3] = [".tioco", ".git", "__pycache__"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// Stands for the program, its settings and tioco's version.
    pub program: String,
    /// Stands for the specification and its context.
    pub context: String,
    /// What the test could send, if that is known.
    pub stimuli: Option<Stimuli>,
    /// The edges that the traces leave uncovered.
    pub missing: Vec<String>,
    pub covered: usize,
    pub steps: u64,
    pub episodes: u64,
    pub seed: u64,
}

pub struct Cache {
    project: PathBuf,
    /// By path, length and time of change. Many components may share a large program.
    digests: Mutex<HashMap<(PathBuf, u64, SystemTime), blake3::Hash>>,
}

impl Cache {
    pub fn new(project: &Path) -> Self {
        Self { project: project.into(), digests: Mutex::default() }
    }

    pub fn create_folder(&self) -> io::Result<()> {
        workshop::create(&self.project)
    }

    /// A component's file. Names that differ only in case or punctuation get different ones.
    pub fn path(&self, component: &str, extension: &str) -> PathBuf {
        let stem: String =
            component.chars().take_while(char::is_ascii_alphanumeric).take(40).collect();
        let mark = &fingerprint(component)[..8];
        workshop::folder(&self.project).join(format!("{stem}-{mark}.{extension}"))
    }

    /// The pass and its traces. A file that is damaged or of another format is as good as none.
    pub fn read(&self, component: &str) -> Option<(Pass, String)> {
        let text = fs::read_to_string(self.path(component, "pass")).ok()?;
        let (_, body) = text.split_once('\n').filter(|(first, body)| *first == first_line(body))?;
        let (pass, traces) = body.split_once('\n')?;
        Some((serde_json::from_str(pass).ok()?, traces.into()))
    }

    /// A pass that cannot be kept still stands.
    pub fn write(&self, component: &str, pass: &Pass, traces: &str) {
        let body = format!("{}\n{traces}", serde_json::to_string(pass).expect("it is plain data"));
        let written = self.create_folder().map_err(Error::new).and_then(|()| {
            let path = self.path(component, "pass");
            write_atomically(&path, |file| write!(file, "{}\n{body}", first_line(&body)))
        });
        if let Err(error) = written {
            console::warn(format!("the pass of `{component}` is not kept: {error}"));
        }
    }

    pub fn forget(&self, component: &str) {
        // Most often there is none.
        let _ = fs::remove_file(self.path(component, "pass"));
    }

    /// Stands for a file's contents, or for the names and contents of all the files in a folder.
    pub fn digest(&self, path: &Path) -> Result<String, Error> {
        let is_source = |entry: &DirEntry| {
            entry.depth() == 0 || NOT_SOURCES.iter().all(|name| entry.file_name() != *name)
        };
        let attempt = || -> io::Result<String> {
            let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            let mut files = Vec::new();
            for entry in entries.filter_entry(is_source) {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let name = entry.path().strip_prefix(path).ok().map(PathBuf::from);
                    files.push((name, self.digest_of_file(&entry)?));
                }
            }
            Ok(fingerprint(&files))
        };
        attempt().map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
    }

    fn digest_of_file(&self, file: &DirEntry) -> io::Result<blake3::Hash> {
        let metadata = file.metadata()?;
        let mut digests = self.digests.lock().expect("no thread panics with the lock");
        Ok(match digests.entry((file.path().into(), metadata.len(), metadata.modified()?)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let contents = fs::File::open(file.path())?;
                *new.insert(blake3::Hasher::new().update_reader(contents)?.finalize())
            }
        })
    }
}

/// Another build of tioco may give another one, which only costs a test.
pub fn fingerprint(value: &(impl Hash + ?Sized)) -> String {
    struct Bytes(Vec<u8>);
    impl Hasher for Bytes {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend_from_slice(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("the bytes are hashed below")
        }
    }
    let mut bytes = Bytes(Vec::new());
    value.hash(&mut bytes);
    blake3::hash(&bytes.0).to_string()
}

fn first_line(body: &str) -> String {
    format!("{FORMAT} {}", fingerprint(body))
}
