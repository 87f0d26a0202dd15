package merkle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Outside Linux and Windows a watch holds a descriptor for every file.
	watchHoldsFiles = runtime.GOOS != "linux" && runtime.GOOS != "windows"
	maxDescriptors  = 4096
	flushTimeout    = time.Second
)

// A portableNotifier runs on fsnotify, which cannot drain the system's queue.
// So flush creates a marker in a private temporary folder that shares the queue,
// and waits for its event to come out behind the earlier ones.
type portableNotifier struct {
	root, markers string
	changed       func(path string)
	watcher       *fsnotify.Watcher
	marked        chan string
	flushes       int
	done          chan struct{}

	watched     map[string]int // the descriptors that each folder holds
	descriptors int
}

func newPortableNotifier(root string, changed func(path string)) (notifier, error) {
	markers, err := os.MkdirTemp("", "merkledex-watch-")
	if err != nil {
		return nil, err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, errors.Join(err, os.Remove(markers))
	}
	n := &portableNotifier{
		root: root, markers: markers, changed: changed, watcher: watcher,
		marked: make(chan string, 1), done: make(chan struct{}), watched: map[string]int{},
	}
	go n.listen()
	if resolved, _ := filepath.EvalSymlinks(markers); strings.HasPrefix(resolved, root+string(filepath.Separator)) {
		err = errors.New("the temporary folder lies inside the watched one")
	} else {
		err = watcher.Add(markers)
	}
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *portableNotifier) listen() {
	defer close(n.done)
	for {
		select {
		case _, open := <-n.watcher.Errors: // such as an overflow
			if !open {
				return
			}
			n.changed("")
		case event, open := <-n.watcher.Events:
			if !open {
				return
			}
			if filepath.Dir(event.Name) != n.markers {
				relative, _ := filepath.Rel(n.root, event.Name)
				path, _ := cleanPath(relative) // "" asks for a full scan
				n.changed(path)
			} else if event.Has(fsnotify.Create) {
				select {
				case n.marked <- event.Name:
				default:
				}
			}
		}
	}
}

func (n *portableNotifier) add(dir string) error {
	path := filepath.Join(n.root, dir)
	cost := 0
	if watchHoldsFiles {
		entries, _ := os.ReadDir(path)
		cost = 1 + len(entries)
	}
	n.descriptors += cost - n.watched[dir]
	n.watched[dir] = cost
	if n.descriptors > maxDescriptors {
		return fmt.Errorf("watching would hold more than %d files open", maxDescriptors)
	}
	return n.watcher.Add(path)
}

func (n *portableNotifier) remove(dir string) {
	if was, ok := n.watched[dir]; ok {
		_ = n.watcher.Remove(filepath.Join(n.root, dir)) // fails if the folder has gone
		n.descriptors -= was
		delete(n.watched, dir)
	}
}

func (n *portableNotifier) flush() error {
	n.flushes++
	marker := filepath.Join(n.markers, strconv.Itoa(n.flushes))
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return err
	}
	defer os.Remove(marker)
	timeout := time.After(flushTimeout)
	for {
		select {
		case name := <-n.marked:
			if name == marker {
				return nil
			}
		case <-timeout: // the marker's event may have been lost with others
			n.changed("")
			return nil
		}
	}
}

func (n *portableNotifier) close() {
	_ = n.watcher.Close()
	<-n.done
	_ = os.RemoveAll(n.markers)
}
