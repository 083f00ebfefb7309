//! Loads target lists from files, standard input and URLs.

mod source;
mod sweep;

pub use source::ListSource;
pub use tollscope_lists::ListAccount;

use std::fs::File;
use std::io::{self, Read};

use tollscope_evidence::{Target, text};
use tollscope_lists::{ListError, MAX_LIST_BYTES, TargetSet};
use tollscope_session::download::DownloadError;
use tollscope_session::{Session, Source};

use self::source::Location;

/// What several lists came to.
#[derive(Debug)]
pub struct LoadedLists {
    /// Each endpoint once, in the order that it was first listed.
    pub targets: Vec<Target>,
    /// An account of each list that loaded. Their `kept` counts add up to the targets.
    pub accounts: Vec<ListAccount>,
    /// Each list that did not. It adds no target.
    pub failures: Vec<LoadError>,
}

/// Why a list did not load. The message may quote the list, and is not escaped.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct LoadError {
    /// Whether the list comes over the network, so that the failure may pass.
    pub source_is_remote: bool,
    name: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot read it: {0}")]
    Read(#[from] io::Error),
    #[error(transparent)]
    Download(#[from] DownloadError),
    #[error(transparent)]
    List(#[from] ListError),
}

/// Loads lists one after another, and merges them by endpoint id. A failure stops no other list.
///
/// A typed URL's own origin may be private. Files are read, and lists parsed, on the calling thread.
pub async fn load_lists(sources: &[ListSource], mut session: Session<'_>) -> LoadedLists {
    let mut set = TargetSet::default();
    let (mut accounts, mut failures) = (Vec::new(), Vec::new());
    for source in sources {
        let name = source.to_string();
        let loaded = match source.location() {
            Location::Stdin => {
                read_stdin().await.and_then(|text| load_local(&text, &name, &mut set))
            }
            Location::File(path) => File::open(path)
                .map_err(Cause::from)
                .and_then(|file| load_local(&read_text(file)?, &name, &mut set)),
            Location::Remote { url, is_typed } => {
                let source = if is_typed { Source::Typed } else { Source::Untrusted };
                session = session.starting_at(&url, source);
                sweep::load(session.fetcher(), &url, &name, &mut set).await
            }
        };
        match loaded {
            Ok(account) => accounts.push(account),
            Err(cause) => {
                failures.push(LoadError { source_is_remote: source.is_remote(), name, cause })
            }
        }
    }
    LoadedLists { targets: set.into_vec(), accounts, failures }
}

/// On a thread of its own, so that a pipe that stays open does not keep a signal from being heard.
async fn read_stdin() -> Result<String, Cause> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || drop(sender.send(read_text(io::stdin()))));
    receiver.await.map_err(io::Error::other)?
}

fn load_local(text: &str, name: &str, set: &mut TargetSet) -> Result<ListAccount, Cause> {
    let mut reader = set.reader();
    reader.read(text, None, None)?;
    Ok(reader.finish(name)?)
}

/// On its own, so that the bytes are freed before the targets are made.
fn read_text(input: impl Read) -> Result<String, Cause> {
    let mut bytes = Vec::new();
    if input.take(MAX_LIST_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_LIST_BYTES {
        return Err(ListError::TooLarge.into());
    }
    Ok(text::decode_file(&bytes))
}
