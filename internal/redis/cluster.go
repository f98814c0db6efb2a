package redis

import (
	"errors"
	"hash/crc32"
	"net"
	"strconv"
	"strings"

	redigo "github.com/gomodule/redigo/redis"
)

const slotCount = 16384

// hashTags are part of the stored format. Each falls on slotOf its index, so they lie evenly over the slots.
var hashTags = strings.Fields(`
	oMf fJH fgG d4U dnJ dCE ah1 bFE bkJ alq arf hFP e16 gKk fvE e5v
	eoi dRG ay3 bWG bzH hdJ acd aNk eF8 fhL fEC dRY dLN daA aJ5 bdA
	bIN aNu aPb a9e fgY fyN fTA eSz eMm dpC bkT buC bXL hFN hXY alo`)

var (
	errNoSlots    = errors.New("the Cluster has no slots assigned")
	errSlotsShape = errors.New("unexpected reply to CLUSTER SLOTS")
)

func slotOf(tag int) int {
	return (2*tag + 1) * slotCount / (2 * len(hashTags))
}

func tagOf(group string) int {
	return int(crc32.ChecksumIEEE([]byte(group)) % uint32(len(hashTags)))
}

// askSlots returns the master of each hash tag ("" if it has none), or nil if addr is not in a Cluster.
func askSlots(conn redigo.Conn, addr string, wasCluster bool) ([]string, error) {
	reply, err := conn.Do("CLUSTER", "SLOTS")
	if err != nil {
		if conn.Err() == nil && meansNoCluster(err, wasCluster) {
			return nil, nil
		}
		return nil, err
	}
	ranges, _ := reply.([]interface{})
	if len(ranges) == 0 {
		return nil, errNoSlots
	}
	masters := make([]string, len(hashTags))
	for _, item := range ranges {
		if !assignRange(masters, item, addr) {
			return nil, errSlotsShape
		}
	}
	return masters, nil
}

// meansNoCluster tells a server that lacks or forbids the command from one that is loading, busy or full.
func meansNoCluster(err error, wasCluster bool) bool {
	if wasCluster {
		return strings.Contains(err.Error(), "cluster support disabled")
	}
	code := errorCode(err)
	return code == "NOPERM" || code == "ERR" && !strings.Contains(err.Error(), "max number of clients")
}

// assignRange reads one item of CLUSTER SLOTS: first slot, last slot, master, replicas.
func assignRange(masters []string, item interface{}, asked string) bool {
	fields, _ := item.([]interface{})
	if len(fields) < 3 {
		return false
	}
	first, _ := fields[0].(int64)
	last, _ := fields[1].(int64)
	master, _ := fields[2].([]interface{})
	if len(master) < 2 {
		return false
	}
	host, _ := master[0].([]byte)
	port, _ := master[1].(int64)
	for tag := range masters {
		if slot := int64(slotOf(tag)); first <= slot && slot <= last {
			masters[tag] = nodeAddr(string(host), strconv.FormatInt(port, 10), asked)
		}
	}
	return true
}

// nodeAddr joins what a node announced. An empty host means the host that was asked, and "?" an unknown node.
func nodeAddr(host, port, asked string) string {
	if host == "?" {
		return ""
	}
	if host == "" {
		host, _, _ = net.SplitHostPort(asked)
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), port)
}

func isRedirection(code string) bool {
	return code == "MOVED" || code == "ASK" || code == "TRYAGAIN"
}

func isUnassigned(err error) bool {
	return strings.HasPrefix(err.Error(), "CLUSTERDOWN Hash slot not served")
}

// redirect follows "MOVED slot host:port" for good and "ASK slot host:port" for this batch.
func redirect(c *Client, from *server, b *Batch, reply error) {
	fields := strings.Fields(reply.Error())
	target := fields[len(fields)-1]
	colon := strings.LastIndexByte(target, ':')
	if fields[0] == "TRYAGAIN" || colon < 0 || b.hops >= maxHops {
		giveBack([]*Batch{b})
		return
	}
	to := serverAt(c, nodeAddr(target[:colon], target[colon+1:], from.addr))
	b.asking = fields[0] == "ASK"
	if !b.asking {
		c.stale = true
		for _, sh := range c.shards {
			if sh.tag == b.tag {
				sh.server = to
			}
		}
	}
	resend(c, to, b)
}

// IsCluster reports whether the client has found a Cluster.
func IsCluster(c *Client) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cluster
}
