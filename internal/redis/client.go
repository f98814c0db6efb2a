// Package redis runs one Lua script on a single server, a Sentinel
// master or a Cluster. It knows which servers are down and never waits for those.
//
// The script gets the keys of a call in KEYS and their data, joined, in ARGV[1].
// It answers with one string of little-endian doubles: one for the call, then
// ValuesPerKey for each key. Called with one key and no data, it must attempt
// a write that changes nothing, which is how a server is probed.
package redis

import (
	"context"
	"fmt"
	"sync"
	"time"

	redigo "github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

// Settings say how to reach Redis. Equal settings share one Client.
type Settings struct {
	Endpoints []string
	Login     Login
	DB        int
	TLS       TLS

	MasterName    string // set if the endpoints are Sentinels
	SentinelLogin Login

	Timeout     time.Duration
	DialTimeout time.Duration
	PoolSize    int
	KeyPrefix   string
}

// Login is a user and password; both may be empty.
type Login struct {
	Username string
	Password string
}

// Client holds the connections to one Redis deployment.
type Client struct {
	settings Settings
	id       string
	timeout  float64 // on the clock

	script  string
	hash    string
	evalSHA string // the encoded start of a call by hash
	eval    string // the same by source

	mu           sync.Mutex
	shards       []*server // one, or on a Cluster the master of each hash tag
	lanes        []int     // see Route; replaced, never changed
	lanesVersion int
	servers      map[string]*server

	located  bool // the topology has been seen at least once
	stale    bool // a reply showed that it has changed
	locating int
	turn     int // which address is asked about it first
	sentinel redigo.Conn
	notices  logBudget // for trouble that is not one server's

	owner   context.Context // ends when the latest configuration to name this client does
	used    bool
	running bool
}

// server is one Redis process. Client.mu guards it.
type server struct {
	addr    string
	writing sync.Mutex // taken before Client.mu; keeps calls in the order of their replies

	links   []*link
	dialing int
	parked  []*Call // waiting for a connection

	watched   bool
	written   bool // since the last check of the timeout
	nearUntil float64

	down    bool
	retired bool // no longer part of the topology
	stats   *Stats
	notices logBudget
}

func newServer(addr string) *server {
	return &server{addr: addr, stats: newStats()}
}

var (
	clientsMu sync.Mutex
	clients   = map[string]*Client{}
)

// Open returns the client for these settings, which connects in the background.
// Its connections close once ctx has ended and requests have stopped.
func Open(ctx context.Context, settings Settings, script string) *Client {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	hash := redigo.NewScript(0, script).Hash()
	id := fmt.Sprintf("%s %#v", hash, settings)
	c := clients[id]
	if c == nil {
		c = newClient(id, settings, script, hash)
		clients[id] = c
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owner = ctx
	c.used = true
	wake(c)
	return c
}

func newClient(id string, settings Settings, script, hash string) *Client {
	// Until the topology is known, the first endpoint stands for all of it.
	first := newServer(settings.Endpoints[0])
	return &Client{
		settings: settings,
		id:       id,
		timeout:  clock.Span(settings.Timeout),
		script:   script,
		hash:     hash,
		evalSHA:  bulk("EVALSHA") + bulk(hash),
		eval:     bulk("EVAL") + bulk(script),
		shards:   []*server{first},
		servers:  map[string]*server{first.addr: first},
	}
}
