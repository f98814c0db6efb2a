package harness

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// MasterName is what the Sentinel calls its master.
const MasterName = "limits"

// Sentinel is a master, its replica, and one Sentinel that watches them.
type Sentinel struct {
	*testbed.Redis // the Sentinel itself
	Servers        []*testbed.Redis

	t testbed.T
}

// StartSentinel starts the three, and waits until a failover could succeed. The options are those of the
// master and the replica; password is the Sentinel's own, and may be empty.
func StartSentinel(t testbed.T, options testbed.RedisOptions, password string) *Sentinel {
	t.Helper()
	options.Args = append([]string{"--masterauth", options.Password, "--repl-diskless-sync-delay", "0"}, options.Args...)
	master, replica := testbed.StartRedis(t, options), testbed.StartRedis(t, options)
	Follow(t, replica, master)

	config := fmt.Sprintf("sentinel monitor %[1]s %[2]s 1\nsentinel down-after-milliseconds %[1]s 2000\nsentinel failover-timeout %[1]s 3000\n",
		MasterName, strings.Replace(master.Addr, ":", " ", 1))
	if options.Password != "" {
		config += fmt.Sprintf("sentinel auth-pass %s %q\n", MasterName, options.Password)
	}
	options.Password = password
	s := &Sentinel{Redis: StartLoneSentinel(t, options, config), Servers: []*testbed.Redis{master, replica}, t: t}
	s.AwaitReplica()
	return s
}

// StartLoneSentinel starts a Sentinel with the given lines of configuration, and no server for it to watch.
func StartLoneSentinel(t testbed.T, options testbed.RedisOptions, config string) *testbed.Redis {
	t.Helper()
	sentinel := &testbed.Redis{Addr: testbed.FreeAddr(t), Password: options.Password}
	host, port, _ := net.SplitHostPort(sentinel.Addr)
	dir := t.TempDir()
	path := filepath.Join(dir, "sentinel.conf")
	testbed.Must(t, os.WriteFile(path, fmt.Appendf(nil, "bind %s\nport %s\nrequirepass %q\n%s", host, port, options.Password, config), 0o600))
	program := testbed.Tool(t, cmp.Or(options.Program, "redis-server"), options.Version)
	sentinel.Process = testbed.Start(t, dir, nil, program, path, "--sentinel")
	sentinel.Await("the Sentinel to answer", func() bool {
		_, err := sentinel.Try("PING")
		return err == nil
	})
	return sentinel
}

// Follow makes one server the replica of another, and waits until it has the data.
func Follow(t testbed.T, replica, master *testbed.Redis) {
	t.Helper()
	host, port, _ := net.SplitHostPort(master.Addr)
	replica.Do("REPLICAOF", host, port)
	awaitReplication(replica)
}

func awaitReplication(replica *testbed.Redis) {
	replica.Await("the replica to catch up", func() bool {
		return strings.Contains(replica.Text("INFO", "replication"), "master_link_status:up")
	})
}

// AwaitReplica waits until the Sentinel knows a replica that it could promote.
func (s *Sentinel) AwaitReplica() {
	s.t.Helper()
	s.Await("the Sentinel to see a replica", func() bool {
		replicas, _ := redis.Values(s.Try("SENTINEL", "REPLICAS", MasterName))
		if len(replicas) == 0 {
			return false
		}
		replica, _ := redis.StringMap(replicas[0], nil)
		return replica["flags"] == "slave" && replica["master-link-status"] == "ok"
	})
}

// Master returns the server that the Sentinel names as master.
func (s *Sentinel) Master() *testbed.Redis {
	s.t.Helper()
	addr, err := redis.Strings(s.Try("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName))
	testbed.Must(s.t, err)
	if strings.Join(addr, ":") == s.Servers[0].Addr {
		return s.Servers[0]
	}
	return s.Servers[1]
}

// AwaitNewMaster waits until the Sentinel names another master than old, and returns it.
func (s *Sentinel) AwaitNewMaster(old *testbed.Redis) *testbed.Redis {
	s.t.Helper()
	s.Await("a failover", func() bool { return s.Master() != old })
	return s.Master()
}

// Failover promotes the replica while the master stays up, and returns the new master.
func (s *Sentinel) Failover() *testbed.Redis {
	s.t.Helper()
	old := s.Master()
	s.Await("the Sentinel to start a failover", func() bool {
		_, err := s.Try("SENTINEL", "FAILOVER", MasterName)
		return err == nil
	})
	return s.AwaitNewMaster(old)
}
