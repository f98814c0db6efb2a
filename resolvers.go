package ratelimiter

import (
	"net"
	"net/http"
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
	// read returns the value, "" if it is missing, and false if the request gives several.
	read func(in *lookup, r *http.Request) (string, bool)
}

var resolvers = []*resolver{
	{name: "ip", read: readIP},
	{name: "host", read: readHost},
	{name: "path", read: readPath},
	{name: "method", read: readMethod},
	{name: "header", named: true, read: readHeader},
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
	id     string // one spelling for all that mean the same
	lookup *lookup
	read   func(in *lookup, r *http.Request) (string, bool)
}

// keyOf joins the values of sources into a bucket's key. If it cannot, the key is empty and the status says why:
// 400 for an ambiguous value, 403 for a missing one that is denied, and 0 for one that is allowed.
func keyOf(p *policy, sources []*source, r *http.Request) (string, int) {
	key := ""
	for _, s := range sources {
		value, single := s.read(s.lookup, r)
		if value != "" {
			value = "=" + value
		} else if single && p.onMissingKey == standIn {
			// Another mark than a real value's, so that no client can name this bucket.
			value = "@" + clientip.Key(p.strategy, r)
		} else {
			return "", statusWithoutKey(p, single)
		}
		if len(sources) == 1 {
			return value, 0
		}
		// With lengths, no two lists of values give the same key.
		key += strconv.Itoa(len(value)-1) + value
	}
	return key, 0
}

func statusWithoutKey(p *policy, single bool) int {
	if !single {
		return http.StatusBadRequest
	}
	if p.onMissingKey == deny {
		return http.StatusForbidden
	}
	return 0
}

func readIP(in *lookup, r *http.Request) (string, bool) {
	key := clientip.Key(in.strategy, r)
	return key, true
}

func readHost(_ *lookup, r *http.Request) (string, bool) {
	host := canonicalHost(r.Host)
	return host, true
}

func canonicalHost(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]."))
}

func readPath(_ *lookup, r *http.Request) (string, bool) {
	return path.Clean("/" + r.URL.Path), true
}

func readMethod(_ *lookup, r *http.Request) (string, bool) {
	return r.Method, true
}

func readHeader(in *lookup, r *http.Request) (string, bool) {
	values := r.Header[in.name]
	if len(values) == 1 {
		return values[0], true
	}
	return onlyValue(values)
}

func readQuery(in *lookup, r *http.Request) (string, bool) {
	return onlyValue(r.URL.Query()[in.name])
}

// onlyValue refuses to choose between different values, since the backend might choose the other.
func onlyValue(values []string) (string, bool) {
	if len(values) == 0 {
		return "", true
	}
	for _, value := range values {
		if value != values[0] {
			return "", false
		}
	}
	return values[0], true
}

func readCookie(in *lookup, r *http.Request) (string, bool) {
	cookie, err := r.Cookie(in.name)
	if err != nil {
		return "", true
	}
	return cookie.Value, true
}

func readPrincipal(_ *lookup, r *http.Request) (string, bool) {
	// basicAuth and digestAuth leave the user in the URL. So does a client whose request line is
	// a whole URL or a CONNECT, and by now Traefik has rewritten the line that would tell them apart.
	if u := r.URL; u.User != nil && u.Scheme == "" && r.Method != http.MethodConnect {
		return u.User.Username(), true
	}
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		return r.TLS.VerifiedChains[0][0].Subject.String(), true
	}
	return "", true
}

func readConstant(_ *lookup, _ *http.Request) (string, bool) {
	return "all", true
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
	s.read = found.read
	switch {
	case !found.named && hasName:
		v.reject(option, text, "expected "+found.name+" without a name")
	case !found.named:
	case name == "" || found.name != "query" && !scalar.IsToken(name):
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

// tierValue spells a tier's name the way its source spells values.
func tierValue(s *source, name string) string {
	switch s.id {
	case "host":
		return canonicalHost(name)
	case "method":
		return strings.ToUpper(name)
	case "path":
		return path.Clean("/" + name)
	case "ip":
		if addr := clientip.Parse(name); addr.IsValid() {
			return clientip.Canonical(s.lookup.strategy, addr)
		}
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
