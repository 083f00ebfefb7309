//! Routes that this machine lacks, in a network namespace that has only loopback.

use std::process::Command;

use super::*;

const INSIDE: &str = "TOLLSCOPE_TEST_NAMESPACE";

const SETUP: &str =
    "PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && ip route add prohibit 198.51.100.0/24";

#[tokio::test]
async fn a_route_that_we_lack_is_our_limit() {
    if std::env::var_os(INSIDE).is_none() {
        return run_again_in_a_namespace();
    }
    let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(routes.lines().skip(1).all(|route| route.starts_with("*\t")), "{routes}");

    let dns = DnsServer::start(|_| {
        DnsAnswer::Addresses(["127.0.0.1", "2001:db8:9::1"].map(|a| a.parse().unwrap()).into())
    })
    .unwrap();
    let client = client(|options| options.resolver = Some(dns.address()));
    for url in ["http://[2001:db8:9::1]/", "http://192.0.2.9/", "http://198.51.100.9/"] {
        assert_eq!(skip_reason(&get(&client, url).await), SkipReason::NoLocalRoute, "{url}");
    }
    assert_eq!(failure(&get(&client, "http://dual-stack.test/").await).1, Cause::TcpRefused);

    let cut_off = super::client(|o| o.resolver = Some("192.0.2.53:53".parse().unwrap()));
    assert_eq!(skip_reason(&get(&cut_off, "http://shop.test/").await), SkipReason::OwnFault);
}

fn run_again_in_a_namespace() {
    let unshare = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["-rn", "sh", "-c", script]).arg(std::env::current_exe().unwrap());
        command.env(INSIDE, "1").output()
    };
    if !unshare(SETUP).is_ok_and(|output| output.status.success()) {
        return eprintln!("not run: this system lets no user make a network namespace");
    }
    let output = unshare(&format!("{SETUP} && exec \"$0\" no_route::")).unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
