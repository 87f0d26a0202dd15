package merkledex

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

var updateRanking = flag.Bool("update-ranking", false, "rewrite testdata/ranking.golden")

// A ranker searches one index in one mode.
type ranker struct {
	*testing.T
	ix   *Index
	mode Mode
}

// rankIn runs a test in both learned modes. Files holds paths and contents in turn.
func rankIn(t *testing.T, files []string, test func(r ranker)) {
	fsys := fstest.MapFS{}
	for pair := range slices.Chunk(files, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	ix, err := OpenFS(fsys, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer ix.Close()
	if _, err := ix.Update(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, mode := range []Mode{Hybrid, Lexical} {
		t.Run(string(mode), func(t *testing.T) { test(ranker{t, ix, mode}) })
	}
}

// shopWith returns the files of testdata/ranking.txtar, and more.
func shopWith(t *testing.T, more ...string) (files []string) {
	archive, err := txtar.ParseFile("testdata/ranking.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		files = append(files, f.Name, string(f.Data))
	}
	return append(files, more...)
}

func (r ranker) top(query string, limit int) []Hit {
	r.Helper()
	results, err := r.ix.Search(r.Context(), query, SearchOptions{Mode: r.mode, Limit: limit})
	if err != nil {
		r.Fatal(err)
	}
	for i, hit := range results.Hits {
		if hit.Score < 0 || hit.Score > 1 || i > 0 && hit.Score > results.Hits[i-1].Score {
			r.Errorf("%q: hit %d has the score %v", query, i, hit.Score)
		}
	}
	return results.Hits
}

// files returns the distinct paths of the hits, in order.
func (r ranker) files(query string, limit int) (paths []string) {
	r.Helper()
	for _, hit := range r.top(query, limit) {
		if !slices.Contains(paths, hit.Path) {
			paths = append(paths, hit.Path)
		}
	}
	return paths
}

// wantFirst checks the path of the best hit, and some of its text.
func (r ranker) wantFirst(query, path, text string) {
	r.Helper()
	if hits := r.top(query, 10); len(hits) == 0 {
		r.Errorf("%q found nothing, want %s", query, path)
	} else if hits[0].Path != path || !strings.Contains(hits[0].Text, text) {
		r.Errorf("%q found %s:%d first, want %q in %s", query, hits[0].Path, hits[0].StartLine, text, path)
	}
}

// longPython returns a file of forty functions of twenty lines, so that the one
// named step_N starts at line 20N+1.
func longPython() string {
	var b strings.Builder
	for n := range 40 {
		fmt.Fprintf(&b, "def step_%d(parcel):\n%s    return parcel\n\n", n, strings.Repeat("    parcel = weigh(wrap(parcel), scales, labels, stamps)\n", 17))
	}
	return b.String()
}

func TestDefinitionComesBeforeUses(t *testing.T) {
	files := shopWith(t,
		"z/deep/misc_test.go", "package deep\n\nfunc openGate() {}\n",
		"z/limits.go", "package z\n\nconst maxShelves = 400\n\nvar shelf = 1\n",
		"z/long.py", longPython())
	for i := range 200 {
		uses := strings.Repeat("\topenGate(maxShelves, shelf, tax_rate, RetryPolicy{}, step_17)\n", 5+i%20)
		files = append(files, fmt.Sprintf("gate/open_gate_%d.go", i), fmt.Sprintf("package gate\n\n// Open the gate.\nfunc OpenGate%d() {\n%s}\n", i, uses))
	}
	rankIn(t, files, func(r ranker) {
		r.wantFirst("openGate", "z/deep/misc_test.go", "func openGate")
		r.wantFirst("openGate()", "z/deep/misc_test.go", "func openGate")
		r.wantFirst("`openGate`", "z/deep/misc_test.go", "func openGate")
		r.wantFirst("maxShelves", "z/limits.go", "const maxShelves")
		r.wantFirst("shelf", "z/limits.go", "var shelf")
		r.wantFirst("tax_rate", "billing/tax.py", "def tax_rate")
		r.wantFirst("RetryPolicy", "bank/retry.go", "type RetryPolicy")
		r.wantFirst("step_17", "z/long.py", "def step_17")
	})
}

func TestQualifiedNames(t *testing.T) {
	files := shopWith(t, "a/sale.py", "discount = 1\n", "old/shelf.go", "package old\n\nfunc (c *Cache) Put() {}\n")
	for i := range 100 {
		files = append(files, fmt.Sprintf("a/close%d.go", i), fmt.Sprintf("package a\n\n// Close does as Ledger.Close and Cache.Close do.\nfunc Close(n%d int) {}\n", i))
	}
	rankIn(t, files, func(r ranker) {
		r.wantFirst("Ledger.Close", "store/ledger.go", "Close()")
		r.wantFirst("store.Cache.Close", "store/cache.go", "Close()")
		r.wantFirst("old.Cache.Put", "old/shelf.go", "Put(")
		r.wantFirst("(*Cache).Close", "store/cache.go", "Close()")
		r.wantFirst("bank.Close", "bank/client.go", "Close()")
		r.wantFirst("Cart#add", "web/cart.ts", "add(")
		r.wantFirst("Router::add", "web/router.ts", "add(")
		r.wantFirst("billing.discount", "billing/discount.py", "")
		r.wantFirst("billing.tax.round_cents", "billing/tax.py", "def round_cents")
	})
}

func TestPathsAndStackTraces(t *testing.T) {
	rankIn(t, shopWith(t, "post/pack.py", longPython()), func(r ranker) {
		r.wantFirst("vendor/backoff/retry.go", "vendor/backoff/retry.go", "")
		r.wantFirst("retry.go", "bank/retry.go", "")
		r.wantFirst("retry_test.go", "bank/retry_test.go", "")
		r.wantFirst("shop.yaml", "config/shop.yaml", "")
		r.wantFirst(`C:\src\shop\web\cart.ts`, "web/cart.ts", "")
		r.wantFirst("post/pack.py:470", "post/pack.py", "def step_23(")
		r.wantFirst("https://example.com/shop/blob/main/post/pack.py#L610", "post/pack.py", "def step_30(")
		r.wantFirst(`Traceback (most recent call last):
  File "/srv/shop/billing/invoice.py", line 16, in total
    return round_cents(net * (1 + tax_rate(self.country)))
  File "/srv/shop/post/pack.py", line 45, in step_2
    parcel = weigh(wrap(parcel), scales, labels, stamps)
  File "/srv/shop/post/pack.py", line 250, in step_12
    parcel = weigh(wrap(parcel), scales, labels, stamps)
  File "/usr/lib/python3/scales/tax.py", line 9, in weigh
    return a / b
ZeroDivisionError: division by zero`, "post/pack.py", "def step_12(")
		r.wantFirst(`panic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47b0d4]

goroutine 1 [running]:
os.(*File).Write(0x0)
	/usr/local/go/src/os/file.go:189 +0x1c
shop/store.(*Ledger).Append(0xc000012345)
	/build/shop/store/ledger.go:10 +0x25
shop/bank.RetryPolicy.Do({0x5, 0x0})
	/build/shop/bank/retry.go:17 +0x4b
shop/bank.(*Client).Charge(0xc00001)
	/build/shop/bank/client.go:21 +0x88
exit status 2`, "store/ledger.go", "l.file.Write")
		r.wantFirst(`TypeError: Cannot read properties of undefined (reading 'split')
    at parseCookie (/app/web/session.ts:13:39)
    at Router.dispatch (/app/web/router.ts:14:29)
    at Server.emit (node:events:517:28)`, "web/session.ts", "cookie.split")
	})
}

func TestPastedText(t *testing.T) {
	rankIn(t, shopWith(t), func(r ranker) {
		r.wantFirst("gave up on the bank after 5 attempts: connection refused", "bank/retry.go", "gave up")
		r.wantFirst(`cannot charge -300 cents to card "4242": the amount must be positive`, "bank/client.go", "cannot charge")
		r.wantFirst("LookupError: no tax rate is known for Narnia; add one to the table", "billing/tax.py", "is known")
		r.wantFirst("Error: nothing is served at /orders/17/invoice for this shop", "web/router.ts", "is served")
		r.wantFirst("oldest := c.order.Remove(c.order.Back()).(Product)", "store/cache.go", "oldest")
		r.wantFirst("if coupon.expired():\n    return price\nreturn price - price * coupon.percent // 100", "billing/discount.py", "percent")
		r.wantFirst("calls := 0\nRetryPolicy{Attempts: 3}.Do(func() error { calls++; return nil })", "bank/retry_test.go", "calls")
	})
}

const couponReport = "Expired coupon still gives a discount\n" +
	"<!-- Thank you for the report. Search the invoices and the router manual first. -->\n### Description\n" +
	"Hello, I think that something is wrong. A customer put two products in the cart and used last year's coupon, " +
	"and the invoice showed the lower price. The card was then charged too little, and the ledger has that payment. " +
	"It happens in every session, in all countries.\n### Steps\n```python\nprice = apply_coupon(1000, old)\nassert price == 1000\n```\n" +
	"### Versions\nshop: 2.4.1\ncache: 1.0.3\nrouter: 0.9.0\n"

func TestBugReport(t *testing.T) {
	rankIn(t, shopWith(t, "post/pack.py", longPython()), func(r ranker) {
		r.wantFirst(couponReport, "billing/discount.py", "apply_coupon")
		for _, report := range []string{
			couponReport,
			"Parcels are weighed twice\nWe wrap a parcel, and the scales print two labels and two stamps for the order of a customer. The card is charged twice.",
			"Telescope mirror is out of focus\nThe galaxy looks blurred whenever a comet passes, and the product of the customer's order fails.",
		} {
			if files := r.files(report, 100); len(files) < 5 {
				r.Errorf("%.30q found only %q", report, files)
			}
		}
	})
}

func TestAskingForRoles(t *testing.T) {
	rankIn(t, shopWith(t), func(r ranker) {
		r.wantFirst("where do we retry failed requests?", "bank/retry.go", "")
		r.wantFirst("tests for retrying failed requests", "bank/retry_test.go", "")
		r.wantFirst("retry tests", "bank/retry_test.go", "")
		r.wantFirst("test retry", "bank/retry_test.go", "")
		r.wantFirst("invoice total", "billing/invoice.py", "")
		r.wantFirst("where is the invoice total tested?", "tests/test_invoice.py", "")
		r.wantFirst("unit test of an invoice's total", "tests/test_invoice.py", "")
		r.wantFirst("example of charging a card", "examples/checkout/main.go", "")
		r.wantFirst("docs about invoices", "docs/manual.md", "Invoices")
	})
}

func TestAbsentSubjectsFindLittle(t *testing.T) {
	rankIn(t, shopWith(t), func(r ranker) {
		for query, most := range map[string]int{
			"zqxjkv": 0, "quantum chromodynamics lattice": 0, "a recipe for chocolate cake": 0, "KubernetesPodAutoscaler": 0,
			"how does the shader compiler allocate registers": 3, "parse the header of a JPEG file": 3, "bluetooth pairing request error": 3,
		} {
			if hits := r.top(query, 10); len(hits) > most || len(hits) > 0 && hits[0].Score > 0.5 {
				r.Errorf("%q found %d hits, the first %s with %v", query, len(hits), hits[0].Path, hits[0].Score)
			}
		}
	})
}

func TestWordsThatOccurAreFound(t *testing.T) {
	files := shopWith(t, "notes.txt", "We weigh the failed request of every shelf.\n")
	for i := range 60 {
		files = append(files, fmt.Sprintf("shelf/request%d.go", i), fmt.Sprintf("package shelf\n\nfunc FailedRequest%d(shelf int) {%s}\n", i, strings.Repeat("weigh(); ", i)))
	}
	rankIn(t, files, func(r ranker) {
		for query, path := range map[string]string{
			"fortnight": "README.md", "copied to the cellar": "README.md", "patagonia": "config/shop.yaml", "8080": "config/shop.yaml",
			"посылка": "docs/manual.md", "следующий день": "docs/manual.md", "工作日": "docs/manual.md", "الطرد": "docs/manual.md",
			"after an hour": "CHANGELOG.md", "weigh the failed request of every shelf": "notes.txt",
		} {
			if found := r.files(query, 10); !slices.Contains(found, path) {
				r.Errorf("%q found %q, and not %s", query, found, path)
			}
		}
	})
	rankIn(t, []string{"a.txt", "to be or not to be\n"}, func(r ranker) {
		r.wantFirst("not", "a.txt", "")
		r.wantFirst("to be", "a.txt", "")
	})
	rankIn(t, []string{"a.go", "package a\n\nfunc retry() {}\n", "b.go", "package a\n\nfunc greet() {}\n"}, func(r ranker) {
		r.wantFirst("where do we retry failed requests?", "a.go", "")
	})
}

func TestCopiesDoNotFillTheList(t *testing.T) {
	files := shopWith(t)
	original := files[slices.Index(files, "bank/retry.go")+1]
	for i := range 150 {
		files = append(files, fmt.Sprintf("bank/v%d/retry.go", i), strings.Replace(original, "package bank", fmt.Sprintf("package bank // take %d", i%100), 1))
	}
	rankIn(t, files, func(r ranker) {
		found := r.files("retry a failed request to the bank", 10)
		copies := slices.DeleteFunc(slices.Clone(found), func(path string) bool {
			return !strings.HasPrefix(path, "bank/") || !strings.HasSuffix(path, "/retry.go")
		})
		if len(copies) == 0 || len(copies) > 3 || !slices.Contains(found, "bank/client.go") {
			r.Errorf("found %q", found)
		}
		if all := r.files("doubles the delay", 1000); len(all) < 151 {
			r.Errorf("a long list has only %d of the copies", len(all))
		}
	})
}

// The golden file shows what a change to the features or the weights does.
func TestGoldenRanking(t *testing.T) {
	const name = "testdata/ranking.golden"
	var got strings.Builder
	rankIn(t, shopWith(t), func(r ranker) {
		for _, query := range []string{
			"where do we retry failed requests?", "how is the tax on an order worked out", "evict the least recently used product",
			"sign in with a cookie", "route a request to its handler", "charge a card", "Invoice", "tests for the invoice", couponReport,
		} {
			title, _, _ := strings.Cut(query, "\n")
			files := r.files(query, 10)
			fmt.Fprintf(&got, "%s: %s\n\t%s\n", r.mode, title, strings.Join(files[:min(len(files), 2)], " "))
		}
	})
	if *updateRanking {
		if err := os.WriteFile(name, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(name); err != nil || got.String() != strings.ReplaceAll(string(want), "\r", "") {
		t.Errorf("the ranking is not that of %s (%v); if it is no worse, run with -update-ranking:\n%s", name, err, &got)
	}
}

// BenchmarkRanking searches the folder in MERKLEDEX_BENCH_DIR, such as Go's src, and
// reports the median time.
func BenchmarkRanking(b *testing.B) {
	dir := os.Getenv("MERKLEDEX_BENCH_DIR")
	if dir == "" {
		b.Skip("MERKLEDEX_BENCH_DIR is not set")
	}
	ix, err := Open(dir, Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer ix.Close()
	if _, err := ix.Update(b.Context()); err != nil {
		b.Fatal(err)
	}
	search := func(query string, limit int) []Hit {
		results, err := ix.Search(b.Context(), query, SearchOptions{Limit: limit})
		if err != nil {
			b.Fatal(err)
		}
		return results.Hits
	}
	questions := []string{
		"where do we retry failed requests?", "how does the garbage collector decide when to start a cycle", "ReadFull",
		"error handling when reading a file", "TLS handshake certificate verification", "parse a URL query string", "Close",
		"bufio.Reader.ReadString", "goroutine scheduler work stealing", "json decoder for struct field tags", "gzip compression level",
		"http: server gave HTTP response to HTTPS client", "mutex starvation mode", "DNS resolver cache and lookup order", "sort a slice stably",
	}
	report := couponReport
	for _, hit := range search("connection timeout", 200) {
		if len(strings.Fields(report)) < 5000 {
			report += hit.Text + "\n"
		}
	}
	run := func(name string, limit int, queries ...string) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				search(queries[len(times)%len(queries)], limit)
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
		})
	}
	run("question", 10, questions...)
	run("report", 10, report)
	for _, limit := range []int{100, 1000, 10000} {
		run(fmt.Sprint("limit=", limit), limit, "error handling when reading a file")
	}
}
