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

// Key returns the client's address in canonical form; for IPv6, its subnet.
func Key(s *Strategy, r *http.Request) string {
	if s.Proxied {
		if addr := forwarded(s, r); addr.IsValid() {
			return Canonical(s, addr)
		}
	}
	return Canonical(s, Parse(r.RemoteAddr))
}

// Canonical spells an address as Key does.
func Canonical(s *Strategy, addr netip.Addr) string {
	if addr.Is6() {
		return netip.PrefixFrom(addr, s.IPv6Subnet).Masked().String()
	}
	return addr.String()
}

// Proven returns the client's full address. It is invalid if a forwarding header should give one and
// does not: the peer is then a proxy, whose privileges the client must not get.
func Proven(s *Strategy, r *http.Request) netip.Addr {
	if s.Proxied && len(r.Header["X-Forwarded-For"]) > 0 {
		return forwarded(s, r)
	}
	return Parse(r.RemoteAddr)
}

func forwarded(s *Strategy, r *http.Request) netip.Addr {
	hops := strings.Join(r.Header["X-Forwarded-For"], ",")
	for place := 1; hops != "" && place <= MostHops; place++ {
		comma := strings.LastIndexByte(hops, ',')
		if place >= s.Depth {
			hop := strings.TrimSpace(hops[comma+1:])
			addr := Parse(hop)
			if s.Depth > 0 || hop != "" && !Contains(s.Excluded, addr) {
				return addr
			}
		}
		if comma < 0 {
			break
		}
		hops = hops[:comma]
	}
	return netip.Addr{}
}

// Parse reads an address with or without a port. It is invalid if text is neither.
func Parse(text string) netip.Addr {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.Unmap()
}
