package apptainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drydock/sandbox"
)

// exitGrace is how long Apptainer gets to clean up after its container has been killed.
const exitGrace = 10 * time.Second

// box is a running container.
type box struct {
	apptainer *exec.Cmd
	// first is process 1. When it ends, the kernel ends all else in the container.
	first *os.Process
	// in and out are one file if there is a terminal.
	in, out *os.File
	stderr  *errorStream
	// gone is closed when Apptainer has ended.
	gone        chan struct{}
	watching    sync.WaitGroup
	outOfMemory atomic.Bool
	close       func() error
}

// launch starts Apptainer with its streams, and closes the files that it was given.
func (r *Runtime) launch(cmd *exec.Cmd, spec sandbox.Spec) (*box, error) {
	b := &box{apptainer: cmd, stderr: &errorStream{to: spec.Stderr}, gone: make(chan struct{})}
	var stdin, stdout *os.File
	var err error
	if spec.Terminal {
		b.in, stdin, err = openTerminal()
		b.out, stdout, cmd.Stderr = b.in, stdin, stdin
	} else if stdin, b.in, err = os.Pipe(); err == nil {
		b.out, stdout, err = os.Pipe()
		cmd.Stderr, cmd.WaitDelay = b.stderr, exitGrace
	}
	if err == nil {
		cmd.Stdin, cmd.Stdout = stdin, stdout
		err = cmd.Start()
	}
	closeAll(append(cmd.ExtraFiles, stdin, stdout)...)
	if err != nil {
		closeAll(b.in, b.out)
		return nil, fmt.Errorf("start Apptainer: %w", err)
	}
	go func() {
		defer close(b.gone)
		_ = cmd.Wait() // Its state says how it ended.
	}()
	b.close = sync.OnceValue(func() error {
		b.shut()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, b)
		return nil
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[b] = struct{}{}
	return b, nil
}

// closeAll takes files that are nil or closed too.
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func openTerminal() (ours, theirs *os.File, err error) {
	if ours, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	var number uint32
	err = control(ours, func(fd int) (err error) {
		number, err = unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		return errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	})
	if err == nil {
		theirs, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	return ours, theirs, err
}

// control uses f's descriptor without File.Fd, after which Close would not end a Read.
func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

func (b *box) Read(p []byte) (int, error) {
	n, err := b.out.Read(p)
	if errors.Is(err, syscall.EIO) { // That is how a terminal ends.
		err = io.EOF
	}
	return n, err
}

func (b *box) Write(p []byte) (int, error) { return b.in.Write(p) }
func (b *box) Close() error                { return b.close() }

func (b *box) CloseInput() error {
	if b.in != b.out {
		return b.in.Close()
	}
	_, err := b.in.WriteString("\x04")
	return err
}

func (b *box) Resize(_ context.Context, columns, rows int) error {
	return control(b.out, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	})
}

func (b *box) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	case <-b.gone:
	}
	state := b.apptainer.ProcessState
	exit := sandbox.Exit{Code: state.ExitCode(), OutOfMemory: b.outOfMemory.Load()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Code = 128 + int(status.Signal())
	}
	return exit, nil
}

// SharedMemoryKills counts the processes, of this container or any other part of the job,
// that the kernel has killed because the job was out of memory.
func (b *box) SharedMemoryKills() int { return memoryKills() }

// shut kills the container. Processes that have ended already make that fail, harmlessly.
func (b *box) shut() {
	closeAll(b.in, b.out)
	grace := exitGrace
	if b.first != nil {
		_ = b.first.Kill()
		defer b.first.Release() //nolint:errcheck // It only closes a descriptor.
	} else {
		grace = time.Second // Nothing has begun, and a failing Apptainer needs no longer to say why.
	}
	select {
	case <-b.gone:
	case <-time.After(grace):
		_ = syscall.Kill(-b.apptainer.Process.Pid, syscall.SIGKILL)
		<-b.gone
	}
	b.watching.Wait()
}

// watch kills the container when it has more memory than its limit.
func (b *box) watch(m *meter, limit int64) {
	defer m.close()
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for {
		select {
		case <-b.gone:
			return
		case <-tick.C:
		}
		if m.exceeds(limit) {
			b.outOfMemory.Store(true)
			_ = b.first.Kill()
			return
		}
	}
}

// errorStream passes standard error on, and keeps its start, where Apptainer's own
// words are. That may be read once Apptainer has ended.
type errorStream struct {
	strings.Builder
	to io.Writer
}

func (s *errorStream) Write(p []byte) (int, error) {
	s.Builder.Write(p[:min(len(p), 4096-s.Len())])
	if s.to != nil {
		_, _ = s.to.Write(p) // A reader that has gone must not stall the program.
	}
	return len(p), nil
}
