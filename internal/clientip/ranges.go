package clientip

import (
	"errors"
	"net/netip"
	"sort"
	"strings"
)

const keyLength = 1 + 16

// Ranges is a set of addresses. Its bounds are strings so that the search is one library call.
type Ranges struct {
	firsts []string // disjoint and in order
	lasts  []string
}

// ParseRange reads an address or a CIDR range.
func ParseRange(text string) (netip.Prefix, error) {
	if !strings.Contains(text, "/") {
		if addr, err := netip.ParseAddr(text); err == nil {
			addr = addr.Unmap()
			return netip.PrefixFrom(addr, addr.BitLen()), nil
		}
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, errors.New("expected an address or a CIDR range, such as 192.0.2.7 or 10.0.0.0/8")
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix.Masked(), nil
}

// NewRanges returns the union of prefixes.
func NewRanges(prefixes []netip.Prefix) *Ranges {
	spans := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		spans[i] = span(prefix)
	}
	sort.Strings(spans)
	ranges := new(Ranges)
	for _, each := range spans {
		first := each[:keyLength]
		last := each[keyLength:]
		latest := len(ranges.lasts) - 1
		if latest < 0 || first > ranges.lasts[latest] {
			ranges.firsts = append(ranges.firsts, first)
			ranges.lasts = append(ranges.lasts, last)
		} else if last > ranges.lasts[latest] {
			ranges.lasts[latest] = last
		}
	}
	return ranges
}

// span returns the first address of a prefix, followed by the last.
func span(prefix netip.Prefix) string {
	first := sortKey(prefix.Addr())
	last := []byte(first)
	free := prefix.Addr().BitLen() - prefix.Bits()
	for i := keyLength - 1; free > 0; i-- {
		mask := 0xff
		if free < 8 {
			mask >>= 8 - free
		}
		last[i] |= byte(mask)
		free -= 8
	}
	return first + string(last)
}

// sortKey starts with the family, so that ::/0 holds no IPv4 address, and no range an invalid one.
func sortKey(addr netip.Addr) string {
	bytes := addr.As16()
	return string([]byte{byte(addr.BitLen())}) + string(bytes[:])
}

// Contains reports whether an address lies in the set.
func Contains(ranges *Ranges, addr netip.Addr) bool {
	key := sortKey(addr)
	i := sort.SearchStrings(ranges.lasts, key)
	return i < len(ranges.lasts) && ranges.firsts[i] <= key
}
