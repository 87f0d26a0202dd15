package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/merkledex/merkledex/sync"
)

type config struct {
	listen, metricsListen string
	store, tokens, oidc   string
	tlsCert, tlsKey       string
	gateway, identity     string
	auditLog              string
	rate                  int
	collectEvery, drain   time.Duration
	handler               sync.HandlerOptions
}

func (c *config) bind(f *pflag.FlagSet) {
	h := &c.handler
	h.QuotaBytes, h.CacheBytes, h.LoanBytes = 100<<30, sync.DefaultCacheBytes, sync.DefaultLoanBytes
	f.SortFlags = false
	f.StringVar(&c.listen, "listen", "127.0.0.1:7437", "serve on this `address`")
	f.StringVar(&c.store, "store", "", "keep objects in this `folder or bucket` (s3://, gs:// or azblob://)")
	f.StringVar(&c.tokens, "tokens", "", "accept the tokens in this `file`, which may change at any time")
	f.StringVar(&c.oidc, "oidc", "", "accept the OIDC tokens that the rules in this `file` allow")
	f.StringVar(&c.gateway, "gateway", "", "serve the models in this `file`, whose policy may change at any time")
	f.StringVar(&c.identity, "identity", "", "the `file` with the gateway's private key")
	f.StringVar(&c.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this `file`, which may change")
	f.StringVar(&c.tlsKey, "tls-key", "", "the `file` with that certificate's key")
	f.StringVar(&c.metricsListen, "metrics-listen", "", "serve /metrics on this `address` instead")
	f.StringVar(&c.auditLog, "audit-log", "", "append the audit log to this `file` instead of standard error")
	f.IntVar(&c.rate, "rate", 1000, "requests a second for each subject, or 0 for no limit")
	f.Var((*byteSize)(&h.QuotaBytes), "quota", "storage for each tenant, or 0 for no limit")
	f.Var((*byteSize)(&h.CacheBytes), "cache", "memory for copies of the store")
	f.Var((*byteSize)(&h.LoanBytes), "search-memory", "memory for searches with lent keys, or 0 to refuse them")
	f.DurationVar(&h.LoanTTL, "key-ttl", sync.DefaultLoanTTL, "how long lent keys are kept")
	f.DurationVar(&h.Freshness, "freshness", sync.DefaultFreshness, "how long an unchanged sync is answered without a look at the store")
	f.DurationVar(&h.ViewTTL, "view-ttl", sync.DefaultViewTTL, "how long a view is kept after its last sync")
	f.DurationVar(&h.Retention, "retention", sync.DefaultRetention, "how long after its upload an entry in no view is kept")
	f.DurationVar(&c.collectEvery, "collect-every", 6*time.Hour, "time between collections of garbage, or 0 for none on this replica")
	f.DurationVar(&c.drain, "drain", 25*time.Second, "how long requests have to finish at shutdown")
}

func (c *config) check() error {
	h := c.handler
	switch {
	case c.store == "":
		return errors.New("--store is required: a folder, or the URL of a bucket")
	case c.tokens == "" && c.oidc == "":
		return errors.New(`--tokens or --oidc is required; "merkledex-server token add --tokens FILE TENANT" makes a token`)
	case (c.tlsCert == "") != (c.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case (c.gateway == "") != (c.identity == ""):
		return errors.New(`--gateway and --identity go together; "merkledex-server identity FILE" makes an identity`)
	case c.rate < 0 || min(c.collectEvery, c.drain) < 0:
		return errors.New("--rate, --collect-every and --drain cannot be negative")
	case h.CacheBytes == 0 || min(h.LoanTTL, h.Freshness, h.ViewTTL, h.Retention) <= 0:
		return errors.New("--cache, --key-ttl, --freshness, --view-ttl and --retention must be above 0")
	}
	return nil
}

// A byteSize is a flag such as 512MiB.
type byteSize int64

var sizeUnits = [...]string{"", "KiB", "MiB", "GiB", "TiB"}

func (s *byteSize) Set(text string) error {
	for power, unit := range sizeUnits {
		digits, ok := strings.CutSuffix(text, unit)
		if n, err := strconv.ParseInt(digits, 10, 64); ok && err == nil && n >= 0 && n <= math.MaxInt64>>(10*power) {
			*s = byteSize(n << (10 * power))
			return nil
		}
	}
	return errors.New("want a whole number of bytes, KiB, MiB, GiB or TiB, such as 512MiB")
}

func (s *byteSize) String() string {
	n, power := int64(*s), 0
	for ; n > 0 && n%1024 == 0 && power < len(sizeUnits)-1; power++ {
		n /= 1024
	}
	return fmt.Sprint(n, sizeUnits[power])
}

func (*byteSize) Type() string { return "size" }
