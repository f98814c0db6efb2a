package redis

import (
	"errors"
	"hash/crc32"
	"net"
	"strconv"
	"strings"

	redigo "github.com/gomodule/redigo/redis"
)

const (
	slotCount = 16384

	// TagCount is the number of hash tags, and so the most masters that buckets spread over.
	TagCount = 48
)

// hashTags are part of the stored format. Each falls on slotOf its index, so they lie evenly over the slots.
var hashTags = strings.Fields(`
	oMf fJH fgG d4U dnJ dCE ah1 bFE bkJ alq arf hFP e16 gKk fvE e5v
	eoi dRG ay3 bWG bzH hdJ acd aNk eF8 fhL fEC dRY dLN daA aJ5 bdA
	bIN aNu aPb a9e fgY fyN fTA eSz eMm dpC bkT buC bXL hFN hXY alo`)

var (
	errNoSlots    = errors.New("the Cluster has no slots assigned")
	errMoving     = errors.New("its keys are being moved, or their server is not known yet")
	errSlotsShape = errors.New("unexpected reply to CLUSTER SLOTS")
)

func slotOf(tag int) int {
	return (2*tag + 1) * slotCount / (2 * TagCount)
}

// TagOf picks the hash tag for a group of keys.
func TagOf(group string) int {
	return int(crc32.ChecksumIEEE([]byte(group)) % TagCount)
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
	masters := make([]string, TagCount)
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

// redirect follows "MOVED slot host:port" for good and "ASK slot host:port" for this call.
// TRYAGAIN means that a slot is being moved and the call's keys do not all exist on one side.
func redirect(c *Client, from *server, call *Call, reply error) {
	fields := strings.Fields(reply.Error())
	target := fields[len(fields)-1]
	colon := strings.LastIndexByte(target, ':')
	if fields[0] == "TRYAGAIN" || colon < 0 || call.Tag == NoTag || call.hops >= maxHops {
		giveBack(call)
		return
	}
	to := serverAt(c, nodeAddr(target[:colon], target[colon+1:], from.addr))
	call.prelude = askingCommand
	if fields[0] == "MOVED" {
		call.prelude = ""
		c.stale = true
		c.shards[call.Tag] = to
		setLanes(c)
	}
	resend(c, to, call)
}

// setLanes gives each tag the first tag of its server.
func setLanes(c *Client) {
	c.lanesVersion++
	c.lanes = nil
	if len(c.shards) == 1 {
		return
	}
	c.lanes = make([]int, TagCount)
	for tag, s := range c.shards {
		first := 0
		for c.shards[first] != s {
			first++
		}
		c.lanes[tag] = first
	}
}

// acceptTagged returns the server of the first call that fits the topology, and the calls that belong there.
func acceptTagged(c *Client, calls []*Call) (*server, []*Call) {
	s := c.shards[0]
	var accepted []*Call
	for _, call := range calls {
		if c.lanes == nil && call.Tag == NoTag {
			accepted = append(accepted, call)
		} else if c.lanes != nil && call.Tag != NoTag && (len(accepted) == 0 || c.shards[call.Tag] == s) {
			s = c.shards[call.Tag]
			accepted = append(accepted, call)
		} else {
			giveBack(call)
		}
	}
	return s, accepted
}

// ReportMoving records that a request has given up on a slot that is being moved.
func ReportMoving(c *Client, tag int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reportError(c, c.shards[tag%len(c.shards)], "turned a request away until redis.timeout", errMoving)
}

// IsCluster reports whether the client has found a Cluster.
func IsCluster(c *Client) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lanes != nil
}
