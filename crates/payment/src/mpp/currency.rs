//! The currencies of ISO 4217, in which `card` and `stripe` are paid.

/// The codes that have a minor unit, by its number of decimal places.
const BY_DECIMALS: [(u8, &str); 4] = [
    (0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"),
    (
        2,
        "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP \
         BYN BZD CAD CDF CHE CHF CHW CNY COP COU CRC CUC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR \
         FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR JMD KES KGS KHR \
         KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR \
         MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK \
         SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN \
         UYU UZS VED VES WST XAD XCD XCG YER ZAR ZMW ZWG ZWL",
    ),
    (3, "BHD IQD JOD KWD LYD OMR TND"),
    (4, "CLF UYW"),
];

/// Where Stripe's API counts in another unit than the standard's.
const AT_STRIPE: [(u8, &str); 2] = [(2, "ISK UGX"), (0, "MGA")];

/// The code, in capitals, and the decimals of a currency that a method names in any case.
pub(crate) fn iso_currency(method: &str, written: &str) -> Option<(&'static str, u8)> {
    let own: &[(u8, &str)] = match method {
        "stripe" => &AT_STRIPE,
        "card" => &[],
        _ => return None,
    };
    own.iter().chain(&BY_DECIMALS).find_map(|&(decimals, codes)| {
        Some((codes.split(' ').find(|code| code.eq_ignore_ascii_case(written))?, decimals))
    })
}
