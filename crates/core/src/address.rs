//! Where a request may go.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use url::{Host, Url};

/// Public `https://` addresses, and whatever the operator lists beside them.
#[derive(Debug, Clone, Default)]
pub struct AddressRules {
    hosts: Vec<(Host, Option<u16>)>,
    ranges: Vec<IpNet>,
}

/// The addresses that a URL's name may resolve to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    PublicOrListedRange,
    ListedRange,
    /// The operator listed the host itself.
    Anywhere,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AddressFault {
    #[error("This is not a URL. Write it like https://api.example.com/v2.")]
    Malformed,
    #[error("The URL must start with https://. Only hosts in the operator's ERRAND_ALLOW_HOSTS may use http://.")]
    NotHttps,
    #[error("The URL holds a user name or password. Put credentials in secrets.")]
    Credentials,
    #[error("The URL has a #fragment, which is never sent. Remove it.")]
    Fragment,
    #[error("{0} is not a public address. Only the operator can allow it, in ERRAND_ALLOW_HOSTS.")]
    NotPublic(String),
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a host, a host:port or a CIDR range")]
pub struct BadEntry(String);

impl AddressRules {
    /// Judges the scheme, the name and a literal address. What a name resolves to is for [`Self::permits`].
    pub fn check(&self, text: &str) -> Result<(Url, Reach), AddressFault> {
        let url = Url::parse(text).ok().filter(Url::has_host).ok_or(AddressFault::Malformed)?;
        let secure = match url.scheme() {
            "https" => true,
            "http" => false,
            _ => return Err(AddressFault::NotHttps),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(AddressFault::Credentials);
        }
        if url.fragment().is_some() {
            return Err(AddressFault::Fragment);
        }
        let host = without_final_dot(url.host().ok_or(AddressFault::Malformed)?.to_owned());
        let port = url.port_or_known_default();
        let listed = self.hosts.iter().any(|(name, only)| *name == host && (only.is_none() || *only == port));
        let looks_public = match &host {
            Host::Domain(name) => !is_local_name(name),
            Host::Ipv4(ip) => is_public_v4(*ip),
            Host::Ipv6(_) => false,
        };
        let may_be_in_range = match &host {
            Host::Domain(_) => !self.ranges.is_empty(),
            Host::Ipv4(ip) => self.in_range((*ip).into()),
            Host::Ipv6(ip) => self.in_range((*ip).into()),
        };
        let reach = match () {
            () if listed => Reach::Anywhere,
            () if secure && looks_public => Reach::PublicOrListedRange,
            () if may_be_in_range => Reach::ListedRange,
            () if looks_public => return Err(AddressFault::NotHttps),
            () => return Err(AddressFault::NotPublic(host.to_string())),
        };
        Ok((url, reach))
    }

    /// Whether an address that a name resolved to may be dialled.
    pub fn permits(&self, reach: Reach, ip: IpAddr) -> bool {
        match reach {
            Reach::Anywhere => true,
            Reach::ListedRange => self.in_range(ip),
            Reach::PublicOrListedRange => is_public(ip) || self.in_range(ip),
        }
    }

    fn in_range(&self, ip: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&ip))
    }
}

impl FromStr for AddressRules {
    type Err = BadEntry;

    fn from_str(list: &str) -> Result<Self, BadEntry> {
        let mut rules = Self::default();
        for entry in list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty()) {
            if let Ok(range) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
                rules.ranges.push(range);
                continue;
            }
            let (host, port) = match entry.rsplit_once(':').map(|(host, port)| (host, port.parse())) {
                Some((host, Ok(port))) => (host, Some(port)),
                _ => (entry, None),
            };
            let host = Host::parse(host).ok().filter(|_| !host.contains('*'));
            rules.hosts.push((without_final_dot(host.ok_or_else(|| BadEntry(entry.to_owned()))?), port));
        }
        Ok(rules)
    }
}

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

