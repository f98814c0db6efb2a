package redis

import "strconv"

// MaxKeys keeps a call short for Redis, and its reply within what Lua can unpack.
const MaxKeys = 300

// Calls are put together from pieces of RESP that are made once, because redigo's
// encoder costs several interpreted calls for each argument.
var (
	askingCommand = "*1\r\n" + bulk("ASKING")
	callHeads     = tabulate(MaxKeys, callHead)
	keyCounts     = tabulate(MaxKeys, keyCount)

	// KeyEnds has what follows a key in Call.Keys, by the call's tag.
	KeyEnds = tabulate(NoTag, keyEnd)
)

// KeyStart returns what precedes a key of this length in Call.Keys.
func KeyStart(length int, tagged bool) string {
	if tagged {
		length += len(braced(0))
	}
	return bulkHead(length)
}

func keyEnd(tag int) string {
	if tag == NoTag {
		return "\r\n"
	}
	return braced(tag) + "\r\n"
}

func braced(tag int) string { return "{" + hashTags[tag] + "}" }

// A call has its keys and four more parts: the command, the script, the count and the data.
func callHead(keys int) string { return "*" + strconv.Itoa(keys+4) + "\r\n" }

func keyCount(keys int) string { return bulk(strconv.Itoa(keys)) }

func bulkHead(length int) string { return "$" + strconv.Itoa(length) + "\r\n" }

func bulk(text string) string { return bulkHead(len(text)) + text + "\r\n" }

func tabulate(most int, spell func(int) string) []string {
	table := make([]string, most+1)
	for n := range table {
		table[n] = spell(n)
	}
	return table
}
