//! Reading users' files, and writing results without ever damaging one.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::{AtFlags, CWD, linkat};
use tioco_model::{Diagnostic, Source, Span};

use crate::Error;

const MAX_SOURCE_BYTES: u64 = 256 << 20;
const MAX_LINKS: usize = 40;

static PROTECTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn open(path: &Path) -> Result<File, Error> {
    File::open(path).map_err(|error| unreadable(path, error))
}

/// Malformed bytes get a warning, since they do no harm in a comment.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Error> {
    let (source, flaw) = decode(&read_bounded(open(path)?, path)?, path, Diagnostic::warning);
    if let Some(warning) = flaw {
        _ = anstream::stderr().write_all(tioco_report::render(&warning).as_bytes());
    }
    Ok(source)
}

/// Refuses malformed bytes.
pub fn decode_strictly(bytes: &[u8], path: &Path) -> Result<Arc<Source>, Error> {
    let (source, flaw) = decode(bytes, path, Diagnostic::error);
    flaw.map_or(Ok(source), |error| Err(error.into()))
}

fn decode(
    bytes: &[u8],
    path: &Path,
    complain: fn(String) -> Diagnostic,
) -> (Arc<Source>, Option<Diagnostic>) {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let source = Source::new(path.display().to_string(), text);
    let flaw = is_malformed.then(|| {
        let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        complain(format!("this file is not {}", encoding.name()))
            .at(&Span::new(&source, at..at), "the first malformed byte")
            .help("save it as UTF-8: a name or a text with such bytes is misread")
    });
    (source, flaw)
}

/// All of the input, which messages call by `path`.
pub fn read_bounded(input: impl Read, path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    input
        .take(MAX_SOURCE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, error))?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        return Err(unreadable(path, "it is larger than the limit of 256 MiB"));
    }
    Ok(bytes)
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read {}: {cause}", path.display()))
}

/// Keeps every output of this process from these files, whichever command names them.
pub fn protect(inputs: impl IntoIterator<Item = PathBuf>) {
    PROTECTED.lock().unwrap_or_else(PoisonError::into_inner).extend(inputs);
}

/// A file that standard input comes from is an input too.
pub fn refuse_to_overwrite(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let Some(target) = fs::metadata(output).ok().filter(|own| own.is_file() || own.is_dir()) else {
        return Ok(());
    };
    let is_target = |input: &Path| fs::metadata(input).is_ok_and(|own| is_same(&own, &target));
    // An input may be worked out by code that protects others, so no lock is held meanwhile.
    if inputs.into_iter().any(|input| is_target(input.as_ref()))
        || is_target("/dev/stdin".as_ref())
        || PROTECTED.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|own| is_target(own))
    {
        return Err(Error::new(format!(
            "{} is an input of this command, and will not be overwritten",
            output.display()
        )));
    }
    Ok(())
}

/// Otherwise the last of the outputs would silently replace the others.
pub fn refuse_to_share<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let mut targets = BTreeSet::new();
    for output in outputs {
        let is_device = fs::metadata(output).is_ok_and(|own| !own.is_file());
        if !is_device && !targets.insert(resolved(output)) {
            return Err(Error::new(format!(
                "two options name the same file, {}",
                output.display()
            )));
        }
    }
    Ok(())
}

fn is_same(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// Without links, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    let end = std::iter::successors(Some(path.into()), follow).take(MAX_LINKS + 1).last();
    let end = end.unwrap_or_default();
    let name = end.file_name().unwrap_or_default();
    let new = |_| folder_of(&end).canonicalize().map(|folder| folder.join(name));
    path.canonicalize().or_else(new).unwrap_or(end)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file appears whole or not at all. A link stays a link, and a file keeps its permissions.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    begin_atomically(path, write).map(drop)
}

/// As [`write_atomically`], but gives the file for more to be added.
pub fn begin_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<File, Error> {
    let attempt = || {
        let old = fs::metadata(path).ok();
        if let Some(mut stream) = old.as_ref().and_then(|old| stream(path, old)).transpose()? {
            return write(&mut stream).map(|()| stream);
        }
        // It has no name while it is written, so a process that is killed leaves nothing behind.
        let target = resolved(path);
        if target.is_symlink() {
            return Err(rustix::io::Errno::LOOP.into());
        }
        let mut file = tempfile::tempfile_in(folder_of(&target))?;
        write(&mut file)?;
        file.sync_all()?;
        let mut builder = tempfile::Builder::new();
        let named =
            builder.prefix(".tioco-").make_in(folder_of(&target), |own| name(&file, own))?;
        old.map_or(Ok(()), |old| named.as_file().set_permissions(old.permissions()))?;
        named.persist(target).map_err(|error| error.error)
    };
    attempt().map_err(|error| unwritable(path, error))
}

/// What cannot be replaced: a device, a pipe, or a file that `/dev/stdout` leads to.
fn stream(path: &Path, target: &Metadata) -> Option<io::Result<File>> {
    if !target.is_file() {
        return Some(File::create(path));
    }
    let standard = [io::stdout().as_fd(), io::stderr().as_fd()].map(|own| own.try_clone_to_owned());
    let mut standard = standard.into_iter().flatten().map(File::from);
    standard
        .find(|own| path.is_symlink() && own.metadata().is_ok_and(|it| is_same(&it, target)))
        .map(Ok)
}

/// Only Linux can link a file that has no name. Elsewhere it is copied.
fn name(mut file: &File, path: &Path) -> io::Result<File> {
    let own = format!("/proc/self/fd/{}", file.as_raw_fd());
    if linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW).is_ok() {
        return file.try_clone();
    }
    let mut copy = File::create_new(path)?;
    let copied = file.rewind().and_then(|()| io::copy(&mut file, &mut copy));
    copied.and_then(|_| copy.sync_all()).inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(copy)
}

pub fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
}
