package faults

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// timeout is for tests in which a request has to wait it out.
const timeout = 3 * time.Second

func impatient(addr string) string {
	return limit + fmt.Sprintf("redis: {endpoints: ['%s'], timeout: %s}", addr, timeout)
}

// runCases gives each case a middleware on one pair of gateways, and runs them side by side.
// A case starts its servers, and returns the middleware's options and its test.
func runCases(t *testing.T, cases map[string]func() (options string, test func(route))) {
	limiters, tests := map[string]string{}, map[string]func(route){}
	for name, prepare := range cases {
		limiters[name], tests[name] = prepare()
	}
	gateways := startPair(t, limiters)
	// With t.Parallel the cases would queue behind other tests, while their gateways went on logging.
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(gateways.route(t, name)) }) })
	}
	running.Wait()
}

func TestRestart(t *testing.T) {
	t.Parallel()
	testRestart(t, testbed.RedisOptions{})
}

func testRestart(t *testing.T, options testbed.RedisOptions) {
	options.Password = password
	server := testbed.StartRedis(t, options)
	r := startRoute(t, patient(server.Addr, "password: "+password))
	refused := newClient()
	r.expectPassed(refused, burst)
	r.expectQuiet()

	server.Kill()
	r.expectPassed(refused, 0)
	keep(r.expectLocal)
	r.expectPassed(refused, 0)
	r.expectOutageLog(server.Addr, "refused|reset|EOF")
	expectUp(r, server.Addr, 0)

	server.Restart()
	r.expectRecovery()
	expectUp(r, server.Addr, 1)
	for _, g := range r.gateways {
		g.Await("the return to be logged", func() bool { return len(g.Logged("error", "Redis "+server.Addr+" is back")) == 1 })
	}
}

func expectUp(r route, addr string, want float64) {
	r.t.Helper()
	for _, g := range r.gateways {
		if up := g.Metrics().Find("ratelimiter_redis_up", "server="+addr); len(up) != 1 || up.Sum("ratelimiter_redis_up") != want {
			r.t.Errorf("got %v, want %v", up, want)
		}
	}
}

func TestDownAtStart(t *testing.T) {
	t.Parallel()
	addr := testbed.FreeAddr(t)
	options := limit + harness.PatientRedis(addr)
	gateways := startPair(t, map[string]string{
		"default": options, "local": options + ", onRedisError: local",
		"allow": options + ", onRedisError: allow", "deny": options + ", onRedisError: deny",
	})
	gateways.route(t, "default").expectLocal()
	gateways.route(t, "local").expectLocal()
	client := newClient()
	for turn := range 3 * burst {
		gateways.route(t, "allow").expect(turn, client, -1)
		if status := gateways.route(t, "deny").get(turn, client).Status; status != http.StatusServiceUnavailable {
			t.Fatalf("deny: status %d", status)
		}
	}
	gateways.route(t, "default").expectOutageLog(addr, "refused")

	testbed.StartRedis(t, testbed.RedisOptions{Addr: addr})
	for _, name := range []string{"default", "local", "allow", "deny"} {
		gateways.route(t, name).expectRecovery()
	}
}

func TestSilence(t *testing.T) {
	t.Parallel()
	silent := func(silence func(*testbed.Redis, *harness.Proxy)) func() (string, func(route)) {
		return func() (string, func(route)) {
			server := testbed.StartRedis(t, testbed.RedisOptions{})
			proxy := harness.StartProxy(t, server.Addr)
			return impatient(proxy.Addr), func(r route) {
				refused := newClient()
				r.expectPassed(refused, burst)
				silence(server, proxy)
				expectOnlyTheFirstWait(r)
				r.expectPassed(refused, 0)
				r.expectOutageLog(proxy.Addr, "time")
				server.Thaw()
				proxy.Set(harness.Network{})
				r.expectRecovery()
			}
		}
	}
	runCases(t, map[string]func() (string, func(route)){
		"frozen":     silent(func(server *testbed.Redis, _ *harness.Proxy) { server.Freeze() }),
		"black-hole": silent(func(_ *testbed.Redis, proxy *harness.Proxy) { proxy.Set(harness.Network{BlackHole: true}) }),
		"frozen-at-start": func() (string, func(route)) {
			server := testbed.StartRedis(t, testbed.RedisOptions{})
			server.Freeze()
			return impatient(server.Addr), func(r route) {
				expectOnlyTheFirstWait(r)
				server.Thaw()
				r.expectRecovery()
			}
		},
	})
}

// expectOnlyTheFirstWait tells waiting for no timeout, for one and for two apart; it does not measure speed.
func expectOnlyTheFirstWait(r route) {
	r.t.Helper()
	start := time.Now()
	crowd := harness.Concurrently(r.t, 100, 100, func(i int) *http.Request { return r.request(i, newClient()) })
	if waited, statuses := time.Since(start), harness.Statuses(crowd); waited >= 2*timeout || statuses[http.StatusOK] != len(crowd) {
		r.t.Errorf("the first requests took %v and got %v, with a timeout of %v", waited, statuses, timeout)
	}
	for turn := range 30 {
		start = time.Now()
		r.expect(turn, newClient(), burst-1)
		if waited := time.Since(start); waited >= timeout {
			r.t.Fatalf("a later request waited %v", waited)
		}
		time.Sleep(50 * time.Millisecond)
	}
	r.expectLocal()
}

