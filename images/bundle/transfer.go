package bundle

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-units"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/internal/clean"
	"drydock/internal/retry"
	"drydock/internal/store"
)

const (
	// stallLimit ends an attempt in which nothing has moved for so long.
	stallLimit = 5 * time.Minute
	meterEvery = 2 * time.Second
)

// pauses are the waits before each further attempt.
var pauses = []time.Duration{500 * time.Millisecond, 2 * time.Second, 4 * time.Second, 8 * time.Second}

// transportFor also trusts the authorities that Docker has been given for a registry.
func transportFor(host string) http.RoundTripper {
	t := remote.DefaultTransport.(*http.Transport).Clone()
	files, _ := filepath.Glob(filepath.Join("/etc/docker/certs.d", host, "*.crt"))
	if roots, err := x509.SystemCertPool(); err == nil && len(files) > 0 {
		for _, file := range files {
			text, _ := os.ReadFile(file) // Without it, the handshake says what is wrong.
			roots.AppendCertsFromPEM(text)
		}
		t.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return t
}

// status returns the HTTP status of a registry's refusal, or 0.
func status(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

func isUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// transient reports whether the same request to a registry may yet succeed.
func transient(err error) bool {
	code := status(err)
	refused := code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
	return !refused && !isUntrusted(err) && !errors.Is(err, store.ErrDiskFull)
}

// try repeats an attempt that failed for a reason that may pass. The attempt calls
// alive whenever data moves.
func (r *Registry) try(ctx context.Context, what string, attempt func(ctx context.Context, alive func()) error) error {
	policy := retry.Policy{Pauses: pauses, Transient: transient, Notify: func(err error, pause time.Duration) {
		r.opts.Note(fmt.Sprintf("could not %s (%s); trying again in %v", what, clean.Line(err.Error(), 200), pause))
	}}
	err := policy.Do(ctx, func() error {
		watched, cancel := context.WithCancel(ctx)
		defer cancel()
		watch := time.AfterFunc(stallLimit, cancel)
		err := attempt(watched, func() { watch.Reset(stallLimit) })
		if !watch.Stop() && err != nil {
			return fmt.Errorf("nothing moved for %v", stallLimit)
		}
		return store.Explain(err)
	})
	host, code := r.repo.RegistryStr(), status(err)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err == nil || errors.Is(err, store.ErrDiskFull):
		return err
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%s does not let you %s in %s; run `docker login %[1]s` with an account that may", host, what, r.repo.RepositoryStr())
	case isUntrusted(err):
		return fmt.Errorf("%s: %w; put its authority's certificate in /etc/docker/certs.d/%[1]s/ca.crt", host, err)
	case !transient(err):
		return fmt.Errorf("cannot %s in %s: %w", what, r.repo, err)
	}
	return fmt.Errorf("cannot %s in %s: %w; check the registry (plain HTTP needs --insecure) and run the command again, which moves only what is still missing",
		what, r.repo, err)
}

func short(d oci.Descriptor) string { return d.Digest.Encoded()[:12] }

// meter reports how much of a layer has been read.
func (r *Registry) meter(verb string, d oci.Descriptor, content io.Reader, alive func()) io.Reader {
	var done int64
	var next time.Time
	return readerFunc(func(p []byte) (int, error) {
		if d.MediaType == oci.MediaTypeImageLayerGzip && time.Now().After(next) {
			next = time.Now().Add(meterEvery)
			r.opts.Progress(short(d), fmt.Sprintf("%s, %s of %s", verb, units.HumanSize(float64(done)), units.HumanSize(float64(d.Size))))
		}
		n, err := content.Read(p)
		done += int64(n)
		alive()
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
