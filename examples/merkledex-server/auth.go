package main

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	gosync "sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/merkledex/merkledex/sync"
)

// An authenticator accepts stored tokens and OIDC tokens, at a limited rate.
type authenticator struct {
	tokens *reloader[tokens] // nil without --tokens
	oidc   issuers
	limits *limits // nil without a limit
}

func newAuthenticator(c config, log *slog.Logger) (*authenticator, error) {
	a := &authenticator{limits: newLimits(c.rate)}
	if c.tokens != "" {
		if _, err := readTokens(c.tokens); err != nil {
			return nil, err
		}
		// Once serving, a bad line costs only its own token, and a lost file all of them.
		a.tokens = &reloader[tokens]{paths: []string{c.tokens}, load: func() (tokens, error) {
			valid, err := readTokens(c.tokens)
			if err != nil {
				log.Error("cannot read all tokens", "error", err)
			}
			log.Info("read tokens", "count", len(valid))
			if valid == nil {
				return nil, errors.Join(sync.ErrUnavailable, err)
			}
			return valid, nil
		}}
	}
	if c.oidc != "" {
		var err error
		if a.oidc, err = readIssuers(c.oidc); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Authenticate implements [sync.Authenticator].
func (a *authenticator) Authenticate(r *http.Request) (sync.Principal, error) {
	who, err := a.identify(r)
	if err == nil && a.limits != nil && !a.limits.allow(who) {
		err = sync.ErrRateLimited
	}
	return who, err
}

func (a *authenticator) identify(r *http.Request) (sync.Principal, error) {
	switch secret := sync.BearerToken(r); {
	case secret == "":
		return sync.Principal{}, errors.New("no token")
	case a.oidc != nil && !strings.HasPrefix(secret, tokenPrefix):
		return a.oidc.identify(r.Context(), secret)
	case a.tokens != nil:
		valid, err := a.tokens.get()
		if err != nil {
			return sync.Principal{}, err
		}
		if t, ok := valid[sha256.Sum256([]byte(secret))]; ok {
			return sync.Principal{Tenant: t.tenant, Subject: "token:" + t.name, ReadOnly: t.readOnly}, nil
		}
	}
	return sync.Principal{}, errors.New("unknown token")
}

// burstSeconds is how many seconds' worth of requests a subject may make at once.
const burstSeconds = 5

// limits has a bucket for each subject that has made requests of late.
type limits struct {
	perSecond int

	mu       gosync.Mutex
	limiters map[sync.Principal]*rate.Limiter
	swept    time.Time
}

// newLimits returns nil if there is no limit.
func newLimits(perSecond int) *limits {
	if perSecond == 0 {
		return nil
	}
	return &limits{perSecond: perSecond, limiters: map[sync.Principal]*rate.Limiter{}}
}

func (l *limits) allow(who sync.Principal) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.swept) > time.Minute {
		maps.DeleteFunc(l.limiters, func(_ sync.Principal, r *rate.Limiter) bool { return r.TokensAt(now) >= float64(r.Burst()) })
		l.swept = now
	}
	limiter := l.limiters[who]
	if limiter == nil {
		limiter = rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond*burstSeconds)
		l.limiters[who] = limiter
	}
	return limiter.AllowN(now, 1)
}