func TestUnnoticed(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t, testbed.RedisOptions{Password: password})
	r := startRoute(t, patient(server.Addr, "db: 1, password: "+password))
	for name, disturb := range map[string]func(){
		"SCRIPT FLUSH": func() { server.Do("SCRIPT", "FLUSH") },
		"CLIENT KILL":  func() { server.Do("CLIENT", "KILL", "TYPE", "normal") },
		"idle timeout": func() {
			server.Do("CONFIG", "SET", "timeout", 1)
			time.Sleep(2500 * time.Millisecond)
			server.Do("CONFIG", "SET", "timeout", 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := r.gateways.route(t, r.name)
			clients := r.expectSharedByMany()
			disturb()
			// A connection counts as idle only if its end arrives before the next request does.
			r.expectNoFallback()
			time.Sleep(100 * time.Millisecond)
			r.expectAll(0, clients, burst-3)
			r.expectAll(1, clients, burst-4)
			r.expectQuiet()
		})
	}
}

func TestLostReply(t *testing.T) {
	t.Parallel()
	lose := func(cut bool) func() (string, func(route)) {
		return func() (string, func(route)) {
			proxy := harness.StartProxy(t, testbed.StartRedis(t, testbed.RedisOptions{}).Addr)
			return impatient(proxy.Addr), func(r route) {
				client := newClient()
				r.expect(0, client, burst-1)
				r.expect(1, client, burst-2)
				proxy.Set(harness.Network{Reply: func([]byte) []byte {
					proxy.Set(harness.Network{}) // a second attempt would get through
					if cut {
						proxy.Cut()
					}
					return nil
				}})
				if status := r.get(0, client).Status; status != http.StatusOK {
					r.t.Fatalf("status %d", status)
				}
				r.expectRecovery()
				r.expect(1, client, burst-4)
			}
		}
	}
	runCases(t, map[string]func() (string, func(route)){"silently": lose(false), "with-the-connection": lose(true)})
}

func TestErrorReplies(t *testing.T) {
	t.Parallel()
	type action func(*testbed.Redis)
	run := func(command string, args ...any) action {
		return func(server *testbed.Redis) { server.Do(command, args...) }
	}
	// stall starts a command that keeps the server answering with the given error.
	stall := func(reply, command string, args ...any) action {
		return func(server *testbed.Redis) {
			go func() { _, _ = server.Try(command, args...) }()
			server.Await(reply, func() bool {
				_, err := server.Try("EXISTS", "key")
				return err != nil && strings.HasPrefix(err.Error(), reply)
			})
		}
	}
	awaitWritable := func(server *testbed.Redis) {
		server.Await("Redis to take writes", func() bool {
			_, err := server.Try("SET", "key", "value")
			return err == nil
		})
	}
	masterHost, masterPort, _ := net.SplitHostPort(testbed.FreeAddr(t))
	_, busPort, _ := net.SplitHostPort(testbed.FreeAddr(t))

	cases := map[string]func() (string, func(route)){}
	for cause, c := range map[string]struct {
		args                  []string
		prepare, begin, clear action
	}{
		"READONLY":   {begin: run("REPLICAOF", masterHost, masterPort), clear: run("REPLICAOF", "NO", "ONE")},
		"OOM":        {begin: run("CONFIG", "SET", "maxmemory", 1), clear: run("CONFIG", "SET", "maxmemory", 0)},
		"NOREPLICAS": {begin: run("CONFIG", "SET", "min-replicas-to-write", 1), clear: run("CONFIG", "SET", "min-replicas-to-write", 0)},
		"NOPERM":     {begin: run("ACL", "SETUSER", "gateway", "-evalsha", "-eval"), clear: run("ACL", "SETUSER", "gateway", "+@all")},
		"WRONGPASS": {
			begin: func(server *testbed.Redis) {
				server.Do("ACL", "SETUSER", "gateway", "resetpass", ">another")
				server.Do("CLIENT", "KILL", "USER", "gateway")
			},
			clear: run("ACL", "SETUSER", "gateway", ">"+password),
		},
		"BUSY": {args: []string{"--busy-reply-threshold", "500"}, begin: stall("BUSY", "EVAL", "while true do end", 0), clear: run("SCRIPT", "KILL")},
		"LOADING": {
			args:    []string{"--enable-debug-command", "yes", "--key-load-delay", "2000", "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no"},
			prepare: run("DEBUG", "POPULATE", 20000, "filler", 1024),
			begin:   stall("LOADING", "DEBUG", "RELOAD"), clear: run("CONFIG", "SET", "key-load-delay", 0),
		},
		"CLUSTERDOWN": {
			args:    []string{"--cluster-enabled", "yes", "--cluster-port", busPort},
			prepare: run("CLUSTER", "ADDSLOTSRANGE", 0, harness.Slots-1),
			begin:   run("CLUSTER", "DELSLOTS", 0), clear: run("CLUSTER", "ADDSLOTS", 0),
		},
	} {
		cases[cause] = func() (string, func(route)) {
			server := testbed.StartRedis(t, testbed.RedisOptions{Args: c.args})
			server.Do("ACL", "SETUSER", "gateway", "on", ">"+password, "~*", "+@all")
			if c.prepare != nil {
				c.prepare(server)
				awaitWritable(server)
			}
			return patient(server.Addr, "username: gateway, password: "+password), func(r route) {
				refused := newClient()
				r.expectPassed(refused, burst)
				c.begin(server)
				keep(r.expectLocal)
				r.expectPassed(refused, 0)
				c.clear(server)
				awaitWritable(server)
				r.expectRecovery()
				r.expectOutageLog(server.Addr, cause)
			}
		}
	}
	runCases(t, cases)
}
