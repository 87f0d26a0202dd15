//go:build unix

package main

import (
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

func (b *bench) sync() {
	defer b.serve()()
	cold := b.coldIndex()
	report("`sync`, first upload of a built index", "ms", measure("merkledex", "sync", "-C", b.dir).ms, "", 0)
	var times []float64
	for range b.runs {
		check(os.RemoveAll(b.home))
		output("sync")
		times = append(times, indexAnew("merkledex", "sync", "--json", "-C", b.dir))
	}
	report("`sync`, a teammate's first index", "ms", median(times), "cold", cold)
	report("`sync`, nothing changed", "ms", medianOf(11, func(int) { measure("merkledex", "sync", "-C", b.dir) }), "", 0)
	output("merkledex", "sync", "--unbind", "-C", b.dir)
}

// serve starts the reference server on loopback, and points the command at it.
func (b *bench) serve() (stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	check(errors.Join(listener.Close(), os.Setenv("MERKLEDEX_SERVER", "http://"+address),
		os.Setenv("MERKLEDEX_TOKEN", strings.TrimSpace(output("merkledex-server", "token", "add", "--tokens", b.path("tokens"), "bench"))),
		os.Setenv("MERKLEDEX_KEY", strings.TrimSpace(output("merkledex", "key", "new")))))
	server := exec.Command("merkledex-server", "--listen", address, "--store", b.path("bucket"), "--tokens", b.path("tokens"))
	check(server.Start())
	for range 500 {
		if reply, err := http.Get("http://" + address + "/healthz"); err == nil {
			reply.Body.Close()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return func() {
		check(errors.Join(server.Process.Signal(os.Interrupt), server.Wait(), os.Unsetenv("MERKLEDEX_SERVER")))
	}
}
