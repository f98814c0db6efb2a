package redis

import (
	"log"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

const (
	tick = 500 * time.Millisecond

	// Attempts overlap, so that one lost in a black hole does not delay recovery.
	maxLocating = 8

	spareLinkTicks = 20
	// Traefik ends a configuration's context before the next one exists, and goes on serving meanwhile.
	endedTicks = 6
	// Traefik 2.11 never ends it, which leaves only idleness to go by.
	unknownTicks = 60
)

// wake starts the upkeep of a client that is new or was released. The caller holds Client.mu.
func wake(c *Client) {
	if !c.running {
		c.running = true
		startLocate(c)
		go keepUp(c)
	}
}

func keepUp(c *Client) {
	idleTicks := 0
	for running := true; running; {
		time.Sleep(tick)
		running = tend(c, &idleTicks)
	}
}

// tend does one round of upkeep and reports whether there is to be another.
func tend(c *Client, idleTicks *int) (running bool) {
	running = true
	defer guard.Survive()
	clientsMu.Lock()
	defer clientsMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()

	*idleTicks++
	if c.used {
		c.used = false
		*idleTicks = 0
	}
	if c.owner.Err() != nil && *idleTicks > endedTicks || c.owner.Done() == nil && *idleTicks > unknownTicks {
		release(c)
		running = false
		return
	}
	if clients[c.id] == nil {
		clients[c.id] = c
	}

	anyDown := false
	for _, s := range c.servers {
		anyDown = anyDown || s.down
		tendServer(c, s)
	}
	if anyDown {
		// It may be the Sentinel that is cut off.
		dropSentinel(c)
	}
	unsure := !c.located || c.stale || c.settings.MasterName != "" || c.lanes != nil && anyDown
	if unsure && c.locating < maxLocating {
		startLocate(c)
	}
	return
}

func tendServer(c *Client, s *server) {
	if c.located && len(s.links) == 0 && (s.dialing == 0 || s.down && s.dialing < c.settings.PoolSize) {
		startConnect(c, s)
	}
	for i, l := range s.links {
		l.idleTicks++
		if i > 0 && l.idleTicks > spareLinkTicks && len(l.pending) == 0 {
			closeLink(s, l)
		}
	}
}

// release closes everything. A late request wakes the client again.
func release(c *Client) {
	c.running = false
	if clients[c.id] == c {
		delete(clients, c.id)
	}
	dropSentinel(c)
	for _, s := range c.servers {
		closeAll(s)
		s.down = false
	}
}

func closeAll(s *server) {
	for _, l := range s.links {
		closeLink(s, l)
	}
	finishAll(s.parked)
	s.parked = nil
}

func startConnect(c *Client, s *server) {
	tag := "" // for the probe: if possible, one that the server holds
	for i := range c.lanes {
		if i == 0 || c.shards[i] == s {
			tag = braced(i)
		}
	}
	s.dialing++
	go connect(c, s, tag, len(s.links))
}

// connect gives a server one connection more than it had, and so also finds out whether it is up.
func connect(c *Client, s *server, tag string, had int) {
	defer guard.Survive()
	defer endConnect(c, s)
	l, err := dialMaster(c, s.addr, tag)
	if err != nil {
		failConnect(c, s, err)
		return
	}
	if parked := adopt(c, s, l, had); len(parked) > 0 {
		writeLater(c, s, parked)
	}
}

func endConnect(c *Client, s *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.dialing--
}

func failConnect(c *Client, s *server, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(s.links) == 0 {
		markDown(c, s, cause)
	}
}

func adopt(c *Client, s *server, l *link, had int) []*Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running || s.retired || len(s.links) > had {
		_ = l.socket.Close()
		return nil
	}
	s.links = append(s.links, l)
	go read(c, s, l)
	if s.down {
		s.down = false
		if spend(&s.notices) {
			log.Printf("ratelimiter: Redis %s is back; limits are shared again", s.addr)
		}
	}
	parked := s.parked
	s.parked = nil
	return parked
}

// markDown ends all that waits for a server, and keeps requests away until a probe succeeds.
func markDown(c *Client, s *server, cause error) {
	closeAll(s)
	if s.retired || !c.running {
		return
	}
	s.stats.Errors++
	if s.down && due(&s.notices) || !s.down && spend(&s.notices) {
		log.Printf("ratelimiter: Redis %s is unavailable, so onRedisError applies: %s", s.addr, redact(c, cause))
	}
	s.down = true
}

// Released reports whether the client has closed its connections for want of use.
func Released(c *Client) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.running
}
