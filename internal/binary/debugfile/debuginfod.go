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
	"probesh/internal/binary/elffile"
)

const defaultPatience = 90 * time.Second

// Progress is told how many bytes of a download have come. The total is
// negative if the server did not give one.
type Progress func(done, total int64)

// Servers returns the debuginfod servers that the user has chosen. There is no default.
func Servers() []string { return strings.Fields(os.Getenv("DEBUGINFOD_URLS")) }

// inCache returns the place of a debug file in the cache that all debuginfod clients share.
func inCache(buildID string) []string {
	if dir, err := cacheDir(); err == nil && buildID != "" && len(Servers()) > 0 {
		return []string{filepath.Join(dir, buildID, "debuginfo")}
	}
	return nil
}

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

// Download fetches the debug file with a build-id into the cache, from the
// first server that has it. It returns ErrNotFound if each says that it has not.
func Download(ctx context.Context, buildID string, progress Progress) (*elffile.File, error) {
	if buildID == "" || len(Servers()) == 0 {
		return nil, ErrNotFound
	}
	dir, err := cacheDir()
	if err != nil {
		return nil, fmt.Errorf("there is no folder for debuginfod's cache: %w; set $DEBUGINFOD_CACHE_PATH", err)
	}
	path, failure := filepath.Join(dir, buildID, "debuginfo"), ErrNotFound
	for _, server := range Servers() {
		d := download{server: server, buildID: buildID, progress: progress, patience: patience()}
		switch err := d.saveAs(ctx, path); {
		case err == nil:
			return elffile.Open(path)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !errors.Is(err, ErrNotFound):
			failure = fmt.Errorf("debuginfod at %s failed: %w; check $DEBUGINFOD_URLS, or give the debug file with debug=", redacted(server), err)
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
	server, buildID string
	progress        Progress
	patience        time.Duration // for the server to send anything

	stalled     *time.Timer
	done, total int64
}

func (d *download) Write(chunk []byte) (int, error) {
	d.stalled.Reset(d.patience)
	d.done += int64(len(chunk))
	d.progress(d.done, d.total)
	return len(chunk), nil
}

func (d *download) saveAs(ctx context.Context, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d.stalled = time.AfterFunc(d.patience, func() { cancel(fmt.Errorf("it sent nothing for %v", d.patience)) })
	defer d.stalled.Stop()

	address := strings.TrimRight(d.server, "/") + "/buildid/" + d.buildID + "/debuginfo"
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		d.total = response.ContentLength
		return d.store(response.Body, path)
	case http.StatusNotFound:
		return ErrNotFound
	}
	return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// store puts the file in the cache only once it is whole and of the right build.
func (d *download) store(body io.Reader, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Replace(path, 0o600, func(partial *os.File) error {
		if _, err := io.Copy(io.MultiWriter(partial, d), body); err != nil {
			return err
		}
		debug, err := open(partial.Name(), hasBuildID(d.buildID, ""))
		if err != nil {
			return errors.New("what it sent is not the debug file with build-id " + d.buildID)
		}
		debug.Close()
		return nil
	})
}
