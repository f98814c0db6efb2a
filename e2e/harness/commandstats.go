package harness

import (
	"strconv"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Calls returns how often the servers have run a command, in scripts too. Its name is in lower case.
func Calls(command string, servers ...*testbed.Redis) int {
	total := 0
	for _, server := range servers {
		_, stats, _ := strings.Cut(server.Text("INFO", "commandstats"), "cmdstat_"+command+":calls=")
		count, _, _ := strings.Cut(stats, ",")
		calls, _ := strconv.Atoi(count) // a command that never ran is not listed
		total += calls
	}
	return total
}
