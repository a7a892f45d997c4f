package sandboxtest

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"

	"drydock/sandbox"
)

func (s suite) streams() {
	const argument = "$HOME `id` \"a b\" 'c'\n"
	spec := s.python(`
assert sys.argv[1] == os.environ["GIVEN"], sys.argv
for chunk in iter(lambda: os.read(0, 1 << 16), b""):
    while chunk:
        chunk = chunk[os.write(1, chunk):]
sys.stderr.write(sys.argv[1])
sys.exit(7)`)
	spec.Command, spec.Env = append(spec.Command, argument), []string{"GIVEN=" + argument}
	p := s.start(spec)
	sent := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	written := make(chan error, 1)
	go func() {
		_, err := p.Write(sent)
		written <- errors.Join(err, p.CloseInput())
	}()
	out, exit := p.finish()
	if err := <-written; err != nil || out != string(sent) || exit != (sandbox.Exit{Code: 7}) || p.stderr.String() != argument {
		s.Errorf("%d of %d bytes came back (%v), the end was %+v, and standard error %q", len(out), len(sent), err, exit, p.stderr)
	}
}

func (s suite) terminal() {
	spec := s.python(`
import termios
modes = termios.tcgetattr(0)
modes[3] &= ~termios.ECHO
termios.tcsetattr(0, termios.TCSANOW, modes)
os.close(os.open("/dev/tty", os.O_RDWR))
print("ready")
sys.stdin.readline()
print(*os.get_terminal_size(), file=sys.stderr)
try:
    print("waiting")
    # Python acts on a signal that comes just before a sleep only when that sleep is over.
    while True:
        time.sleep(0.01)
except KeyboardInterrupt:
    print("interrupted")`)
	spec.Terminal = true
	p := s.start(spec)
	p.expect("ready")
	s.must(p.Resize(s.ctx, 101, 37))
	p.send("")
	p.expect("101 37")
	p.expect("waiting")
	p.send("\x03")
	p.expect("interrupted")
	p.succeeds()
}

// closing has Close end a program that neither reads nor takes a signal, and free all who wait for it.
func (s suite) closing() {
	p := s.start(s.python(`
import signal
for number in (1, 2, 3, 13, 15):
    signal.signal(number, signal.SIG_IGN)
if os.fork():
    print("ready")
else:
    os.setsid()
time.sleep(1e6)`))
	p.expect("ready")
	ended, end := context.WithCancel(s.ctx)
	end()
	if _, err := p.Wait(ended); !errors.Is(err, context.Canceled) {
		s.Errorf("Wait on a running program gave %v when its context ended", err)
	}
	var blocked sync.WaitGroup
	blocked.Go(func() { _, _ = io.Copy(io.Discard, p) })
	blocked.Go(func() { _, _ = io.Copy(p, rand.NewChaCha8([32]byte{})) })
	blocked.Go(func() { _, _ = p.Wait(s.ctx) })
	s.must(p.Close())
	s.must(p.Close())
	blocked.Wait()
	s.must(s.ctx.Err())

	// The end of process 1 is the end of its children, even of one that holds the output open.
	s.start(s.python("if os.fork() == 0:\n    os.setsid()\n    time.sleep(1e6)")).succeeds()
}

func (s suite) refusals() {
	ended, end := context.WithCancel(s.ctx)
	end()
	absent := s.python("")
	absent.Image = "sha256:" + strings.Repeat("0", 64)
	for what, start := range map[string]func() (sandbox.Container, error){
		"after its context ended": func() (sandbox.Container, error) { return s.runtime.Start(ended, s.python("")) },
		"from an absent image":    func() (sandbox.Container, error) { return s.runtime.Start(s.ctx, absent) },
	} {
		if c, err := start(); err == nil {
			s.Errorf("a container was started %s", what)
			s.must(c.Close())
		}
	}
}
