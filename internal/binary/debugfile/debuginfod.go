package debugfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"probesh/internal/base/atomicfile"
	"probesh/internal/base/cache"
	"probesh/internal/binary/elffile"
)

const defaultPatience = 90 * time.Second

// server is a debuginfod server.
type server struct {
	url string
	// signed says that the user wants its files' IMA signatures checked. That is
	// not done here, so its files must stay out of the cache that other clients trust.
	signed bool
}

// servers returns the servers that the user has chosen. There is no default.
// A word such as ima:enforcing sets the policy for the servers after it.
func servers() (chosen []server) {
	signed := false
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if policy, ok := strings.CutPrefix(word, "ima:"); ok {
			signed = policy == "enforcing"
		} else {
			chosen = append(chosen, server{word, signed})
		}
	}
	return chosen
}

// HasServers reports whether the user has chosen a debuginfod server.
func HasServers() bool { return len(servers()) > 0 }

func unverifiedKey(buildID string) string { return "debuginfod-" + buildID }

// downloaded returns where an earlier download of a debug file would be.
func downloaded(buildID string) (paths []string) {
	if buildID == "" || !HasServers() {
		return nil
	}
	if dir, err := cacheDir(); err == nil {
		paths = append(paths, filepath.Join(dir, buildID, "debuginfo"))
	}
	if store, err := cache.Default(); err == nil {
		if path, ok := store.Find(unverifiedKey(buildID)); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// cacheDir returns the folder of the cache that all debuginfod clients share.
func cacheDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		older := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(older); err == nil {
			return older, nil
		}
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "debuginfod_client"), err
}

// Download gets the debug file with a build-id from the first server that has
// it. It returns ErrNotFound if each says that it has not.
func (x Finder) Download(buildID string, transfer Transfer) (*elffile.File, error) {
	if buildID == "" {
		return nil, ErrNotFound
	}
	failure := ErrNotFound
	for _, s := range servers() {
		d := download{server: s, buildID: buildID, progress: transfer.Progress, patience: patience()}
		debug, err := d.get(transfer.Context)
		switch {
		case err == nil:
			if s.signed {
				x.warn("a debug file from %s is used without a check of its IMA signature, which probesh cannot make; "+
					"only its build-id was checked", redacted(s.url))
			}
			return debug, nil
		case transfer.Context.Err() != nil:
			return nil, context.Cause(transfer.Context)
		case !errors.Is(err, ErrNotFound):
			failure = fmt.Errorf("debuginfod at %s failed: %w; check $DEBUGINFOD_URLS, or give the debug file with debug=",
				redacted(s.url), err)
		}
	}
	return nil, failure
}

func redacted(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Redacted()
	}
	return server
}

func patience() time.Duration {
	if seconds, err := strconv.Atoi(os.Getenv("DEBUGINFOD_TIMEOUT")); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return defaultPatience
}

// download is one attempt on one server. It is the writer that counts its bytes.
type download struct {
	server
	buildID  string
	progress func(done, total int64)
	patience time.Duration // for the server to send anything

	stalled     *time.Timer
	done, total int64
}

func (d *download) Write(chunk []byte) (int, error) {
	d.stalled.Reset(d.patience)
	d.done += int64(len(chunk))
	d.progress(d.done, d.total)
	return len(chunk), nil
}

func (d *download) get(ctx context.Context) (*elffile.File, error) {
	address := strings.TrimRight(d.url, "/") + "/buildid/" + d.buildID + "/debuginfo"
	if strings.HasPrefix(address, "file:") {
		return d.openInPlace(address)
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d.stalled = time.AfterFunc(d.patience, func() { cancel(fmt.Errorf("it sent nothing for %v", d.patience)) })
	defer d.stalled.Stop()

	body, err := d.request(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	if d.signed {
		return d.storeUnverified(ctx, io.TeeReader(body, d))
	}
	return d.store(io.TeeReader(body, d))
}

// openInPlace opens a file of a folder that is laid out as a server's.
func (d *download) openInPlace(address string) (*elffile.File, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if parsed.Host != "" && parsed.Host != "localhost" || parsed.Path == "" {
		return nil, errors.New("a folder is written file:///path, with three slashes")
	}
	return here(parsed.Path).first(elffile.Identity{}, hasBuildID(d.buildID, "the one wanted"))
}

func (d *download) request(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, urlErr.Err
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		d.total = response.ContentLength
		return response.Body, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, ErrNotFound
	}
	return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// store puts a file where other clients find it, once it is whole and of the right build.
func (d *download) store(body io.Reader) (*elffile.File, error) {
	dir, err := cacheDir()
	if err != nil {
		return nil, fmt.Errorf("there is no folder for debuginfod's cache: %w; set $DEBUGINFOD_CACHE_PATH", err)
	}
	path := filepath.Join(dir, d.buildID, "debuginfo")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	err = atomicfile.Replace(path, 0o600, func(partial *os.File) error {
		if _, err := io.Copy(partial, body); err != nil {
			return err
		}
		debug, err := d.openSent(partial.Name())
		if err == nil {
			debug.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return elffile.Open(path)
}

// storeUnverified puts a file in probesh's own cache.
func (d *download) storeUnverified(ctx context.Context, body io.Reader) (*elffile.File, error) {
	store, err := cache.Default()
	if err != nil {
		return nil, err
	}
	path, err := store.Put(ctx, unverifiedKey(d.buildID), func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	debug, err := d.openSent(path)
	if err != nil {
		store.Remove(unverifiedKey(d.buildID))
	}
	return debug, err
}

func (d *download) openSent(path string) (*elffile.File, error) {
	debug, err := open(path, hasBuildID(d.buildID, ""))
	if err != nil {
		return nil, errors.New("what it sent is not the debug file with build-id " + d.buildID)
	}
	return debug, nil
}
