package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	gosync "sync"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type output struct {
	mu   gosync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await returns the last group of a pattern, once that has appeared.
func (o *output) await(t *testing.T, pattern string) string {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(o.String()); match != nil {
			return match[len(match)-1]
		}
	}
	t.Fatalf("no %s in:\n%s", pattern, o)
	return ""
}

func execute(ctx context.Context, out io.Writer, args ...string) error {
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetOut(out)
	cmd.SetErr(out)
	return cmd.ExecuteContext(ctx)
}

// A server is the command, running in the test's process.
type server struct {
	t              *testing.T
	folder, tokens string
	address, url   string
	key            *crypto.Key
	log            output
	stop           func() error
}

func start(t *testing.T, args ...string) *server {
	s := &server{t: t, folder: t.TempDir(), key: crypto.NewKey()}
	s.tokens = write(t, filepath.Join(s.folder, "tokens"), "# no line end")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		err := execute(ctx, &s.log, append([]string{"--listen", "127.0.0.1:0", "--store", filepath.Join(s.folder, "store"), "--tokens", s.tokens}, args...)...)
		fmt.Fprintln(&s.log, "ended:", err)
		ended <- err
	}()
	s.stop = gosync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
	})
	s.address = s.log.await(t, `"serving","address":"(.*?)"`)
	s.url = "http://" + s.address
	return s
}

func (s *server) token(args ...string) string {
	s.t.Helper()
	var out output
	if err := execute(s.t.Context(), &out, append([]string{"token", args[0], "--tokens", s.tokens}, args[1:]...)...); err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimSpace(out.String())
}

// use fetches and pushes an entry for each file, and checks the error.
func (s *server) use(o sync.ClientOptions, want error, files ...string) {
	s.t.Helper()
	client := must(sync.NewClient(s.url, s.key, o))
	defer client.Close()
	var secrets []crypto.Secret
	for _, file := range files {
		secrets = append(secrets, s.key.Secret("test", crypto.Sum([]byte(file))))
	}
	_, err := client.Fetch(s.t.Context(), secrets, func(int, *sync.Entry) bool { return true })
	if err == nil {
		_, err = client.Push(s.t.Context(), sync.View{
			Secrets: func() ([]crypto.Secret, error) { return secrets, nil },
			Entry: func(_ context.Context, i int) (*sync.Entry, error) {
				return &sync.Entry{Dimensions: 1, Structure: []byte(files[i])}, nil
			},
		})
	}
	if !errors.Is(err, want) {
		s.t.Errorf("got %v, want %v", err, want)
	}
}

func get(url string) (int, string) { return do(must(http.NewRequest(http.MethodGet, url, nil))) }

func do(request *http.Request) (int, string) {
	r, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer r.Body.Close()
	return r.StatusCode, string(must(io.ReadAll(r.Body)))
}

func TestTokensChangeWithoutARestart(t *testing.T) {
	s := start(t)
	ann := sync.ClientOptions{Token: s.token("add", "team", "--name", "ann")}
	reader := sync.ClientOptions{Token: s.token("add", "team", "--name", "ci", "--read-only")}
	other := sync.ClientOptions{Token: s.token("add", "others")}
	s.use(ann, nil, "launchCodes")
	s.use(reader, sync.ErrReadOnly, "launchCodes")
	s.use(sync.ClientOptions{}, sync.ErrUnauthenticated)
	s.use(sync.ClientOptions{Token: fmt.Sprintf("%x", sha256.Sum256([]byte(ann.Token)))}, sync.ErrUnauthenticated)

	s.token("revoke", "team", "ann")
	s.use(ann, sync.ErrUnauthenticated)
	if list := s.token("list"); !regexp.MustCompile(`^others \w{12} read-write\nteam ci read-only$`).MatchString(list) {
		t.Errorf("listed %q", list)
	}
	stored := string(must(os.ReadFile(s.tokens)))
	write(t, s.tokens, stored+ann.Token+"\n") // pasted by mistake
	s.use(other, nil, "launchCodes")
	s.use(ann, sync.ErrUnauthenticated)
	os.Remove(s.tokens)
	s.use(other, sync.ErrUnavailable)

	s.log.await(t, `"audit","method":"Sync","code":"ok","tenant":"team","subject":"token:ann".*"stored":1`)
	s.log.await(t, `"audit".*"code":"unauthenticated"`)
	for _, secret := range []string{ann.Token, reader.Token, other.Token, "launchCodes", s.key.Secret("test", crypto.Sum([]byte("launchCodes"))).ID().String()} {
		if strings.Contains(s.log.String()+stored, secret) {
			t.Errorf("the log or the tokens file has %q", secret)
		}
	}
}

func TestHealthMetricsAndCollection(t *testing.T) {
	audit := filepath.Join(t.TempDir(), "audit")
	s := start(t, "--collect-every", "50ms", "--audit-log", audit)
	o := sync.ClientOptions{Token: s.token("add", "acme")}
	s.use(o, nil, "a")
	s.use(o, nil, "a", "b")
	s.log.await(t, `"packs_deleted":2,"packs_written":1`)
	if code, _ := get(s.url + "/healthz"); code != http.StatusOK {
		t.Errorf("/healthz: %d", code)
	}
	_, text := get(s.url + "/metrics")
	want := []string{`merkledex_entries_total{outcome="found"} 1`, `merkledex_entries_total{outcome="stored"} 2`}
	want = append(want, regexp.MustCompile(`merkledex_\w+`).FindAllString(string(must(os.ReadFile("alerts.yml"))), -1)...)
	for _, series := range want {
		if !strings.Contains(text, series) {
			t.Errorf("/metrics lacks %s", series)
		}
	}
	if strings.Contains(text, "acme") || !strings.Contains(string(must(os.ReadFile(audit))), "acme") {
		t.Error("the tenant belongs in the audit log and not in the metrics")
	}

	s = start(t, "--metrics-listen", "127.0.0.1:0")
	write(t, filepath.Join(s.folder, "store", "health"), "a file where a folder should be")
	for url, want := range map[string]int{
		s.url + "/metrics": http.StatusNotFound, s.url + "/healthz": http.StatusServiceUnavailable,
		"http://" + s.log.await(t, `"serving metrics","address":"(.*?)"`) + "/metrics": http.StatusOK,
	} {
		if code, _ := get(url); code != want {
			t.Errorf("%s: %d, want %d", url, code, want)
		}
	}
}

