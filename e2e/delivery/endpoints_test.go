//go:build all

package delivery

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// These endpoints need more of the machine than make test asks for: IPv6, and port 6379 on a spare loopback address.
func TestEndpointsAsTyped(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f format) {
		// The number of a reserved port makes the address unique on this machine.
		port := netip.MustParseAddrPort(testbed.FreeAddr(t)).Port()
		host, ipv6 := fmt.Sprintf("127.%d.%d.1", port/256, port%256), fmt.Sprintf("[::1]:%d", port)
		// This fails if some other Redis listens on every address, before anything is sent to it.
		listener, err := net.Listen("tcp", host+":6379")
		testbed.Must(t, err)
		testbed.Must(t, listener.Close())

		servers := map[string]*testbed.Redis{
			"no-port": testbed.StartRedis(t, testbed.RedisOptions{Addr: host + ":6379"}),
			"ipv6":    testbed.StartRedis(t, testbed.RedisOptions{Addr: ipv6}),
		}
		config := f.preamble + f.middleware("metrics", options{"metrics": "true"})
		for name, endpoint := range map[string]string{"no-port": host, "ipv6": `"` + ipv6 + `"`} {
			config += f.middleware(name, options{"rate": "1", "period": "1h", "redis.endpoints": endpoint, "redis.timeout": "20s"})
		}
		gateway := f.serve(t, config, "no-port", "ipv6")
		for name, redis := range servers {
			wantAnswer(t, gateway.Get("/"+name), 200)
			if keys := redis.Keys("*"); len(keys) != 1 {
				t.Errorf("%s: Redis holds %v, want one key", name, keys)
			}
		}
	})
}
