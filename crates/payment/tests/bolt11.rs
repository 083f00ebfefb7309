//! Invoices that the npm package `bolt11` signed, and ones made here with one thing wrong.

use bech32::{Bech32, ByteIterExt, Fe32, Fe32IterExt, Hrp};
use k256::ecdsa::SigningKey;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sha2::{Digest, Sha256};
use tollscope_payment::bolt11::{Invoice, InvoiceError, MAX_INVOICE_CHARS};

const NODE: &str = "034f355bdcb7cc0af728ef3cceb9615d90684bb5b2ca5f859ab0f0b704075871aa";
const CREATED: u64 = 1_798_275_600;
const HUNDRED_SAT: &str = "lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q5mnjekmc9d6au0y2u3ydxd3apk8y5fa2mvmr0w8y3ltz6wpda9gsu3tknagcfr8f6hhu8dxwdq939my7p0rkk9ykf5u6jdq224enfecqd6dqkn";
const NAMING_ITS_NODE: &str = "lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0qnp4qd8n2k7uklxq4aegau7vawtptkgxsja4kt99lpv6krctwpq8tpc65tu9d7dn30wgl85ve9tcqnzkdnqll8zdke3wlcct2hg6qu9yskc2swwp4kmlt6qrj7mjhk734da2m47e069zn5fchc939xu2m20csg0gq9mtwz9";
const TESTNET_MINUTE: &str = "lntb15n1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0qxqzpupng5zd5q6w66z4r5hqt95gezqytrud7ps64wu0f3zwvptwmut8gjva2t25cutcu693fkr00cdtyjhdzg3uyue585xcat3g30v0s6mcsqzh4jdq";

fn field(tag: u8, bytes: &[u8]) -> Vec<Fe32> {
    let data: Vec<Fe32> = bytes.iter().copied().bytes_to_fes().collect();
    let head = [tag, (data.len() / 32) as u8, (data.len() % 32) as u8];
    head.into_iter().map(|word| Fe32::try_from(word).unwrap()).chain(data).collect()
}

fn hash() -> Vec<Fe32> {
    field(1, &[0xab; 32])
}

/// An invoice of time 0, signed by [`NODE`].
fn signed(prefix: &str, fields: &[Vec<Fe32>]) -> String {
    let words = [vec![Fe32::Q; 7], fields.concat()].concat();
    let data: Vec<u8> = words.iter().copied().fes_to_bytes_zeropad().collect();
    let digest = Sha256::new().chain_update(prefix).chain_update(data).finalize();
    let key = SigningKey::from_slice(&[0x11; 32]).unwrap();
    let (signature, recovery) = key.sign_prehash_recoverable(&digest);
    let signature = signature.to_bytes().into_iter().chain([recovery.to_byte()]).bytes_to_fes();
    let prefix = Hrp::parse(prefix).unwrap();
    words.into_iter().chain(signature).with_checksum::<Bech32>(&prefix).chars().collect()
}

#[test]
fn another_programs_invoices_are_read_with_their_payee() {
    let expected = Invoice {
        network: "lnbtc:000000000019d6689c085ae165831e93",
        amount_msat: Some(100_000),
        payment_hash: "ab".repeat(32),
        expires_at: CREATED + 3600,
        payee: NODE.to_owned(),
    };
    for text in [HUNDRED_SAT, NAMING_ITS_NODE, &HUNDRED_SAT.to_uppercase()] {
        assert_eq!(Invoice::decode(text).as_ref(), Ok(&expected), "{text}");
    }
    let network = "lnbtc:000000000933ea01ad0ee984209779ba";
    let expected =
        Invoice { network, amount_msat: Some(1500), expires_at: CREATED + 60, ..expected };
    assert_eq!(Invoice::decode(TESTNET_MINUTE), Ok(expected));
}

#[test]
fn an_amount_is_exact_or_refused() {
    let amount = |prefix| Invoice::decode(&signed(prefix, &[hash()])).map(|i| i.amount_msat);
    assert_eq!(amount("lnbc"), Ok(None));
    for (prefix, msat) in
        [("lnbc2", 200_000_000_000), ("lntbs3m", 300_000_000), ("lnbcrt7n", 700), ("lnbc10p", 1)]
    {
        assert_eq!(amount(prefix), Ok(Some(msat)), "{prefix}");
    }
    for prefix in ["lnbc11p", "lnbc1k", "lnbc1um", "lnbc1.5u", "lnbc1u1", "lnbc999999999"] {
        assert_eq!(amount(prefix), Err(InvoiceError::BadAmount), "{prefix}");
    }
}

#[test]
fn each_fault_is_named() {
    use InvoiceError::*;
    let other = SigningKey::from_slice(&[0x22; 32]).unwrap().verifying_key().to_sec1_point(true);
    for (text, error) in [
        (HUNDRED_SAT.replace("lnbc1u", "lnbc2u"), NotBech32),
        (HUNDRED_SAT.replacen('l', "L", 1), NotBech32),
        ("q".repeat(MAX_INVOICE_CHARS + 1), TooLong),
        (signed("lnltc1u", &[hash()]), UnknownNetwork),
        (signed("lnbc1u", &[hash()[..40].to_vec()]), Truncated),
        (signed("lnbc1u", &[field(1, &[0xab; 31])]), NoPaymentHash),
        (signed("lnbc1u", &[hash(), field(1, &[0xcd; 32])]), Ambiguous),
        (signed("lnbc1u", &[hash(), field(19, other.as_bytes())]), BadSignature),
    ] {
        assert_eq!(Invoice::decode(&text), Err(error), "{text}");
    }
}

#[test]
fn an_invoice_may_be_longer_than_bech32_allows() {
    let text = signed("lnbc1u", &[hash(), field(13, &[b'a'; 600]), field(3, &[0; 510])]);
    assert!(text.len() > 1023);
    assert_eq!(Invoice::decode(&text).unwrap().payee, NODE);
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() })]

    #[test]
    fn other_fields_change_no_term(
        msat in 1..u64::MAX,
        others in prop::collection::vec((20..32u8, prop::collection::vec(any::<u8>(), 0..70)), 0..4),
    ) {
        let mut fields: Vec<_> = others.iter().map(|(tag, bytes)| field(*tag, bytes)).collect();
        fields.insert(fields.len() / 2, hash());
        let invoice = Invoice::decode(&signed(&format!("lnbc{msat}0p"), &fields)).unwrap();
        prop_assert_eq!((invoice.amount_msat, &*invoice.payee), (Some(msat), NODE));
    }

    #[test]
    fn no_invoice_survives_a_changed_character(at in 0..HUNDRED_SAT.len(), letter in "[a-z0-9]") {
        let mut text = HUNDRED_SAT.to_owned();
        text.replace_range(at..=at, &letter);
        prop_assert_eq!(Invoice::decode(&text).is_ok(), text == HUNDRED_SAT);
    }
}
