package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// expectMaster waits until the gateways share new buckets on the given server.
func expectMaster(r route, master *testbed.Redis) {
	r.t.Helper()
	r.within2s("using the new master", func() bool {
		client := newClient()
		r.get(0, client)
		return r.get(1, client).Remaining() == fmt.Sprint(burst-2) && len(master.Keys(r.key(client))) == 1
	})
	r.expectShared()
}

// followFailover promotes the replica. The old master stays up, and for some seconds goes on taking writes.
func followFailover(r route, sentinel *harness.Sentinel) {
	r.t.Helper()
	client := newClient()
	r.expect(0, client, burst-1)
	for _, server := range sentinel.Servers {
		server.Await("the bucket to be replicated", func() bool { return len(server.Keys(r.key(client))) == 1 })
	}
	expectMaster(r, sentinel.Failover())
	r.expect(1, client, burst-2)
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(route, *harness.Sentinel){
		"the master stays up": followFailover,
		"the master dies": func(r route, sentinel *harness.Sentinel) {
			old, refused := sentinel.Master(), newClient()
			r.expectPassed(refused, burst)
			old.Kill()
			r.expectPassed(refused, 0)
			expectMaster(r, sentinel.AwaitNewMaster(old))
		},
		"the master freezes": func(r route, sentinel *harness.Sentinel) {
			old := sentinel.Master()
			old.Freeze()
			expectMaster(r, sentinel.AwaitNewMaster(old))
		},
		"the Sentinel dies": func(r route, sentinel *harness.Sentinel) {
			sentinel.Kill()
			keep(r.expectShared)
			r.expectNoFallback()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := harness.StartSentinel(t, testbed.RedisOptions{Password: password}, "change-me-too")
			section := documentedRedis(t, "Sentinel", "sentinel-1:26379", sentinel.Addr,
				"sentinel-2:26379", testbed.FreeAddr(t), "sentinel-3:26379", testbed.FreeAddr(t))
			r := startRoute(t, limit+strings.Replace(section, "20s", timeout.String(), 1))
			r.expectShared()
			r.expectQuiet()
			test(r, sentinel)
		})
	}
}

func TestSentinelDiscovery(t *testing.T) {
	t.Parallel()
	watch := func(name string, master *testbed.Redis) *testbed.Redis {
		return harness.StartLoneSentinel(t, testbed.RedisOptions{},
			fmt.Sprintf("sentinel monitor %s %s 2\n", name, strings.Replace(master.Addr, ":", " ", 1)))
	}
	options := func(settings string, sentinels ...string) string {
		return limit + fmt.Sprintf("redis: {endpoints: ['%s'], timeout: 20s, sentinel: {%s}}", strings.Join(sentinels, "', '"), settings)
	}
	master := testbed.StartRedis(t, testbed.RedisOptions{})
	good := watch("limits", master)
	skips := func(bad string) func() (string, func(route)) {
		return func() (string, func(route)) {
			return options("masterName: limits", bad, good.Addr), route.expectRecovery
		}
	}
	reports := func(cause, settings string, sentinel string) func() (string, func(route)) {
		return func() (string, func(route)) {
			return options(settings, sentinel), func(r route) {
				keep(r.expectLocal)
				for _, g := range r.gateways {
					if lines := g.Logged("error", cause); len(lines) != 1 {
						r.t.Errorf("want one line with %q, got %v", cause, g.LogLines("error"))
					}
				}
			}
		}
	}
	frozen := watch("limits", master)
	frozen.Freeze()
	locked := harness.StartLoneSentinel(t, testbed.RedisOptions{Password: "another"}, "")
	runCases(t, map[string]func() (string, func(route)){
		"first-is-dead":     skips(testbed.FreeAddr(t)),
		"first-is-frozen":   skips(frozen.Addr),
		"first-is-ignorant": skips(watch("other", master).Addr),
		"unknown-master":    reports("misspelt", "masterName: misspelt", good.Addr),
		"wrong-password":    reports("WRONGPASS", "masterName: limits, password: "+password, locked.Addr),
	})
}
