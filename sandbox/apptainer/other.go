//go:build !linux

package apptainer

import (
	"context"
	"errors"

	"drydock/sandbox"
)

// Start is never reached, as Open refuses this system.
func (r *Runtime) Start(context.Context, sandbox.Spec) (sandbox.Container, error) {
	return nil, errors.ErrUnsupported
}

func flush(string) error { return nil }
