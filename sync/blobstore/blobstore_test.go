package blobstore_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob/memblob"
	"gocloud.dev/blob/s3blob"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/blobstore"
	"github.com/merkledex/merkledex/sync/storetest"
)

// The credentials that the S3 server under test must accept.
const accessKey, secretKey = "merkledex-test", "merkledex-test-secret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMemory(t *testing.T) {
	bucket := memblob.OpenBucket(nil)
	defer bucket.Close()
	storetest.Run(t, blobstore.New(bucket))
}

func TestS3(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	endpoint := os.Getenv("MERKLEDEX_TEST_S3")
	if endpoint == "" {
		endpoint = startSeaweed(t)
	}
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	name := "merkledex-" + strings.ToLower(rand.Text())
	bucket := must(s3blob.OpenBucket(t.Context(), client, name, nil))
	defer bucket.Close()
	store := blobstore.New(bucket)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, created := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		err := created
		if err == nil || strings.Contains(err.Error(), "BucketAlready") {
			err = store.Put(t.Context(), "ready", make([]byte, 10_000))
		}
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is not ready: %v", endpoint, cmp.Or(err, created))
		}
	}
	storetest.Run(t, store)
	t.Run("two-replicas", func(t *testing.T) { shareThrough(t, store) })
}

func shareThrough(t *testing.T, store sync.Store) {
	key := crypto.NewKey()
	anyone := sync.AuthenticatorFunc(func(*http.Request) (sync.Principal, error) { return sync.Principal{Tenant: "team"}, nil })
	replica := func() (*sync.Handler, *sync.Client) {
		h := must(sync.NewHandler(store, anyone, sync.HandlerOptions{QuotaBytes: 1 << 30}))
		server := httptest.NewServer(h)
		t.Cleanup(server.Close)
		return h, must(sync.NewClient(server.URL, key, sync.ClientOptions{}))
	}
	first, ann := replica()
	var secrets []crypto.Secret
	for range 3 {
		for range 100 {
			secrets = append(secrets, key.Secret(fmt.Sprint(len(secrets)), crypto.Digest{}))
		}
		must(ann.Push(t.Context(), sync.View{
			Secrets: func() ([]crypto.Secret, error) { return secrets, nil },
			Entry: func(_ context.Context, i int) (*sync.Entry, error) {
				return &sync.Entry{Dimensions: 1, Structure: fmt.Append(nil, i)}, nil
			},
		}))
	}
	if done := must(first.Collect(t.Context())); done.PacksDeleted != 3 || done.PacksWritten != 1 {
		t.Errorf("collected %+v", done)
	}
	_, bob := replica()
	fetched := must(bob.Fetch(t.Context(), secrets, func(i int, e *sync.Entry) bool { return string(e.Structure) == fmt.Sprint(i) }))
	if fetched.Accepted != len(secrets) {
		t.Errorf("fetched %+v", fetched)
	}
}

// startSeaweed runs SeaweedFS on loopback until the test ends, and returns its S3 endpoint.
func startSeaweed(t *testing.T) string {
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("no S3 server: put SeaweedFS's weed on PATH, or set MERKLEDEX_TEST_S3 to an endpoint")
	}
	folder := t.TempDir()
	config := filepath.Join(folder, "s3.json")
	identities := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, accessKey, secretKey)
	if err := os.WriteFile(config, []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"-logtostderr", "server", "-dir", folder, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false",
		"-master.peers", "none", "-master.volumeSizeLimitMB", "100", "-volume.max", "30", "-volume.minFreeSpace", "0.01",
		"-s3", "-s3.config", config, "-s3.port.iceberg", "0",
		"-filer.localSocket", filepath.Join(folder, "filer"), "-s3.localSocket", filepath.Join(folder, "s3"),
	}
	var endpoint string
	var reserved []net.Listener
	for _, port := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		reserved, endpoint = append(reserved, l), "http://"+l.Addr().String()
		args = append(args, "-"+port, fmt.Sprint(l.Addr().(*net.TCPAddr).Port))
	}
	for _, l := range reserved {
		l.Close()
	}
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), weed, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Log(output.String())
		}
	})
	return endpoint
}
