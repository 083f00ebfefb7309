//! The address guard: which addresses a stranger's URL may lead us to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use tollscope_evidence::{Skip, SkipReason};

/// Which addresses a request may be sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Only public ones. Right for any URL that came from someone else.
    PublicOnly,
    /// Private ones too.
    Any,
    /// Private ones too, for a name that the user typed. It may be short for one in a search domain.
    Typed,
}

impl Access {
    /// One private address refuses the whole name: a mixed answer is how DNS rebinding starts.
    pub(crate) fn vet(self, addresses: &[IpAddr]) -> Result<(), Skip> {
        match addresses.iter().find(|address| self == Self::PublicOnly && !is_public(**address)) {
            Some(private) => Err(Skip::new(
                SkipReason::PrivateAddress,
                format!("{private} is not a public address"),
            )),
            None => Ok(()),
        }
    }
}

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const RESERVED_V4: &[Ipv4Net] = &[
    v4(0, 0, 0, 8),       // this network
    v4(10, 0, 0, 8),      // private
    v4(100, 64, 0, 10),   // carrier-grade NAT
    v4(127, 0, 0, 8),     // loopback
    v4(169, 254, 0, 16),  // link-local, where clouds keep their metadata
    v4(172, 16, 0, 12),   // private
    v4(192, 0, 0, 24),    // protocol assignments
    v4(192, 0, 2, 24),    // documentation
    v4(192, 88, 99, 24),  // 6to4 relays
    v4(192, 168, 0, 16),  // private
    v4(198, 18, 0, 15),   // benchmarking
    v4(198, 51, 100, 24), // documentation
    v4(203, 0, 113, 24),  // documentation
    v4(224, 0, 0, 3),     // multicast, reserved and broadcast
];

/// Azure serves its platform from this public-looking address inside every virtual machine.
const AZURE_HOST: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

pub(crate) const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

const RESERVED_V6: &[Ipv6Net] = &[
    v6(0x2001, 0, 23),      // protocol assignments, Teredo among them
    v6(0x2001, 0x0db8, 32), // documentation
    v6(0x3fff, 0, 20),      // documentation
];

/// Whether an address is on the public internet.
///
/// An IPv4 address inside an IPv6 one (mapped, NAT64 or 6to4) is judged as itself.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4 != AZURE_HOST && !RESERVED_V4.iter().any(|net| net.contains(&v4)),
        IpAddr::V6(v6) => match embedded_v4(v6) {
            Some(v4) => is_public(v4.into()),
            None => {
                GLOBAL_UNICAST.contains(&v6) && !RESERVED_V6.iter().any(|net| net.contains(&v6))
            }
        },
    }
}

fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Some((u32::from(high) << 16 | u32::from(low)).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn no_internal_address_is_public_in_any_spelling() {
        for address in addresses(
            "0.0.0.0 10.255.0.1 100.64.0.1 100.127.255.255 127.9.9.9 169.254.169.254 172.16.0.1
             172.31.255.255 192.168.1.1 192.0.0.170 198.19.0.1 224.0.0.1 255.255.255.255
             168.63.129.16 :: ::1 ::127.0.0.1 ::ffff:7f00:1 ::ffff:169.254.169.254 64:ff9b::a00:1
             64:ff9b:1::1 2002:c0a8:101:: 2001:0:4136:e378:8000:63bf:3fff:fdd2 2001:db8::1
             fc00::1 fd00:ec2::254 fe80::1 febf::1 fec0::1 ff02::1",
        ) {
            assert!(!is_public(address), "{address}");
        }
    }

    #[test]
    fn the_neighbours_of_each_range_are_public() {
        for address in addresses(
            "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
             192.169.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1:: 2001:200::1
             2606:4700::1",
        ) {
            assert!(is_public(address), "{address}");
        }
    }

    #[test]
    fn one_private_answer_refuses_the_name() {
        let mixed = addresses("11.0.0.1 10.0.0.1");
        assert_eq!(
            Access::PublicOnly.vet(&mixed).unwrap_err().detail,
            "10.0.0.1 is not a public address"
        );
        assert_eq!(Access::PublicOnly.vet(&mixed[..1]), Ok(()));
        assert_eq!(Access::Any.vet(&mixed), Ok(()));
    }
}
