//! Reading users' files, and writing results without ever damaging one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use tioco_model::Source;

use crate::Error;

const MAX_SOURCE_BYTES: u64 = 256 << 20;

pub fn open(path: &Path) -> Result<File, Error> {
    File::open(path).map_err(|error| unreadable(path, error))
}

pub fn read_source(path: &Path) -> Result<Arc<Source>, Error> {
    let mut bytes = Vec::new();
    open(path)?
        .take(MAX_SOURCE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, error))?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        return Err(unreadable(path, "it is larger than the limit of 256 MiB"));
    }
    Ok(Source::new(path.display().to_string(), encoding_rs::UTF_8.decode(&bytes).0))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read {}: {cause}", path.display()))
}

pub fn refuse_to_overwrite(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    if inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
        return Err(Error::new(format!(
            "{} is an input of this command, and will not be overwritten",
            output.display()
        )));
    }
    Ok(())
}

/// The file appears whole or not at all.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let attempt = || {
        // A device or a pipe cannot be replaced.
        if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
            return write(&mut File::create(path)?);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new()
            .prefix(".tioco-")
            .make_in(folder, |path| File::create_new(path))?;
        write(&mut file)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    attempt().map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
}
