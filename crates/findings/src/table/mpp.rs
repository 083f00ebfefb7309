//! Faults in an MPP challenge.

findings! {
    MPP_CHALLENGE_MALFORMED = "mpp-challenge-malformed", Error, Response;
    "the MPP challenge is malformed",
    "Its parameters do not parse, one is repeated, or it lacks `id`, `realm`, `method`, `intent` or \
     a `request` that decodes. Or `method` has capitals, `expires` is not RFC 3339, or the request \
     lacks what its method needs, such as the amount, the currency or the recipient. One challenge \
     that does not parse makes the stock client drop all in the header.",
    "Have an MPP SDK write the challenge.";

    MPP_REQUEST_NOT_BASE64URL = "mpp-request-not-base64url", Warning, Response;
    "the MPP request is not unpadded base64url",
    "The `request` parameter holds `+`, `/` or `=`. The TypeScript client reads it, and stricter \
     ones do not.",
    "Encode `request` as base64url, and leave off the padding.";

    MPP_CHALLENGE_EXPIRED = "mpp-challenge-expired", Error, Response;
    "the MPP challenge had expired when it was sent",
    "`expires` is earlier than the response's own `Date`, and a client refuses such a challenge.",
    "Make a new challenge for each request. Check the server's clock and any cache before it.";

    MPP_REALM_MISMATCH = "mpp-realm-mismatch", Warning, Url;
    "the MPP realm is not the host that was asked",
    "The SDK's validator expects `realm` to be the public host. Behind a proxy or a platform, a \
     server often picks up an internal name.",
    "Set the realm to the public host name.";
}