func TestQuotaAndRate(t *testing.T) {
	s := start(t, "--quota", "4KiB")
	s.use(sync.ClientOptions{Token: s.token("add", "team")}, sync.ErrQuota, strings.Repeat("x", 5000))

	s = start(t, "--rate", "1")
	post := func(token string) int {
		r := must(http.NewRequest(http.MethodPost, s.url+sync.Path+"Fetch", strings.NewReader(`{"namespace":"AAAAAAAAAAAAAAAAAAAAAA=="}`)))
		r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		code, _ := do(r)
		return code
	}
	codes, busy := map[int]int{}, s.token("add", "team")
	for range 50 {
		codes[post(busy)]++
	}
	if codes[http.StatusOK] < burstSeconds || codes[http.StatusTooManyRequests] == 0 || post(s.token("add", "team")) != http.StatusOK {
		t.Errorf("got %v, or one subject limited another", codes)
	}
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	s := start(t)
	const body = `{"namespace":"AAAAAAAAAAAAAAAAAAAAAA=="}`
	conn := must(net.Dial("tcp", s.address))
	defer conn.Close()
	fmt.Fprintf(conn, "POST %sFetch HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n",
		sync.Path, s.token("add", "team"), len(body))
	must(conn.Read(make([]byte, 100))) // the handler is waiting for the body
	go func() { _ = s.stop() }()
	for {
		other, err := net.Dial("tcp", s.address)
		if err != nil {
			break
		}
		other.Close()
		time.Sleep(time.Millisecond)
	}
	fmt.Fprint(conn, body)
	if reply := string(must(io.ReadAll(conn))); !strings.Contains(reply, "200 OK") {
		t.Errorf("got %q", reply)
	}
}

func TestCertificateIsRenewedWithoutARestart(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	issue := func() *x509.CertPool {
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
		der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
		write(t, certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
		write(t, keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
		pool := x509.NewCertPool()
		pool.AddCert(must(x509.ParseCertificate(der)))
		return pool
	}
	first := issue()
	s := start(t, "--tls-cert", certFile, "--tls-key", keyFile)
	s.url = "https://" + s.address
	token := s.token("add", "team")
	s.use(sync.ClientOptions{Token: token, RootCAs: first}, nil, "a")
	write(t, certFile, "half written")
	s.use(sync.ClientOptions{Token: token, RootCAs: first}, nil, "b")
	s.use(sync.ClientOptions{Token: token, RootCAs: issue()}, nil, "c")
}

func TestBadCommandLines(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "tokens", "")
	write(t, "notes", "not tokens\n")
	for args, want := range map[string]string{
		"--store s":                                "--tokens or --oidc is required",
		"--tokens tokens":                          "--store is required",
		"--store s --tokens absent":                "--tokens: open absent",
		"--store s --tokens notes":                 "notes:1: want",
		"--store s --oidc notes":                   "--oidc: notes",
		"--store nothing://x --tokens tokens":      "--store: ",
		"--store s --tokens tokens --tls-cert c":   "go together",
		"--store s --tokens tokens --quota 1.5GB":  "such as 512MiB",
		"--store s --tokens tokens --view-ttl 0s":  "above 0",
		"token add --tokens tokens ../up":          "lower-case letters",
		"token add --tokens tokens --name a#b one": "no space or #",
		"token add --tokens notes team":            "notes:1: want",
		"token add team":                           `"tokens" not set`,
		"token revoke --tokens tokens team nobody": "no token of that name",
		"token remove":                             "unknown command",
	} {
		if err := execute(t.Context(), io.Discard, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("v1 " + strings.Repeat("ab", 32) + " team ann read-only # note\n")
	f.Add(`{"version":1,"rules":[{"issuer":"https://id.test","audience":"a","claims":{"b":true},"tenant":"c"}]}`)
	f.Add("512MiB")
	f.Fuzz(func(t *testing.T, text string) {
		valid, _ := parseTokens([]byte(text))
		for hash, token := range valid {
			if again, _ := parseTokens(fmt.Appendf(nil, "v1 %x %s", hash, token)); again[hash] != token {
				t.Errorf("%v does not survive being written", token)
			}
		}
		all, _ := parseIssuers([]byte(text))
		for _, issuer := range all {
			if r := issuer.rules[0]; r.matches([]string{r.Audience}, nil) || !r.matches([]string{r.Audience}, r.Claims) && r.Claims["email"] == nil {
				t.Errorf("%+v admits the wrong tokens", r)
			}
		}
		claimedIssuer(text)
		var size, again byteSize
		if size.Set(text) == nil && (again.Set(size.String()) != nil || again != size) {
			t.Errorf("size %q became %v", text, again)
		}
	})
}
