//! Asks a model through an OpenAI-compatible API. The exchange carries a key, so it is never kept.

use std::time::Duration;

use tollscope_evidence::json::Json;
use tollscope_evidence::{Method, Reply, Request, Step, Url, host_of};
use tollscope_net::{Client, KeepAlive, Options, is_public};
use tollscope_readiness::Judgement;
use tollscope_readiness::plan::{Question, Terms};
use tollscope_session::send_to_own_service;

use super::visit::Visit;

/// A model on a CPU is slower than any site.
const LEAST_TIMEOUT: Duration = Duration::from_secs(120);

/// A model behind a chat completions endpoint.
pub struct Model {
    url: Url,
    name: String,
    key: Option<String>,
    /// A client is bound to one runtime, so each question makes its own.
    options: Options,
}

/// A key that would cross the internet in the clear.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a model's key is sent only over https, or to localhost or a private address")]
pub struct ModelError;

impl Model {
    /// `base` is the API's root, such as `http://localhost:11434/v1`.
    pub fn new(
        base: &Url,
        name: &str,
        key: Option<&str>,
        mut options: Options,
    ) -> Result<Self, ModelError> {
        let host = host_of(base).trim_matches(['[', ']']);
        let is_near = host == "localhost" || host.parse().is_ok_and(|address| !is_public(address));
        let key = key.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned);
        if key.is_some() && base.scheme() != "https" && !is_near {
            return Err(ModelError);
        }
        let root = match base.path().trim_end_matches('/').trim_end_matches("/chat/completions") {
            "" => "/v1",
            root => root,
        };
        let mut url = base.clone();
        url.set_path(&format!("{root}/chat/completions"));
        options.timeout = options.timeout.max(LEAST_TIMEOUT);
        options.proxy = options.proxy.filter(|_| !is_near);
        Ok(Self { url, name: name.to_owned(), key, options })
    }

    async fn ask(&self, question: &Question<'_>) -> Result<Judgement, String> {
        let judgement = question.answered(&self.complete(question.body()).await?);
        if let Some(control) = question.control_for(&judgement)
            && question.fails_control(&self.complete(control).await?)
        {
            return Err("it also finds a version in a control text that has none".to_owned());
        }
        Ok(judgement)
    }

    async fn complete(&self, body: String) -> Result<String, String> {
        let mut request = Request::new(Method::Post, self.url.clone()).with_json(body);
        if let Some(key) = &self.key {
            request = request.with_header("Authorization", &format!("Bearer {key}"));
        }
        let client = Client::new(self.options.clone());
        let capture =
            send_to_own_service(&client, Step::Page, request, &mut KeepAlive::default()).await;
        // An error's body may repeat the key, so only its status is told.
        let body = match capture.reply {
            Reply::Answered(response) if response.status() == 200 => response.text().into_owned(),
            Reply::Answered(response) => {
                return Err(format!("its server answered {}", response.status()));
            }
            Reply::Failed(failure) => return Err(failure.cause.to_string()),
            Reply::Skipped(skip) => return Err(skip.reason.to_string()),
        };
        let content = || {
            let choices = Json::parse(&body).ok()?.get("choices")?.array()?;
            Some(choices.first()?.get("message")?.get("content")?.string()?.into_owned())
        };
        let content = content().ok_or("its answer is not a chat completion")?;
        Ok(self.key.iter().fold(content, |content, key| content.replace(key, "[key]")))
    }
}

impl Visit<'_> {
    pub(super) async fn judge_version(&mut self, terms: &Terms) {
        let Some(model) = self.instructions.model else { return };
        let question = Question { model: &model.name, terms };
        let judgement =
            match self.site.judgements.iter().find(|earlier| question.is_answered_by(earlier)) {
                Some(earlier) => Ok(earlier.clone()),
                None => model.ask(&question).await,
            };
        let particulars = &mut self.dossier.particulars;
        (particulars.judgement, particulars.model_fault) =
            (judgement.clone().ok(), judgement.err());
    }
}
