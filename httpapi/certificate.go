package httpapi

import (
	"bytes"
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// certificateCheckInterval is the least time between two looks at the files.
const certificateCheckInterval = time.Second

// Certificate is a TLS certificate that follows its files as they are renewed.
type Certificate struct {
	certFile, keyFile string
	log               *slog.Logger
	current           atomic.Pointer[tls.Certificate]

	checking        sync.Mutex
	checkedAt       time.Time
	certPEM, keyPEM []byte // as last read, fit or not
	lastFailure     string
}

// LoadCertificate reads a PEM certificate chain and its key.
func LoadCertificate(certFile, keyFile string, log *slog.Logger) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile, log: log}
	return c, c.load()
}

// get looks for new files during a handshake, but makes no other handshake wait.
// Files that do not fit, as halfway through a renewal, leave the old pair in use.
func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if c.checking.TryLock() {
		defer c.checking.Unlock()
		if time.Since(c.checkedAt) >= certificateCheckInterval {
			c.checkedAt = time.Now()
			if err := c.load(); err != nil && err.Error() != c.lastFailure {
				c.lastFailure = err.Error()
				c.log.Warn("keeping the TLS certificate in use: the new files cannot be loaded", "error", err)
			}
		}
	}
	return c.current.Load(), nil
}

func (c *Certificate) load() error {
	certPEM, err := os.ReadFile(c.certFile)
	if err != nil {
		return err
	}
	keyPEM, err := os.ReadFile(c.keyFile)
	if err != nil {
		return err
	}
	if c.current.Load() != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	pair, err := tls.X509KeyPair(withoutByteOrderMark(certPEM), withoutByteOrderMark(keyPEM))
	if err != nil {
		return err
	}
	c.lastFailure = ""
	if c.current.Swap(&pair) != nil {
		c.log.Info("loaded a renewed TLS certificate")
	}
	return nil
}
