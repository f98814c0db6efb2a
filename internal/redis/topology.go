package redis

import (
	"fmt"
	"log"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

// locate finds out which servers hold the keys.
func locate(c *Client, candidates []string, wasCluster bool) {
	defer guard.Survive()
	defer endLocate(c)
	if master := pollSentinel(c); master != "" {
		setMasters(c, []string{master})
		return
	}
	var failure error
	for _, addr := range candidates {
		masters, err := askMasters(c, addr, wasCluster)
		if err == nil {
			setMasters(c, masters)
			return
		}
		if failure == nil {
			failure = err
			if len(candidates) > 1 || c.settings.MasterName != "" {
				failure = fmt.Errorf("asking %s for the master: %w", addr, err)
			}
		}
	}
	failLocate(c, failure)
}

// startLocate begins with another candidate each time, so that one that hangs does not hold up the rest.
func startLocate(c *Client) {
	var candidates []string
	if c.lanes != nil {
		for addr, s := range c.servers {
			if !s.down {
				candidates = append(candidates, addr)
			}
		}
	}
	endpoints := c.settings.Endpoints
	for i := range endpoints {
		candidates = append(candidates, endpoints[(c.turn+i)%len(endpoints)])
	}
	c.turn++
	c.locating++
	c.stale = false
	go locate(c, candidates, c.lanes != nil)
}

func endLocate(c *Client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.locating--
}

// askMasters returns one address, or for a Cluster one for each hash tag.
func askMasters(c *Client, addr string, wasCluster bool) ([]string, error) {
	if c.settings.MasterName != "" {
		l, err := dial(c, addr, c.settings.SentinelLogin)
		if err != nil {
			return nil, err
		}
		master, err := askSentinel(c, l.conn)
		return []string{master}, err
	}
	l, err := dial(c, addr, c.settings.Login)
	if err != nil {
		return nil, err
	}
	masters, err := askSlots(l.conn, addr, wasCluster)
	_ = l.socket.Close()
	if err == nil && masters == nil {
		// Whichever endpoint answered, all gateways must choose the same one.
		masters = []string{c.settings.Endpoints[0]}
	}
	return masters, err
}

func failLocate(c *Client, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.located {
		markDown(c, c.shards[0], cause)
	} else if c.settings.MasterName != "" && due(&c.notices) {
		log.Printf("ratelimiter: no Sentinel answers, so a failover would go unnoticed: %s", redact(c, cause))
	}
}

func setMasters(c *Client, masters []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running {
		return
	}
	cluster := len(masters) > 1
	if !c.located && !cluster && c.settings.MasterName == "" && len(c.settings.Endpoints) > 1 {
		log.Printf("ratelimiter: Redis %s is not in a Cluster and redis.sentinel.masterName is not set: the other endpoints go unused", masters[0])
	}
	c.located = true

	wanted := map[string]bool{}
	for _, addr := range masters {
		wanted[addr] = true
	}
	wasDown := map[string]bool{}
	for addr, s := range c.servers {
		// Calls made for one server lack the hash tags that a Cluster needs.
		if !wanted[addr] || cluster != (c.lanes != nil) {
			wasDown[addr] = s.down
			retire(c, s)
		}
	}

	c.shards = nil
	for _, addr := range masters {
		c.shards = append(c.shards, serverAt(c, addr))
	}
	setLanes(c)
	for _, s := range c.servers {
		if len(s.links) == 0 && s.dialing == 0 {
			startConnect(c, s)
		}
	}
	for addr, down := range wasDown {
		if down {
			log.Printf("ratelimiter: Redis %s is back in service or replaced: %d master(s) found", addr, len(wanted))
		}
	}
}

// serverAt gives keys without a master a server that is down for good, and has the topology looked up again.
func serverAt(c *Client, addr string) *server {
	if addr == "" {
		c.stale = true
		if due(&c.notices) {
			log.Print("ratelimiter: some slots of the Redis Cluster have no master, so onRedisError applies to their keys")
		}
		nobody := newServer("")
		nobody.down = true
		return nobody
	}
	s := c.servers[addr]
	if s == nil {
		s = newServer(addr)
		c.servers[addr] = s
	}
	return s
}

// retire takes a server out of use. Calls in flight still get their replies.
func retire(c *Client, s *server) {
	delete(c.servers, s.addr)
	s.retired = true
	giveBack(s.parked...)
	s.parked = nil
	for _, l := range s.links {
		if len(l.pending) == 0 {
			closeLink(s, l)
		}
	}
}
