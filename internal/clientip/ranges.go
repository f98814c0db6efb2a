package clientip

import (
	"errors"
	"net/netip"
	"sort"
	"strings"
)

// Ranges is a set of addresses.
type Ranges struct {
	families map[int]*family // by the length of an address in bytes
}

// family holds its bounds as strings of bytes, so that the search is one library call.
type family struct {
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
	ranges := &Ranges{families: map[int]*family{}}
	for _, length := range []int{0, 4, 16} {
		ranges.families[length] = new(family)
	}
	for _, each := range spans {
		length := len(each) / 2
		first := each[:length]
		last := each[length:]
		f := ranges.families[length]
		latest := len(f.lasts) - 1
		if latest < 0 || first > f.lasts[latest] {
			f.firsts = append(f.firsts, first)
			f.lasts = append(f.lasts, last)
		} else if last > f.lasts[latest] {
			f.lasts[latest] = last
		}
	}
	return ranges
}

// span returns the first address of a prefix, followed by the last.
func span(prefix netip.Prefix) string {
	last := prefix.Addr().AsSlice()
	first := string(last)
	free := prefix.Addr().BitLen() - prefix.Bits()
	for i := len(last) - 1; free > 0; i-- {
		mask := 0xff
		if free < 8 {
			mask >>= 8 - free
		}
		last[i] |= byte(mask)
		free -= 8
	}
	return first + string(last)
}

// Contains reports whether text is an address in the set, with or without a port.
func Contains(ranges *Ranges, text string) bool {
	addr, _ := netip.ParseAddr(text)
	key := string(addr.AsSlice())
	if len(key) != 4 {
		key = string(plain(addr, text).AsSlice())
	}
	f := ranges.families[len(key)]
	i := sort.SearchStrings(f.lasts, key)
	return i < len(f.lasts) && f.firsts[i] <= key
}
