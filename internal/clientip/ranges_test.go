package clientip

import (
	"math/rand"
	"net/netip"
	"slices"
	"testing"
)

func TestRangesAgreeWithTheirPrefixes(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	randomAddr := func() netip.Addr {
		a, b := byte(random.Intn(8)), byte(random.Intn(256))
		if random.Intn(2) == 0 {
			return netip.AddrFrom4([4]byte{10, 0, a, b})
		}
		return netip.AddrFrom16([16]byte{0: 0x20, 14: a, 15: b})
	}
	for round := 0; round < 200; round++ {
		var prefixes []netip.Prefix
		for i := 0; i <= round%20; i++ {
			addr := randomAddr()
			prefixes = append(prefixes, netip.PrefixFrom(addr, addr.BitLen()-random.Intn(11)).Masked())
		}
		ranges := NewRanges(prefixes)
		for i := 0; i < 200; i++ {
			addr := randomAddr()
			want := slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
			if Contains(ranges, addr.String()) != want {
				t.Fatalf("%v in %v: want %t", addr, prefixes, want)
			}
		}
	}
}

func TestAllOfOneFamilyIsNoneOfTheOther(t *testing.T) {
	for prefix, inside := range map[string]string{"::/0": "2001:db8::1", "0.0.0.0/0": "192.0.2.1", "::ffff:192.0.2.0/120": "192.0.2.1"} {
		parsed, err := ParseRange(prefix)
		if err != nil {
			t.Fatal(err)
		}
		for _, addr := range []string{"2001:db8::1", "192.0.2.1", "unreadable"} {
			if got := Contains(NewRanges([]netip.Prefix{parsed}), addr); got != (addr == inside) {
				t.Errorf("%s in %s: %t", addr, prefix, got)
			}
		}
	}
}
