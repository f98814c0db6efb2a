package testbed

import (
	"net"
	"time"

	"github.com/gomodule/redigo/redis"
)

// RedisOptions chooses a server; the zero value is the pinned Redis with no password.
type RedisOptions struct {
	Program  string // redis-server unless set
	Version  string
	Password string
	Addr     string // a free one unless set
	Args     []string
}

// Redis is a running server that keeps nothing on disk.
type Redis struct {
	*Process
	Addr     string
	Password string // what Do and Try log in with
}

// StartRedis starts a server and waits until it listens.
func StartRedis(t T, options RedisOptions) *Redis {
	t.Helper()
	if options.Program == "" {
		options.Program = "redis-server"
	}
	if options.Addr == "" {
		options.Addr = FreeAddr(t)
	}
	r := &Redis{Addr: options.Addr, Password: options.Password}
	host, port, _ := net.SplitHostPort(r.Addr)
	command := []string{
		Tool(t, options.Program, options.Version),
		"--bind", host, "--port", port, "--save", "", "--requirepass", options.Password,
	}
	r.Process = Start(t, t.TempDir(), nil, append(command, options.Args...)...)
	r.awaitPing()
	return r
}

// Restart brings a killed server back on the same address.
func (r *Redis) Restart() {
	r.Relaunch()
	r.awaitPing()
}

func (r *Redis) awaitPing() {
	r.Await("Redis to answer", func() bool {
		_, err := r.Try("PING")
		return err == nil
	})
}

// Try runs a command on a connection of its own.
func (r *Redis) Try(command string, args ...any) (any, error) {
	conn, err := redis.Dial("tcp", r.Addr, redis.DialPassword(r.Password), redis.DialReadTimeout(10*time.Second))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.Do(command, args...)
}

// Do runs a command that must succeed.
func (r *Redis) Do(command string, args ...any) any {
	r.t.Helper()
	reply, err := r.Try(command, args...)
	Must(r.t, err)
	return reply
}

// Keys returns the names in database 0 that match a pattern.
func (r *Redis) Keys(pattern string) []string {
	r.t.Helper()
	keys, err := redis.Strings(r.Do("KEYS", pattern), nil)
	Must(r.t, err)
	return keys
}

// Text runs a command whose reply is a string.
func (r *Redis) Text(command string, args ...any) string {
	r.t.Helper()
	text, err := redis.String(r.Do(command, args...), nil)
	Must(r.t, err)
	return text
}
