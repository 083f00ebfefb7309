//! The probes `catalogue` and `ucp.handshake`. They stop at the first item.

use serde_json::{Value, json};
use tollscope_evidence::{Method, Step, Target, Url};
use tollscope_readiness::identity::PROFILE_PATH;
use tollscope_readiness::plan::{
    Page, Searched, Transport, catalogue_paths, has_item, search_requests, search_services,
};
use tollscope_readiness::{Identity, Purpose, Role};
use tollscope_session::get;

use super::site::JSON;
use super::visit::Visit;

impl Visit<'_> {
    pub(super) async fn catalogue(&mut self, page: &Page) {
        let rubric = self.instructions.rubric;
        let home = self.dossier.home(rubric);
        // A shop is where its home page ends up, such as on `www`.
        let shop = home.map_or(self.at("/"), |home| home.request.url.clone());
        for (path, platform) in catalogue_paths(home.and_then(|home| home.reply.response())) {
            let request = get(shop.join(path).expect("our own paths are valid"), JSON);
            let fetch = self
                .ask(Role::new(Purpose::Catalogue, Identity::Anon, platform), Step::Page, request)
                .await;
            if fetch
                .end(rubric)
                .reply
                .response()
                .is_some_and(|response| has_item(platform, response))
            {
                return;
            }
        }
        let request = get(shop.join(PROFILE_PATH).expect("our own paths are valid"), JSON);
        self.ask(Role::new(Purpose::UcpProfile, Identity::Anon, ""), Step::Page, request).await;
        let Some(profile) = self.instructions.agent_profile else { return };
        for (transport, endpoint) in self.last_document().map(search_services).unwrap_or_default() {
            for search in search_requests(page) {
                match self.search(transport, &endpoint, profile, search).await {
                    Some(Searched::Nothing) => {}
                    Some(_) => return,
                    None => break,
                }
            }
        }
    }

    /// `None` if another query would fare no better.
    async fn search(
        &mut self,
        transport: Transport,
        endpoint: &Url,
        profile: &Url,
        search: Value,
    ) -> Option<Searched> {
        let role = Role::new(Purpose::UcpSearch, Identity::Ucp, transport.as_str());
        let rubric = self.instructions.rubric;
        let fetch = match transport {
            Transport::Rest => {
                let mut request = get(endpoint.clone(), JSON).with_json(search.to_string());
                request
                    .url
                    .set_path(&format!("{}/catalog/search", endpoint.path().trim_end_matches('/')));
                request.method = Method::Post;
                self.ask(role, Step::Page, request).await
            }
            Transport::Mcp => {
                let mut tool = Target::new(endpoint.clone());
                tool.mcp_tool = Some("search_catalog".to_owned());
                tool.example = Some(
                    json!({"meta": {"ucp-agent": {"profile": profile}}, "catalog": search})
                        .to_string(),
                );
                self.probe(role, &tool).await
            }
        };
        let response = fetch.end(rubric).reply.response()?;
        let may_be_the_query = matches!(response.status(), 200 | 400 | 422);
        Some(Searched::of(response))
            .filter(|searched| *searched != Searched::Nothing || may_be_the_query)
    }
}
