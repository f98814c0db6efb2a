package redis

import (
	"net"
	"testing"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

func TestEachHashTagFallsOnItsSlot(t *testing.T) {
	_, busPort, _ := net.SplitHostPort(testbed.FreeAddr(t))
	node := testbed.StartRedis(t, testbed.RedisOptions{Args: []string{"--cluster-enabled", "yes", "--cluster-port", busPort}})
	for i, tag := range hashTags {
		if slot := node.Do("CLUSTER", "KEYSLOT", "any{"+tag+"}"); slot != int64(slotOf(i)) {
			t.Errorf("%s falls on slot %d, want %d", tag, slot, slotOf(i))
		}
	}
}

// Which tag a bucket has is part of the stored format.
func TestTagOfAGroup(t *testing.T) {
	if tag := hashTags[TagOf("ratelimiter:1:api:=alice")]; tag != "gKk" {
		t.Errorf("got %s", tag)
	}
}