/// IANA's special-purpose ranges that are not globally reachable, and multicast.
const NOT_PUBLIC_V4: [Ipv4Net; 14] = [
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    v4(100, 64, 0, 10),
    v4(127, 0, 0, 8),
    v4(169, 254, 0, 16),
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 88, 99, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    v4(224, 0, 0, 3),
];
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);
/// Protocol assignments (Teredo among them) and documentation.
const NOT_PUBLIC_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];

fn is_public_v4(ip: Ipv4Addr) -> bool {
    !NOT_PUBLIC_V4.iter().any(|range| range.contains(&ip))
}

fn is_public(ip: IpAddr) -> bool {
    let ip = match ip {
        IpAddr::V4(ip) => return is_public_v4(ip),
        IpAddr::V6(ip) => ip,
    };
    let embedded = match ip.segments() {
        // 6to4, then ISATAP.
        [0x2002, high, low, ..] | [_, _, _, _, 0 | 0x200, 0x5efe, high, low] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    };
    GLOBAL_UNICAST.contains(&ip)
        && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&ip))
        && embedded.is_none_or(is_public_v4)
}

fn is_local_name(name: &str) -> bool {
    matches!(name.rsplit('.').next(), Some("localhost" | "local" | "internal"))
}

fn without_final_dot(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').to_owned()),
        literal => literal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(rules: &str, url: &str) -> Option<Reach> {
        rules.parse::<AddressRules>().unwrap().check(url).ok().map(|(_, reach)| reach)
    }

    #[test]
    fn by_default_only_public_https() {
        let hosts = "localhost LOCALHOST. a.localhost db.local x.internal 127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 \
            0.0.0.0 10.1.2.3 100.64.0.1 169.254.169.254 172.31.0.1 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 \
            [::1] [::ffff:127.0.0.1] [2606:4700::1] ①②⑦.0.0.1 %31%32%37.0.0.1 a:b@example.com example.com/#x";
        for host in hosts.split_whitespace() {
            assert_eq!(reach("", &format!("https://{host}")), None, "{host}");
        }
        for url in ["http://example.com", "ftp://example.com", "example.com", "file:///etc/passwd"] {
            assert_eq!(reach("", url), None, "{url}");
        }
        for url in ["https://example.com:8443/v2?a=1", "https://172.32.0.1"] {
            assert_eq!(reach("", url), Some(Reach::PublicOrListedRange), "{url}");
        }
    }

    #[test]
    fn resolved_addresses() {
        let permitted = |ip: &str| AddressRules::default().permits(Reach::PublicOrListedRange, ip.parse().unwrap());
        let refused = "::1 :: fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1 2001:db8::1 \
            2606:4700::5efe:a00:1 10.0.0.1";
        assert_eq!(refused.split_whitespace().find(|ip| permitted(ip)), None);
        assert!(["2606:4700::1", "2002:808:808::", "8.8.8.8"].into_iter().all(permitted));
    }

    #[test]
    fn the_operator_s_list() {
        let list = "127.0.0.1:8080, CRM.internal";
        assert_eq!(reach(list, "http://127.0.0.1:8080/x"), Some(Reach::Anywhere));
        assert_eq!(reach(list, "http://127.0.0.1:8081/x"), None);
        assert_eq!(reach(list, "http://crm.internal.:9"), Some(Reach::Anywhere));
        assert_eq!(reach("10.0.0.0/8", "http://10.2.3.4"), Some(Reach::ListedRange));
        assert_eq!(reach("10.0.0.0/8", "http://192.168.0.1"), None);
        // A name may use http:// only if it resolves into the range.
        assert_eq!(reach("10.0.0.0/8", "http://example.com"), Some(Reach::ListedRange));
        let rules: AddressRules = "10.0.0.0/8".parse().unwrap();
        assert!(!rules.permits(Reach::ListedRange, "8.8.8.8".parse().unwrap()));
        for entry in ["https://a.example", "*.example.com", "a:99999", "10.0.0.0/40"] {
            assert!(entry.parse::<AddressRules>().is_err(), "{entry}");
        }
    }
}
