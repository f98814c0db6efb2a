package ratelimiter

import (
	"net"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"sort"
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
	if options.URL != "" && v.expandURL(urlOption, &options) {
		secured = true
	}

	path := "redis."
	if urlOption == urlVariable {
		path = urlVariable + ": "
	}
	s := &redis.Settings{MasterName: strings.TrimSpace(sentinel.MasterName)}
	s.Login = redis.Login{Username: options.Username, Password: options.Password}
	s.SentinelLogin = redis.Login{Username: sentinel.Username, Password: sentinel.Password}
	if s.MasterName == "" && sentinel.Username+sentinel.Password != "" {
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
	if strings.ContainsAny(text, "@/") {
		v.fail(option, "got a URL or credentials; expected host:port (a URL goes in redis.url)")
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
	_, notAddress := netip.ParseAddr(host)
	_, badPort := net.LookupPort("tcp", port)
	if notAddress != nil && !hostName.MatchString(host) || badPort != nil || strings.Trim(port, "0123456789") != "" || strings.Trim(port, "0") == "" {
		v.reject(option, text, "expected host:port, with a port from 1 to 65535")
	}
	return net.JoinHostPort(host, port)
}

// expandURL moves what options.URL holds into the other options, and reports whether it asks for TLS.
// Its messages never show the URL: a password that is not percent-encoded can end up in any part of it.
func (v *validator) expandURL(option string, options *Redis) bool {
	u, err := url.Parse(strings.TrimSpace(options.URL))
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" ||
		u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		v.fail(option, "expected redis://[user:password@]host[:port][/db] or rediss://..., with special characters percent-encoded")
		return false
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		v.fail(option, "expected a query such as ?keyPrefix=staging&timeout=100ms, with special characters percent-encoded")
	}
	if len(options.Endpoints) > 0 {
		v.fail(option, "redis.endpoints is set too; expected only one of them")
	}
	options.Endpoints = []string{u.Host}
	if u.User != nil {
		password, hasPassword := u.User.Password()
		if !hasPassword && options.Password == "" && !query.Has("password") {
			v.fail(option, "what stands before @ could be a user or a password; expected user:password@ or :password@")
		}
		v.setFromURL(option, options, "username", u.User.Username())
		v.setFromURL(option, options, "password", password)
	}
	v.setFromURL(option, options, "db", strings.Trim(u.Path, "/"))

	secured := u.Scheme == "rediss"
	var names []string
	for name := range query {
		names = append(names, name)
	}
	sort.Strings(names)
	for _, name := range names {
		secured = secured || strings.HasPrefix(strings.ToLower(name), "tls.")
		for _, value := range query[name] {
			v.setFromURL(option, options, name, value)
		}
	}
	return secured
}

func (v *validator) setFromURL(option string, options *Redis, name, value string) {
	fields := map[string]*string{
		"username": &options.Username, "password": &options.Password, "db": &options.DB,
		"timeout": &options.Timeout, "dialTimeout": &options.DialTimeout, "poolSize": &options.PoolSize,
		"keyPrefix": &options.KeyPrefix, "readTimeout": &options.ReadTimeout, "writeTimeout": &options.WriteTimeout,
		"minIdleConns": &options.MinIdleConns, "maxActiveConns": &options.MaxActiveConns,
		"tls.ca": &options.TLS.CA, "tls.cert": &options.TLS.Cert, "tls.key": &options.TLS.Key,
		"sentinel.masterName": &options.Sentinel.MasterName,
		"sentinel.username":   &options.Sentinel.Username, "sentinel.password": &options.Sentinel.Password,
	}
	names := []string{"endpoints", "tls.insecureSkipVerify"}
	for field := range fields {
		names = append(names, field)
	}
	sort.Strings(names)
	index, err := scalar.Keyword(name, names)
	switch {
	case err != nil:
		v.reject(option, name, "unknown option in the query: "+err.Error())
	case value == "":
	case names[index] == "endpoints":
		options.Endpoints = append(options.Endpoints, value)
	case names[index] == "tls.insecureSkipVerify":
		options.TLS.InsecureSkipVerify = v.boolean(option+": tls.insecureSkipVerify", value, false)
	case *fields[names[index]] != "":
		v.fail(option, "sets "+names[index]+", which is set elsewhere too; expected it once")
	default:
		field := fields[names[index]]
		*field = value
	}
}
