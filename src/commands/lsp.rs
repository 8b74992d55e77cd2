use super::{Conclusion, Exit};

/// Serve an editor, by the Language Server Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example, in Neovim: :lua vim.lsp.start { cmd = { 'tioco', 'lsp' } }")]
pub struct Lsp {
    /// Some editors pass this; there is no other way to connect
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
}

impl Lsp {
    pub fn run(self) -> Result<Conclusion, Exit> {
        Ok(Conclusion::Status(crate::lsp::serve().map_err(tioco::Error::new)?))
    }
}
