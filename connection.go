package ratelimiter

import (
	"net"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/scalar"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

const urlVariable = "RATELIMITER_REDIS_URL"

var hostName = regexp.MustCompile(`^[0-9A-Za-z_.-]+$`)

// connection returns nil if buckets live in memory.
func (v *validator) connection(config *Config) *redis.Settings {
	inMemory := v.keyword("store", config.Store, []string{"redis", "memory"}) == 1
	var settings *redis.Settings
	if config.Redis != nil {
		settings = v.redisSettings(*config.Redis, "redis.url", inMemory)
	} else if address := os.Getenv(urlVariable); !inMemory && strings.TrimSpace(address) != "" {
		settings = v.redisSettings(Redis{URL: address}, urlVariable, false)
	} else if config.Store != "" && !inMemory {
		v.reject("store", config.Store, "there is no connection; expected redis.endpoints, redis.url or "+urlVariable)
	}
	if inMemory {
		return nil
	}
	return settings
}

func (v *validator) redisSettings(options Redis, urlOption string, unused bool) *redis.Settings {
	v.known("redis.", options.Unknown, reflect.TypeOf(Redis{}))
	// Copies, because the URL adds to them and the Config is the caller's.
	secured := options.TLS != nil
	tls := new(TLS)
	if secured {
		*tls = *options.TLS
	}
	sentinel := new(Sentinel)
	if options.Sentinel != nil {
		*sentinel = *options.Sentinel
	}
	options.TLS = tls
	options.Sentinel = sentinel
	v.known("redis.tls.", tls.Unknown, reflect.TypeOf(TLS{}))
	v.known("redis.sentinel.", sentinel.Unknown, reflect.TypeOf(Sentinel{}))
	in := &connectionOptions{Redis: &options, hasTLS: secured}
	in.password = v.secret("redis.password", options.Password)
	in.sentinelPassword = v.secret("redis.sentinel.password", sentinel.Password)
	if address := v.secret(urlOption, options.URL); address != "" {
		// A password that is not percent-encoded can end up in any part of a URL.
		v.discreet = true
		secured = v.expandURL(urlOption, address, in) || secured
	}

	path := "redis."
	if urlOption == urlVariable {
		path = urlVariable + ": "
	}
	s := &redis.Settings{MasterName: strings.TrimSpace(sentinel.MasterName)}
	s.Login = redis.Login{Username: options.Username, Password: in.password}
	s.SentinelLogin = redis.Login{Username: sentinel.Username, Password: in.sentinelPassword}
	if s.MasterName == "" && sentinel.Username+in.sentinelPassword != "" {
		v.fail(path+"sentinel.masterName", "missing; expected the name under which the Sentinels know the master")
	}
	for _, endpoint := range scalar.List(options.Endpoints) {
		s.Endpoints = append(s.Endpoints, v.endpoint(path+"endpoints", endpoint, s.MasterName != ""))
	}
	if len(s.Endpoints) == 0 && !unused {
		v.fail("redis.endpoints", "missing; expected it or redis.url, since a redis section inherits nothing from "+urlVariable)
	}
	s.DB = int(v.whole(path+"db", options.DB, 0, 0, 1<<31-1))
	timeout := v.translateTimeout(path, &options)
	s.Timeout = v.duration(timeout.option, timeout.text, 250*time.Millisecond, time.Minute)
	s.DialTimeout = v.duration(path+"dialTimeout", unsetIfZero(options.DialTimeout), 5*time.Second, time.Minute)
	s.PoolSize = int(v.whole(path+"poolSize", unsetIfZero(options.PoolSize), 8, 1, 10000))
	s.KeyPrefix = v.keyPrefix(path+"keyPrefix", options.KeyPrefix)

	s.TLS = redis.TLS{Enabled: secured, CA: tls.CA, Cert: tls.Cert, Key: tls.Key, SkipVerify: tls.InsecureSkipVerify}
	if _, err := s.TLS.Config(); err != nil && v.err == nil {
		v.err = err
	}
	v.discreet = false
	return s
}

func (v *validator) keyPrefix(option, text string) string {
	if text == "" {
		return "ratelimiter"
	}
	if len(text) > store.MaxKeyPrefix || strings.ContainsAny(text, "{}") {
		v.reject(option, text, "expected at most 100 bytes and no braces, which would put all buckets on one node of a Cluster")
	}
	return text
}

// endpoint returns host:port, with the usual port if there is none.
func (v *validator) endpoint(option, text string, sentinel bool) string {
	if strings.ContainsAny(text, "@/=") {
		v.fail(option, "got a URL, credentials or options; expected host:port (a URL goes in redis.url)")
		return ""
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
		port = "6379"
		if sentinel {
			port = "26379"
		}
		if strings.HasSuffix(host, ":6379") || strings.HasSuffix(host, ":26379") {
			v.reject(option, text, "the end could be a port or part of the address; expected brackets, as in [::1]:6379")
		}
	}
	if strings.Trim(host, "0123456789") == "" {
		v.reject(option, text, "expected host:port, with a host")
	}
	_, notAddress := netip.ParseAddr(host)
	number, badPort := strconv.ParseUint(port, 10, 16)
	if notAddress != nil && !hostName.MatchString(host) || badPort != nil || number == 0 {
		v.reject(option, text, "expected host:port, with a port from 1 to 65535")
	}
	return net.JoinHostPort(host, port)
}
