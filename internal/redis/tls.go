package redis

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

const maxPEMSize = 4 << 20

// TLS says how to secure connections. CA, Cert and Key are each a path or PEM text.
type TLS struct {
	Enabled    bool
	CA         string
	Cert       string
	Key        string
	SkipVerify bool
}

// Config reads the certificates. Its errors start with the option at fault and never hold a key.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.SkipVerify}
	if t.CA != "" {
		ca, err := readPEM("ca", t.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("redis.tls.ca: holds no certificate; expected PEM text or the path of a PEM file")
		}
	}
	if t.Cert == "" && t.Key == "" {
		return config, nil
	}
	cert, err := readPEM("cert", t.Cert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("key", t.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("redis.tls.cert and redis.tls.key: expected a certificate and its key in PEM: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func readPEM(option, pathOrText string) ([]byte, error) {
	if pathOrText == "" {
		return nil, fmt.Errorf("redis.tls.%s: missing; cert and key go together", option)
	}
	if strings.Contains(pathOrText, "-----BEGIN") {
		return []byte(pathOrText), nil
	}
	// A pipe or a device would never finish.
	if info, err := os.Stat(pathOrText); err == nil && info.Mode().IsRegular() && info.Size() <= maxPEMSize {
		if content, err := os.ReadFile(pathOrText); err == nil {
			return content, nil
		}
	}
	shown := "the value"
	if option != "key" && len(pathOrText) < 200 {
		shown = fmt.Sprintf("%q", pathOrText)
	}
	return nil, fmt.Errorf("redis.tls.%s: %s is neither PEM text nor a readable file of at most 4 MiB", option, shown)
}
