// Package sandbox runs a program in a container that is used once. It knows
// nothing of bugs or patches.
package sandbox

import (
	"context"
	"errors"
	"io"
)

// ErrUnavailable marks errors of a runtime that does not answer.
var ErrUnavailable = errors.New("the container engine does not answer")

// UID is the user and group that every sandboxed program runs as.
const UID = 1000

// Limits bound one container. A zero field takes its default; none can be lifted.
type Limits struct {
	// Memory is in bytes, and includes what is written to the scratch folders.
	Memory int64 `json:"memory"`
	// Processes counts threads too.
	Processes int64 `json:"processes"`
	// Disk is the size of each scratch folder, in bytes.
	Disk int64 `json:"disk"`
}

// OrDefault fills in the zero fields.
func (l Limits) OrDefault() Limits {
	if l.Memory <= 0 {
		l.Memory = 2 << 30
	}
	if l.Processes <= 0 {
		l.Processes = 512
	}
	if l.Disk <= 0 {
		l.Disk = l.Memory / 4
	}
	return l
}

// Spec describes a container. Whatever it says, the program is process 1 and runs
// as UID on a read-only image, with no network but loopback, no capabilities,
// no host mounts and none of the host's variables.
type Spec struct {
	Image   string
	Command []string
	// Env holds NAME=VALUE pairs, added to the image's own.
	Env []string
	// Scratch lists the folders that are writable. They start empty.
	Scratch []string
	Limits  Limits
	// Terminal gives the program a pseudo-terminal.
	Terminal bool
	// Stderr receives standard error, until Close returns. Nil discards it.
	Stderr io.Writer
}

// Runtime starts containers. It is safe for concurrent use.
type Runtime interface {
	Start(ctx context.Context, spec Spec) (Container, error)
}

// Container is a running program: Read gives its standard output and Write feeds
// its standard input, which ends if this process dies.
type Container interface {
	io.ReadWriter
	// CloseInput ends the program's standard input.
	CloseInput() error
	// Resize sets the size of the container's terminal.
	Resize(ctx context.Context, columns, rows int) error
	// Wait blocks until the program has ended. An error means that its end could
	// not be seen.
	Wait(ctx context.Context) (Exit, error)
	// Close ends the program, unblocks Read and Write, and returns when the
	// container is gone. It may be called more than once.
	Close() error
}

// Exit says how a container's program ended.
type Exit struct {
	Code int
	// OutOfMemory is the runtime's word that the container hit its memory limit.
	OutOfMemory bool
}
