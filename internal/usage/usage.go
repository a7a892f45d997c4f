// Package usage marks the errors that are the user's to mend, as opposed to faults of a
// machine or a server.
package usage

import (
	"errors"
	"fmt"
)

// Err is what every usage error matches under errors.Is.
var Err = errors.New("the input cannot be used")

type marked struct{ error }

func (m marked) Unwrap() error      { return m.error }
func (marked) Is(target error) bool { return target == Err }

// Mark makes err, which must not be nil, a usage error with the same message.
func Mark(err error) error { return &marked{err} }

// Errorf is fmt.Errorf for a usage error.
func Errorf(format string, args ...any) error { return Mark(fmt.Errorf(format, args...)) }
