//! The purpose "these actions in this order".

use tioco_model::{
    Diagnostic, Direction, Edge, Location, Network, Participant, Port, Source, Span, Sync,
};

/// Reads a list such as `badge, unlock!, closed`, for a purpose that watches `specification`.
pub fn in_order(specification: &Network, list: &str) -> Result<Network, Diagnostic> {
    let source = Source::new("the purpose", list);
    let whole = Span::new(&source, 0..list.len());
    let mut purpose = Network::new(list.trim(), &whole);
    purpose.time_unit = specification.time_unit;
    let (mut locations, mut edges, mut ports) = (Vec::new(), Vec::new(), Vec::new());
    let mut start = 0;
    for item in list.split(',') {
        let word = item.trim();
        let at = start + item.len() - item.trim_start().len();
        let span = Span::new(&source, at..at + word.len());
        start += item.len() + 1;
        if word.is_empty() && start > list.len() && !edges.is_empty() {
            break;
        }
        let action = find(specification, word, &span)?;
        let port = purpose.actions.iter().position(|own| own.name == action.name);
        let port = port.unwrap_or_else(|| {
            let port = ports.len();
            let watcher = Participant { process: 0, port: port as u32, optional: false };
            purpose.syncs.push(Sync::new(Some(port), vec![watcher]));
            purpose.actions.push(action.clone());
            ports.push(Port {
                name: action.name.clone(),
                direction: Direction::Input,
                span: span.clone(),
            });
            port
        });
        let (index, frame) =
            (locations.len() as u32, purpose.add_scratch(&vec![0; action.slots().len()]));
        edges.push(Edge { frame, ..Edge::new(index, port as u32, index + 1, &span) });
        let location = Location::new(format!("Step{}", index + 1), &span);
        locations.push(Location { initial: index == 0, ..location });
    }
    let labels = vec![Location::ACCEPT.into()];
    locations.push(Location { labels, ..Location::new(Location::ACCEPT, &whole) });
    let process = purpose.add_process(purpose.name.clone(), locations, &whole);
    (purpose.processes[process].ports, purpose.processes[process].edges) = (ports, edges);
    Ok(purpose)
}

fn find<'a>(
    specification: &'a Network,
    word: &str,
    span: &Span,
) -> Result<&'a tioco_model::Action, Diagnostic> {
    let named = |name: &str| specification.actions.iter().find(|action| action.name == name);
    let bare = word.trim_end_matches(['?', '!']);
    let Some(action) = named(word).or_else(|| named(bare)) else {
        let error = Diagnostic::error(format!("`{}` has no action `{bare}`", specification.name));
        if bare
            .split([' ', ';'])
            .next()
            .is_some_and(|first| named(first.trim_end_matches(['?', '!'])).is_some())
        {
            return Err(error.at(span, "").help("put commas between the actions, and no values"));
        }
        let help = "list only names here; for values and guards, write the purpose in a .tio file";
        return Err(error.at(span, "").help(help).suggest(bare, specification.visible_names()));
    };
    match (word.strip_prefix(&action.name), action.direction) {
        (Some("?"), Direction::Output) => Err(format!("`{bare}` is an output")),
        (Some("!"), Direction::Input) => Err(format!("`{bare}` is an input")),
        _ => Ok(action),
    }
    .map_err(|message| Diagnostic::error(message).at(span, ""))
}
