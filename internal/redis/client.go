// Package redis runs one Lua script, in batches, on a single server, a Sentinel
// master or a Cluster. It knows which servers are down and never waits for those.
//
// The script gets the keys of a batch in KEYS and their data, joined, in ARGV[1].
// It answers with one string of little-endian doubles: one for the batch, then
// ValuesPerKey for each key. Called with one key and no data, it must attempt
// a write that changes nothing, which is how a server is probed.
//
// Code on the request path uses functions, not methods: Yaegi takes over four
// times as long to call a method.
package redis

import (
	"context"
	"fmt"
	"sync"
	"time"

	redigo "github.com/gomodule/redigo/redis"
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
	timeout  time.Duration

	script  string
	hash    string
	evalSHA string // the encoded start of a call by hash
	eval    string // the same by source

	mu      sync.Mutex
	shards  []*shard // one, or on a Cluster one for each hash tag
	cluster bool
	servers map[string]*server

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

// shard is a set of keys that may meet in one call of the script.
type shard struct {
	tag    string
	server *server
	batch  *Batch // the latest
}

// server is one Redis process. Client.mu guards it.
type server struct {
	addr    string
	links   []*link
	dialing int
	open    []*Batch // still taking requests
	parked  []*Batch // waiting for a connection

	down    bool
	retired bool // no longer part of the topology
	stats   *Stats
	notices logBudget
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
	first := &server{addr: settings.Endpoints[0], stats: newStats()}
	only := &shard{server: first}
	return &Client{
		settings: settings,
		id:       id,
		timeout:  settings.Timeout,
		script:   script,
		hash:     hash,
		evalSHA:  bulk("EVALSHA") + bulk(hash),
		eval:     bulk("EVAL") + bulk(script),
		shards:   []*shard{only},
		servers:  map[string]*server{first.addr: first},
	}
}
