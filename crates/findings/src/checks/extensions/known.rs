//! The x402 extensions that we know.

/// Each one's members, which move no money, in the notation of the pins' table.
#[rustfmt::skip]
pub(crate) const MEMBERS: &[(&str, &str)] = &[
    ("extensions.bazaar", "info.* schema.* routeTemplate discoverable category tags[]"),
    ("extensions.sign-in-with-x", "schema.* supportedChains[].chainId supportedChains[].type"),
    ("extensions.sign-in-with-x", "supportedChains[].signatureScheme"),
    ("extensions.sign-in-with-x.info", "domain uri version nonce issuedAt expirationTime"),
    ("extensions.sign-in-with-x.info", "notBefore requestId statement resources[]"),
    // A signed offer is evidence. No client pays it in place of an option.
    ("extensions.offer-receipt", "info.offers.* schema.*"),
    ("extensions.payment-identifier", "info.required info.id schema.*"),
    ("extensions.builder-code", "info.a info.s[] schema.*"),
    ("extensions.eip2612GasSponsoring", "info.description info.version schema.*"),
    ("extensions.erc20ApprovalGasSponsoring", "info.description info.version schema.*"),
    ("extensions.auth-hints", "info.authRequirements.* schema.*"),
    ("extensions.http-message-signatures", "info.registrationUrl info.signatureSchemes[]"),
    ("extensions.http-message-signatures", "info.tags[] schema.*"),
    ("extensions.mppx", "info.method info.digest info.opaque info._mppx_scope schema.*"),
    ("extensions.legalContext", "info.type info.value info.legalContextUrl schema.*"),
    ("extensions.legalContext.info", "legalContextAgreementUrl legal_context_url"),
    ("extensions.legalContext.info", "legal_context_agreement_url"),
];

pub(super) fn is_known(key: &str) -> bool {
    MEMBERS.iter().any(|(path, _)| path.split('.').nth(1) == Some(key))
}
