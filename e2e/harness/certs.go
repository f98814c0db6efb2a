package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Certificate is a key pair, in memory and in two PEM files.
type Certificate struct {
	CertFile, KeyFile string
	CertPEM, KeyPEM   string
	TLS               tls.Certificate

	t testbed.T
}

// NewAuthority returns a self-signed certificate that can issue others.
func NewAuthority(t testbed.T) *Certificate {
	return newCertificate(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns a certificate for a client, or for a server under the given host names and addresses.
func (c *Certificate) Issue(commonName string, hosts ...string) *Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return newCertificate(c.t, c, template)
}

// Pool returns a pool that trusts this certificate alone.
func (c *Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.TLS.Leaf)
	return pool
}

func newCertificate(t testbed.T, issuer *Certificate, template *x509.Certificate) *Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Must(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.TLS.Leaf, issuer.TLS.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	testbed.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	testbed.Must(t, err)

	c := &Certificate{t: t}
	c.CertFile, c.CertPEM = writePEM(t, "CERTIFICATE", certDER)
	c.KeyFile, c.KeyPEM = writePEM(t, "PRIVATE KEY", keyDER)
	c.TLS, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	testbed.Must(t, err)
	return c
}

func writePEM(t testbed.T, kind string, der []byte) (path, text string) {
	path = filepath.Join(t.TempDir(), "file.pem")
	encoded := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	testbed.Must(t, os.WriteFile(path, encoded, 0o600))
	return path, string(encoded)
}
