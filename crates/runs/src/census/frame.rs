//! The frame of a census, from target lists, catalogues, lists of hosts or an earlier draw.

use std::fs::File;
use std::io::{self, Read};

use tollscope_census::{Census, Frame, MAX_ARTIFACT_BYTES, MAX_HOSTS, Unreadable};
use tollscope_discovery::Host;
use tollscope_evidence::json::Json;
use tollscope_evidence::{Target, text};
use tollscope_lists::{Entries, ListAccount, ListError, MAX_LIST_BYTES, TargetSet};

use super::Surveyor;
use crate::{ListSource, LoadError, load_lists};

/// A frame, and what became of the rows behind it.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedFrame {
    /// The frame.
    pub frame: Frame,
    /// An account of each list.
    pub accounts: Vec<ListAccount>,
    /// The ports, other than the usual one, that listed HTTPS URLs state.
    pub listed_ports: Vec<u16>,
}

/// Why there is no frame. A census of some of its lists would be a census of something else.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// A list could not be downloaded or read.
    #[error(transparent)]
    Remote(LoadError),
    /// A file could not be read.
    #[error("{0}: cannot read it: {1}")]
    File(String, io::Error),
    /// A file is no list.
    #[error("{0}: {1}")]
    List(String, ListError),
    /// A file is an earlier draw that cannot be trusted.
    #[error("{0}: {1}")]
    Artifact(String, Unreadable),
    /// No listed URL has a host that DNS could hold, or too many do.
    #[error("the lists name {0} hosts, and a frame has 1 to {MAX_HOSTS}")]
    Size(usize),
}

/// The distinct hosts of these lists. A file may also list bare hosts, or be a census artifact,
/// whose frame is then drawn again.
pub async fn load_frame(
    sources: &[ListSource],
    surveyor: &Surveyor,
) -> Result<LoadedFrame, FrameError> {
    let (mut hosts, mut accounts, mut listed_ports) = (Vec::new(), Vec::new(), Vec::new());
    let mut unnamed = 0;
    for source in sources {
        let (targets, account) = match source {
            ListSource::Stdin => load_local(Ok(io::stdin()), source)?,
            ListSource::File(path) => load_local(File::open(path), source)?,
            _ => {
                let mut loaded = load_lists(std::slice::from_ref(source), surveyor.session()).await;
                loaded.failures.pop().map_or(Ok(()), |failure| Err(FrameError::Remote(failure)))?;
                (loaded.targets, loaded.accounts.remove(0))
            }
        };
        for url in targets.iter().map(|target| &target.url) {
            listed_ports.extend(url.port().filter(|_| url.scheme() == "https"));
            Host::of(url).map_or_else(|_| unnamed += 1, |host| hosts.push(host));
        }
        accounts.push(account);
    }
    listed_ports.sort_unstable();
    listed_ports.dedup();
    let names: Vec<String> = sources.iter().map(public_name).collect();
    let sum = |count: fn(&ListAccount) -> usize| accounts.iter().map(count).sum::<usize>();
    let frame = Frame::new(&names.join(", "), hosts);
    let frame = frame.from_listings(sum(|list| list.rows), sum(|list| list.set_aside) + unnamed);
    if !(1..=MAX_HOSTS).contains(&frame.hosts) {
        return Err(FrameError::Size(frame.hosts));
    }
    Ok(LoadedFrame { frame, accounts, listed_ports })
}

fn load_local(
    input: io::Result<impl Read>,
    source: &ListSource,
) -> Result<(Vec<Target>, ListAccount), FrameError> {
    let (name, mut bytes) = (source.to_string(), Vec::new());
    let read =
        input.and_then(|input| input.take(MAX_ARTIFACT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| FrameError::File(name.clone(), error))?;
    let too_large = |name| Err(FrameError::List(name, ListError::TooLarge));
    if bytes.len() > MAX_ARTIFACT_BYTES {
        return too_large(name);
    }
    let text = text::decode_file(&bytes);
    let document = text::without_fence(&text);
    let is_draw = Json::parse(&document)
        .is_ok_and(|json| json.get("artifact").and(json.get("published")).is_some());
    let list = match is_draw.then(|| Census::read(&document)) {
        Some(Err(error)) => return Err(FrameError::Artifact(name, error)),
        Some(Ok(census)) => {
            census.frame.host_list.iter().map(|host| format!("https://{host}/\n")).collect()
        }
        None if bytes.len() > MAX_LIST_BYTES => return too_large(name),
        None => text,
    };
    let mut set = TargetSet::new(Entries::Hosts);
    let mut reader = set.reader();
    let account = reader.read(&list, None, None).and_then(|()| reader.finish(&name));
    let account = account.map_err(|error| FrameError::List(name, error))?;
    Ok((set.into_vec(), account))
}

/// An artifact is published, and a folder or a query may be private.
fn public_name(source: &ListSource) -> String {
    match source {
        ListSource::File(path) => {
            path.file_name().unwrap_or_default().to_string_lossy().into_owned()
        }
        ListSource::Url(url) => format!("a list at {}", url.host_str().unwrap_or_default()),
        other => other.to_string(),
    }
}
