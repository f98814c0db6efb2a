package ratelimiter

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/store"
)

// refusal is the answer to a request over its limit.
type refusal struct {
	status      int
	body        []byte
	contentType []string
	extra       http.Header
}

var (
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
	framingHeaders   = map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "Trailer": true}
)

func (v *validator) refusal(options *Response) *refusal {
	if options == nil {
		options = new(Response)
	}
	v.known("response.", options.Unknown, reflect.TypeOf(Response{}))
	answer := &refusal{body: []byte("Too Many Requests"), extra: http.Header{}}
	answer.status = int(v.whole("response.status", options.Status, http.StatusTooManyRequests, 400, 599))
	if options.Body != nil {
		answer.body = []byte(*options.Body)
	}
	for name, value := range options.Headers {
		canonical := v.responseHeaderName("response.headers", name)
		if answer.extra[canonical] != nil {
			v.reject("response.headers", name, "given twice, in different spellings; expected once")
		}
		answer.extra[canonical] = v.headerValue("response.headers."+name, value)
	}

	contentType := v.either(given{"response.contentType", options.ContentType},
		given{"response.headers.Content-Type", answer.extra.Get("Content-Type")})
	delete(answer.extra, "Content-Type")
	if contentType.text == "" {
		contentType.text = "text/plain; charset=utf-8"
		if json.Valid(answer.body) {
			contentType.text = "application/json"
		}
	}
	answer.contentType = v.headerValue(contentType.option, contentType.text)
	return answer
}

func (v *validator) responseHeaderName(option, text string) string {
	name := v.headerName(option, text)
	if framingHeaders[name] {
		v.reject(option, text, "the server sets this header; expected another")
	}
	return name
}

func (v *validator) headerValue(option, text string) []string {
	value := strings.TrimSpace(text)
	if controlCharacter.MatchString(value) {
		v.reject(option, text, "expected a header value on one line, without control characters")
	}
	return []string{value}
}

func refuse(p *policy, w http.ResponseWriter, r *http.Request, first, refuser *store.Charge) {
	header := w.Header()
	// A limit is never described in fewer than two headers.
	if len(header) > 1 {
		dropLimitHeaders(header)
	}
	if p.headers != nil {
		describe(p, header, first, refuser)
		if refuser.Retry > 0 {
			header["Retry-After"] = []string{strconv.FormatInt(seconds(refuser.Retry), 10)}
		}
	}
	answer := p.refusal
	if len(answer.extra) > 0 {
		copyHeaders(header, answer.extra)
	}
	if types := r.Header["Content-Type"]; len(types) > 0 && refuseGRPC(w, types[0]) {
		return
	}
	header["Content-Type"] = answer.contentType
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body)
}

func copyHeaders(to, from http.Header) {
	for name, values := range from {
		to[name] = values
	}
}

// refuseGRPC answers a gRPC or gRPC-Web call with RESOURCE_EXHAUSTED, in a response of headers only.
func refuseGRPC(w http.ResponseWriter, contentType string) bool {
	if !strings.HasPrefix(contentType, "application/grpc") {
		return false
	}
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Grpc-Status", "8")
	header.Set("Grpc-Message", "Too Many Requests")
	w.WriteHeader(http.StatusOK)
	return true
}

// reject answers a request that could not be counted.
func reject(w http.ResponseWriter, status int) {
	reason := http.StatusText(status)
	if status == http.StatusBadRequest {
		reason += ": a header or query parameter is repeated with different values"
	}
	http.Error(w, reason, status)
}
