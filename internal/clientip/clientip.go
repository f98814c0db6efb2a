// Package clientip finds the address that a request comes from.
package clientip

import (
	"net/http"
	"net/netip"
	"strings"
)

// MostHops is how far from the right X-Forwarded-For is read.
const MostHops = 100

// Strategy says which address is the client's. The zero value means the peer's.
type Strategy struct {
	Proxied    bool    // Depth or Excluded is set
	Depth      int     // the place in X-Forwarded-For, from the right
	Excluded   *Ranges // without Depth: proxies to pass over from the right
	IPv6Subnet int
}

// Client returns the client's address as it is written: the entry of X-Forwarded-For that the strategy
// picks, or the peer's if there is none to pick from. It is empty if the header has no such entry.
func Client(s *Strategy, r *http.Request) string {
	lines := r.Header["X-Forwarded-For"]
	if !s.Proxied || len(lines) == 0 {
		return r.RemoteAddr
	}
	hops := lines[0]
	if len(lines) > 1 {
		hops = strings.Join(lines, ",")
	}
	for place := 1; place <= MostHops; place++ {
		comma := strings.LastIndexByte(hops, ',')
		if place >= s.Depth {
			hop := strings.TrimSpace(hops[comma+1:])
			if s.Depth > 0 || hop != "" && !Contains(s.Excluded, hop) {
				return hop
			}
		}
		if comma < 0 {
			break
		}
		hops = hops[:comma]
	}
	return ""
}

// Canonical spells an address the one way that keys have it: for IPv6, as its subnet. It returns "" for other text.
func Canonical(text string, ipv6Subnet int) string {
	addr, _ := netip.ParseAddr(text)
	if addr.Is4() {
		return text // netip takes no other spelling
	}
	if addr = plain(addr, text); addr.Is6() {
		subnet, _ := addr.Prefix(ipv6Subnet)
		return subnet.String()
	}
	if addr.IsValid() {
		return addr.String()
	}
	return ""
}

// plain takes what ParseAddr made of text, and does without a port or an IPv4 address's IPv6 form.
func plain(addr netip.Addr, text string) netip.Addr {
	if !addr.IsValid() {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.Unmap()
}
