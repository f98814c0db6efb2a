package limits

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// A site is two gateways and their Redis, with a route for each middleware.
type site struct {
	redis    *testbed.Redis
	gateways []*harness.Gateway
}

func startSite(t *testing.T, limiters map[string]string) site {
	server := testbed.StartRedis(t, testbed.RedisOptions{})
	for name := range limiters {
		limiters[name] += ", " + harness.PatientRedis(server.Addr)
	}
	s := site{server, startPair(t, harness.Routes(harness.StartBackend(t, nil), limiters))}
	t.Cleanup(func() { wantQuiet(t, s.gateways...) })
	return s
}

// run tests the middleware of that name.
func (s site) run(t *testing.T, name string, check func(r *route)) {
	t.Run(name, func(t *testing.T) { check(&route{T: t, path: "/" + name, gateways: s.gateways}) })
}

// keys returns the buckets of a route's middleware.
func (s site) keys(r *route) []string { return s.redis.Keys("*:" + r.path[1:] + ":*") }

// keyName follows the recipe in the documentation.
func keyName(middleware, source, value string) string {
	sum := sha256.Sum256([]byte(middleware + "\ndefault\ntokenBucket\n" + source + "\n=" + value))
	return fmt.Sprintf("ratelimiter:1:%s:%s", strings.TrimSuffix(middleware, "@file"), base64.StdEncoding.EncodeToString(sum[:9]))
}

func TestBucketsInRedis(t *testing.T) {
	t.Parallel()
	s := startSite(t, map[string]string{
		"by-address": hourly + "burst: 5",
		"reset":      hourly + "burst: 2, keySource: ['header:X-User-Id']",
		"private":    hourly + "keySource: ['header:X-Api-Key', 'query:key', 'cookie:session']",
		"closed":     "rate: 1, burst: 0",
		"expiring":   "rate: 1, burst: 2, keySource: ['header:X-User-Id']",
	})
	s.run(t, "by-address", func(r *route) {
		start := time.Now()
		r.want(r.send(), ok)
		r.want(r.send(), ok)
		life, err := redis.Int64(s.redis.Try("PTTL", keyName("by-address@file", "ip", "127.0.0.1")))
		testbed.Must(r, err)
		r.wantBetween("seconds until the key expires", float64(life)/1000, 2*3600-secondsSince(start)-0.01, 2*3600+2)
	})
	s.run(t, "reset", func(r *route) {
		r.drain("X-User-Id: bob")
		r.drain("X-User-Id: alice")
		s.redis.Do("DEL", keyName("reset@file", "header:x-user-id", "alice"))
		time.Sleep(time.Second) // for so long a gateway remembers a refusal
		r.want(r.send("X-User-Id: alice"), ok, remaining, "1")
		r.want(r.send("X-User-Id: alice"), ok, remaining, "0")
		r.want(r.send("X-User-Id: bob"), tooMany)
	})
	s.run(t, "private", func(r *route) {
		for _, secret := range []string{"hush", strings.Repeat("hush", 1000)} {
			r.want(r.send("GET ~?key="+secret, "X-Api-Key: "+secret, "Cookie: session="+secret), ok)
		}
		if keys := s.keys(r); len(keys) != 2 || len(keys[0]) != len(keys[1]) || strings.Contains(keys[0]+keys[1], "hush") {
			r.Errorf("the keys are %q, want two of one length that hold no value", keys)
		}
	})
	s.run(t, "closed", func(r *route) {
		r.want(r.send(), tooMany)
		if keys := s.keys(r); len(keys) > 0 {
			r.Errorf("a refusal wrote %q", keys)
		}
	})
	s.run(t, "expiring", func(r *route) {
		testbed.Eventually(r, "a key", func() bool { return r.send().Status == ok && len(s.keys(r)) == 1 })
		testbed.Eventually(r, "the key to expire", func() bool { return len(s.keys(r)) == 0 })
	})
}

func TestPasswordAndDatabase(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t, testbed.RedisOptions{Password: password})
	connection := fmt.Sprintf("endpoints: [%q], password: %s, ", server.Addr, password)
	s := site{server, startPair(t, harness.Routes(harness.StartBackend(t, nil), map[string]string{
		"native": hourly + "burst: 100, redis: {" + connection + "db: 3, timeout: 20s}",
		"pasted": pastedLimit + "redis: {" + connection +
			"db: 5, readTimeout: 20s, writeTimeout: 3s, dialTimeout: 20s, poolSize: 0, minIdleConns: 2, maxActiveConns: 0}",
	}))}
	for _, name := range []string{"native", "pasted"} {
		s.run(t, name, func(r *route) { r.wantBuckets(bucket{"", "", "", ""}) })
	}
	var databases []string
	for _, line := range strings.Fields(server.Text("INFO", "keyspace"))[2:] {
		database, _, _ := strings.Cut(line, ",")
		databases = append(databases, database)
	}
	if want := []string{"db3:keys=1", "db5:keys=1"}; !slices.Equal(databases, want) {
		t.Errorf("Redis holds %q, want %q", databases, want)
	}
	wantQuiet(t, s.gateways...)
}

func TestEditedLimitKeepsItsTokens(t *testing.T) {
	t.Parallel()
	backend, shared := harness.StartBackend(t, nil), harness.PatientRedis(testbed.StartRedis(t, testbed.RedisOptions{}).Addr)
	routes := func(limit string) string {
		return harness.Routes(backend, map[string]string{"memory": limit, "redis": limit + ", " + shared})
	}
	gateway := harness.StartGateway(t, harness.GatewayOptions{Dynamic: routes("rate: 1")})
	r := &route{T: t, gateways: []*harness.Gateway{gateway}}
	for _, step := range []struct {
		limit  string
		status int
		left   string
	}{
		{hourly + "burst: 10", ok, "9"},
		{hourly + "burst: 100", ok, "8"},
		{hourly + "burst: 3, cost: 2", ok, "1"},
		{hourly + "burst: 3, cost: 2", tooMany, "1"},
		{hourly + "burst: 3", ok, "0"}, // the refusal is not remembered
	} {
		gateway.Reload(routes(step.limit))
		for _, r.path = range []string{"/memory", "/redis"} {
			r.want(r.send(), step.status, remaining, step.left)
		}
	}
	wantQuiet(t, gateway)
}
