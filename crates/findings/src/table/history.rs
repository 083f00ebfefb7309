//! Differences from what an endpoint quoted before.

findings! {
    PAYEE_CHANGED = "payee-changed", Warning, History;
    "the payee is not the one known before",
    "On one network, the challenge pays someone other than the pinned payee, or than the last one \
     in the archive. A buyer cannot tell a new wallet from a hijacked server.",
    "Sellers: announce the new address. Buyers: confirm it elsewhere before you move the pin.";

    PAYEE_ROTATES = "payee-rotates", Info, History;
    "the payee changes with every request",
    "Requests in a row each named a new payee, as services that make a deposit address for each \
     payment do. No pin can vouch for such an endpoint.",
    "Offer an option with a lasting address, for buyers who pin.";

    PRICE_CHANGED = "price-changed", Info, History;
    "the price is not the one known before",
    "For one network and asset, the amount differs from the last one in the archive, or is over the \
     pinned ceiling.",
    "Sellers: update your listings. Buyers: move the pin if you accept the price.";
}
