package limits

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const (
	byPrincipal = hourly + "burst: 100, keySource: [principal], onMissingKey: deny"
	password    = "secret"
)

var principalScenarios = []scenario{
	{name: "principal-claimed", chain: limiter(byPrincipal), check: func(r *route) {
		r.wantStopped(http.StatusForbidden, "GET http://alice@api.example~/stopped")
		r.wantStopped(http.StatusForbidden, "GET http://alice:secret@api.example~/stopped")
		r.wantStopped(http.StatusForbidden, "GET ~/stopped", basic("alice"))
	}},
	{name: "principal-basic", chain: behind("basicAuth", basicEntry), check: func(r *route) {
		r.wantBuckets(bucket{basic("alice"), "GET ~/other + " + basic("alice")}, bucket{basic("bob")})
	}},
	{name: "principal-digest", chain: behind("digestAuth", digestEntry), check: func(r *route) {
		for _, request := range [][2]string{{"alice", "99"}, {"alice", "98"}, {"bob", "99"}} {
			c := r.dial() // only the gateway that gave a nonce knows it
			c.ask()
			c.ask(digest(request[0], r.path, c.answer().Header.Get("Www-Authenticate")))
			r.want(c.answer(), ok, remaining, request[1])
		}
	}},
}

func behind(auth string, entry func(user string) string) []string {
	return append([]string{fmt.Sprintf("%s: {users: [%q, %q]}", auth, entry("alice"), entry("bob"))}, limiter(byPrincipal)...)
}

func basicEntry(user string) string {
	hash := sha1.Sum([]byte(password))
	return user + ":{SHA}" + base64.StdEncoding.EncodeToString(hash[:])
}

func basic(user string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func md5Hex(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

func digestSecret(user string) string { return md5Hex(user + ":traefik:" + password) }

func digestEntry(user string) string { return user + ":traefik:" + digestSecret(user) }

func digest(user, path, challenge string) string {
	field := func(name string) string {
		return regexp.MustCompile(name + `="([^"]*)"`).FindStringSubmatch(challenge)[1]
	}
	response := md5Hex(digestSecret(user) + ":" + field("nonce") + ":00000001:client:auth:" + md5Hex("GET:"+path))
	return fmt.Sprintf(`Authorization: Digest username=%q, realm="traefik", nonce=%q, opaque=%q, uri=%q, `+
		`algorithm=MD5, qop=auth, nc=00000001, cnonce="client", response=%q`, user, field("nonce"), field("opaque"), path, response)
}

func TestPrincipalFromAClientCertificate(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	server := authority.Issue("gateway", "verifying.example", "asking.example")
	gateway := harness.StartGateway(t, harness.GatewayOptions{Dynamic: fmt.Sprintf(`
http:
  routers:
    verifying: {entryPoints: [web], rule: 'Host("verifying.example")', middlewares: [limit], service: ping@internal, tls: {options: verifying}}
    asking: {entryPoints: [web], rule: 'Host("asking.example")', middlewares: [limit], service: ping@internal, tls: {options: asking}}
  middlewares:
    limit: {plugin: {ratelimiter: {%s}}}
tls:
  certificates: [{certFile: %q, keyFile: %q}]
  options:
    verifying: {clientAuth: {clientAuthType: VerifyClientCertIfGiven, caFiles: [%q]}}
    asking: {clientAuth: {clientAuthType: RequestClientCert}}
`, byPrincipal, server.CertFile, server.KeyFile, authority.CertFile)})

	r := &route{T: t, path: "/", gateways: []*harness.Gateway{gateway}}
	send := func(host string, certificates ...tls.Certificate) harness.Response {
		c := r.dial()
		secured := tls.Client(c.Conn, &tls.Config{ServerName: host, RootCAs: authority.Pool(), Certificates: certificates})
		testbed.Must(t, secured.Handshake())
		c.Conn = secured
		c.reader.Reset(secured)
		c.ask("Host: " + host)
		return c.answer()
	}
	r.want(send("verifying.example", authority.Issue("alice").TLS), ok, remaining, "99")
	r.want(send("verifying.example", authority.Issue("bob").TLS), ok, remaining, "99")
	r.want(send("verifying.example"), http.StatusForbidden)
	r.want(send("asking.example", harness.NewAuthority(t).Issue("alice").TLS), http.StatusForbidden)
	// A renewed certificate has the same subject.
	r.want(send("verifying.example", authority.Issue("alice").TLS), ok, remaining, "98")
}
