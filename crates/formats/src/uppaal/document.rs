//! A loaded model, which keeps its names so that queries can use them.

use std::sync::Arc;

use tioco_model::{Diagnostic, Nanos, Network, Query, Source};

use super::file::{self, Parsed};
use super::meta::Unread;
use super::system::Builder;
use crate::clike::lower::Lowering;
use crate::clike::syntax::{Dialect, Write};

pub struct Document {
    pub(super) lowering: Lowering,
    queries: Vec<Arc<Source>>,
    unread: Unread,
}

/// Reads an UPPAAL model: XML, or text if its name ends in `.xta`. Every channel is an output, and
/// one unit of time is a second.
pub fn read(source: &Arc<Source>) -> Result<Document, Vec<Diagnostic>> {
    read_keeping(source, &[])
}

/// The variables in `kept` stay variables even if the model never assigns to them.
pub(super) fn read_keeping(
    source: &Arc<Source>,
    kept: &[&str],
) -> Result<Document, Vec<Diagnostic>> {
    let Parsed { file, mut broken, mut notes, span } = file::parse(source)?;
    let name = std::path::Path::new(&source.name).file_stem().unwrap_or_default();
    let mut network = Network::new(name.to_string_lossy(), &span);
    network.time_unit = crate::stamp::time_unit(source).map_err(|error| vec![error])?;
    notes.writes.extend(kept.iter().map(|&name| Write { name: name.into(), passed_to: None }));
    let mut lowering = Lowering::new(network, Dialect::Uppaal, notes);
    let mut builder = Builder::new(&mut lowering);
    if let Err(error) = builder.build(&file) {
        return Err(builder.missing.and_then(|name| broken.remove(&name)).unwrap_or(vec![error]));
    }
    drop(builder);
    let unread = Unread::find(&mut lowering.network);
    Ok(Document { lowering, queries: file.queries, unread })
}

impl Document {
    /// A query may add code to the network, so take the network after reading the queries.
    pub fn network(&self) -> &Network {
        &self.lowering.network
    }

    pub fn into_network(self) -> Network {
        self.lowering.network
    }

    /// Says how long one of the model's units of time is.
    pub fn set_time_unit(&mut self, unit: Nanos) {
        self.lowering.network.time_unit = unit;
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.lowering.warnings
    }

    /// The queries that the file holds, without the empty ones.
    pub fn queries(&self) -> &[Arc<Source>] {
        &self.queries
    }

    /// Reads a query. `deadlock` alone means `A[] not deadlock`.
    pub fn query(&mut self, text: &Arc<Source>) -> Result<Query, Diagnostic> {
        let query = self.lowering.query(text)?;
        self.unread.prepare(&mut self.lowering.network, &query);
        Ok(query)
    }
}
