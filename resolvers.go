package ratelimiter

import (
	"net"
	"net/http"
	"net/url"
	"path"
	"sort"
	"strconv"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/clientip"
	"github.com/ratelimiter/ratelimiter/internal/scalar"
)

// resolver is one kind of key source.
type resolver struct {
	name  string
	named bool // written as name:NAME
	// read returns all values that the request gives. It is nil for a header, which needs no call.
	read func(in *lookup, r *http.Request) []string
}

var resolvers = []*resolver{
	{name: "ip", read: readIP},
	{name: "host", read: readHost},
	{name: "path", read: readPath},
	{name: "method", read: readMethod},
	{name: "header", named: true},
	{name: "query", named: true, read: readQuery},
	{name: "cookie", named: true, read: readCookie},
	{name: "principal", read: readPrincipal},
	{name: "constant", read: readConstant},
}

// lookup is what a resolver is told of the configuration.
type lookup struct {
	name     string // of the header, parameter or cookie
	strategy *clientip.Strategy
}

// source is a resolver as configured.
type source struct {
	id       string // one spelling for all that mean the same
	lookup   *lookup
	isHeader bool
	read     func(in *lookup, r *http.Request) []string

	// Its place in a limit:
	picksTier bool // and is no part of the key
	shared    bool // on a Cluster, it helps to pick the node
}

func readIP(in *lookup, r *http.Request) []string {
	if in.strategy.Proxied {
		if key := clientip.Canonical(clientip.Client(in.strategy, r), in.strategy.IPv6Subnet); key != "" {
			return []string{key}
		}
	}
	// net/http has written an IPv4 peer canonically already.
	peer := r.RemoteAddr
	if colon := strings.LastIndexByte(peer, ':'); colon > 0 && peer[0] != '[' {
		return []string{peer[:colon]}
	}
	return readOtherPeer(in, peer)
}

func readOtherPeer(in *lookup, peer string) []string {
	key := clientip.Canonical(peer, in.strategy.IPv6Subnet)
	if key == "" {
		key = "unknown" // as on a Unix socket
	}
	return []string{key}
}

func readHost(_ *lookup, r *http.Request) []string {
	return []string{canonicalHost(r.Host)}
}

func canonicalHost(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]."))
}

func readPath(_ *lookup, r *http.Request) []string {
	return []string{path.Clean("/" + r.URL.Path)}
}

func readMethod(_ *lookup, r *http.Request) []string {
	return []string{r.Method}
}

func readQuery(in *lookup, r *http.Request) []string {
	query, err := url.ParseQuery(r.URL.RawQuery)
	values := query[in.name]
	if err != nil {
		return addUnparsed(values, "&"+r.URL.RawQuery, "&"+url.QueryEscape(in.name)+"=")
	}
	return values
}

// addUnparsed adds a value that net/url has dropped, as it does "100%", and that the backend may well read.
func addUnparsed(values []string, query, start string) []string {
	written := strings.Count(query, start)
	if written <= len(values) {
		return values
	}
	if written > 1 {
		return []string{"one", "another"}
	}
	_, value, _ := strings.Cut(query, start)
	value, _, _ = strings.Cut(value, "&")
	if decoded, err := url.QueryUnescape(value); err == nil {
		value = decoded
	}
	return []string{value}
}

// readCookie does without net/http, which passes over values such as JSON that browsers send and backends read.
func readCookie(in *lookup, r *http.Request) []string {
	cookies := withoutBlanks.Replace(";" + strings.Join(r.Header["Cookie"], ";"))
	_, value, _ := strings.Cut(cookies, ";"+in.name+"=")
	value, _, _ = strings.Cut(value, ";")
	return []string{strings.Trim(value, `"`)}
}

var withoutBlanks = strings.NewReplacer(" ", "", "\t", "")

func readPrincipal(_ *lookup, r *http.Request) []string {
	// basicAuth and digestAuth leave the user in the URL. So does a client whose request line is
	// a whole URL or a CONNECT, and by now Traefik has rewritten the line that would tell them apart.
	if u := r.URL; u.User != nil && u.Scheme == "" && r.Method != http.MethodConnect {
		return []string{u.User.Username()}
	}
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		subject := r.TLS.VerifiedChains[0][0].Subject.String() // Yaegi cannot load this inside a literal
		return []string{subject}
	}
	return nil
}

func readConstant(_ *lookup, _ *http.Request) []string {
	return []string{"all"}
}

// sources returns each source once, in an order that does not depend on how they were listed.
func (v *validator) sources(option string, items []string, strategy *clientip.Strategy) []*source {
	items = scalar.List(items)
	if len(items) == 0 {
		items = []string{"ip"}
	}
	byID := map[string]*source{}
	var ids []string
	for _, item := range items {
		s := v.source(option, item, strategy)
		if byID[s.id] == nil {
			byID[s.id] = s
			ids = append(ids, s.id)
		}
	}
	sort.Strings(ids)
	var sources []*source
	for _, id := range ids {
		sources = append(sources, byID[id])
	}
	return sources
}

func (v *validator) source(option, text string, strategy *clientip.Strategy) *source {
	kind, name, hasName := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	var kinds []string
	for _, each := range resolvers {
		kinds = append(kinds, each.name)
	}
	index, err := scalar.Keyword(kind, kinds)
	v.check(option, text, err)
	found := resolvers[index]
	s := &source{id: found.name}
	s.lookup = &lookup{name: name, strategy: strategy}
	s.isHeader = found.read == nil
	if !s.isHeader {
		s.read = found.read
	}
	switch {
	case !found.named && hasName:
		v.reject(option, text, "expected "+found.name+" without a name")
	case !found.named:
	case name == "" || strings.ContainsAny(name, " \t") || found.name != "query" && !scalar.IsToken(name):
		v.reject(option, text, "expected "+found.name+":NAME, with a valid name")
	case found.name == "header" && strings.EqualFold(name, "Host"):
		return v.source(option, "host", strategy) // net/http takes Host out of the headers
	case found.name == "header":
		s.lookup.name = http.CanonicalHeaderKey(name)
		s.id += ":" + strings.ToLower(name)
	default:
		s.id += ":" + name
	}
	return s
}

// tierValue spells a tier's name the way its source spells values, or returns "" if no value can be meant.
func tierValue(s *source, name string) string {
	switch s.id {
	case "host":
		return canonicalHost(name)
	case "method":
		return strings.ToUpper(name)
	case "path":
		return path.Clean("/" + name)
	case "ip":
		subnet := s.lookup.strategy.IPv6Subnet
		if strings.Contains(name, ":") {
			name = strings.TrimSuffix(name, "/"+strconv.Itoa(subnet))
		}
		return clientip.Canonical(name, subnet)
	}
	return name
}

func sourceNames(sources []*source) string {
	var ids []string
	for _, s := range sources {
		ids = append(ids, s.id)
	}
	return strings.Join(ids, ",")
}
