package redis

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	redigo "github.com/gomodule/redigo/redis"
)

// dial connects and logs in. redigo's own Dial is not used: it runs a select statement, which Yaegi shares between goroutines.
func dial(c *Client, addr string, login Login) (*link, error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.settings.DialTimeout)
	l, err := handshake(ctx, c, addr)
	cancel()
	if err != nil {
		return nil, err
	}
	l.conn = redigo.NewConn(l.stream, c.settings.Timeout, 0)
	if login.Username != "" {
		_, err = l.conn.Do("AUTH", login.Username, login.Password)
	} else if login.Password != "" {
		_, err = l.conn.Do("AUTH", login.Password)
	}
	if err != nil {
		_ = l.socket.Close()
		return nil, err
	}
	return l, nil
}

func handshake(ctx context.Context, c *Client, addr string) (*link, error) {
	dialer := new(net.Dialer)
	socket, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	l := new(link)
	l.socket = socket
	l.stream = socket
	if !c.settings.TLS.Enabled {
		return l, nil
	}
	// Read anew each time, so that renewed certificates need no reload.
	config, err := c.settings.TLS.Config()
	if err == nil {
		config.ServerName, _, _ = net.SplitHostPort(addr)
		secured := tls.Client(socket, config)
		l.stream = secured
		err = secured.HandshakeContext(ctx)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return l, nil
}

// dialMaster returns a connection on which the script has been seen to work.
func dialMaster(c *Client, addr, tag string) (*link, error) {
	l, err := dial(c, addr, c.settings.Login)
	if err != nil {
		return nil, err
	}
	if c.settings.DB != 0 {
		_, err = l.conn.Do("SELECT", c.settings.DB)
	}
	if err == nil && c.settings.MasterName != "" {
		err = checkRole(l.conn)
	}
	if err == nil {
		err = probe(c, l.conn, tag)
	}
	if err == nil {
		err = l.stream.SetReadDeadline(time.Time{})
	}
	if err != nil {
		_ = l.socket.Close()
		return nil, err
	}
	// From here on watch keeps the timeout, and the reader waits without a deadline.
	l.conn = redigo.NewConn(l.stream, 0, 0)
	return l, nil
}

func probe(c *Client, conn redigo.Conn, tag string) error {
	key := c.settings.KeyPrefix + ":probe" + tag
	_, err := conn.Do("EVALSHA", c.hash, 1, key)
	if err != nil && errorCode(err) == "NOSCRIPT" {
		_, err = conn.Do("EVAL", c.script, 1, key)
	}
	if err != nil && tag != "" && (isRedirection(errorCode(err)) || isUnassigned(err)) {
		return nil
	}
	return err
}
