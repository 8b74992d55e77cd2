//! `project(System, Component)` on timed models.

use tioco_model::{Network, Role};

use super::Lowering;
use crate::Result;
use crate::syntax::ast::{System, SystemKind};

impl<'a> Lowering<'a> {
    #[inline(never)]
    pub(super) fn projected(
        &mut self,
        [whole, part]: [&'a System; 2],
        name: &str,
    ) -> Result<Box<Network>> {
        let (whole, span) = (self.system(whole, name)?, self.span(part.at));
        // A second instance, such as `Door_2`, has a name only in the system.
        let written = self.text(part.at);
        let is_copy = written.contains('_') && whole.processes.iter().any(|it| it.name == written);
        let own = if is_copy { None } else { Some(self.system(part, name)?) };
        let (processes, hidden): (Vec<_>, Vec<_>) = match &own {
            None => (vec![written], Vec::new()),
            Some(own) => (
                own.processes.iter().map(|process| &*process.name).collect(),
                own.actions.iter().filter(|it| !it.is_visible()).map(|it| &*it.name).collect(),
            ),
        };
        let projection = whole.project(&processes, &hidden, &span);
        projection.map(Box::new).map_err(|error| self.report(error))
    }

    /// A context is no part that other operators could combine.
    pub(super) fn refuse_projected_operands(
        &mut self,
        system: &System,
        result: &Network,
    ) -> Result<()> {
        let keeps_context = matches!(
            system.kind,
            SystemKind::Named(_) | SystemKind::Rename(..) | SystemKind::Mealy("project", _)
        );
        if keeps_context || result.processes.iter().all(|process| process.role != Role::Context) {
            return Ok(());
        }
        let help = "combine the components first, and project the result";
        self.fail_with("a projection cannot be an operand of this operator", system.at, help)
    }
}
