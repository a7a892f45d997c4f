//go:build integration

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal starts p on a new terminal of 100 columns and 30 rows, and returns the
// keyboard's end of it. What the terminal is sent goes to p.stdout.
func onTerminal(t *testing.T, p *process) *os.File {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	screen, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	defer screen.Close()
	resize(t, keyboard, 100, 30)
	p.Stdin, p.Stdout, p.Stderr, p.Env = screen, screen, screen, append(p.Env, "TERM=xterm")
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.start()
	go io.Copy(&p.stdout, keyboard) //nolint:errcheck // It ends with an error when the process does.
	return keyboard
}

func resize(t *testing.T, terminal *os.File, columns, rows uint16) {
	t.Helper()
	must(t, unix.IoctlSetWinsize(int(terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}))
}

func TestShellOnATerminal(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).command("shell", cart, "--", "sh", "-c", `trap 'exit 9' INT; while :; do stty size; sleep 0.2; done`)
	keyboard := onTerminal(t, p)
	lineMode := func() bool {
		mode, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS)
		must(t, err)
		return mode.Lflag&unix.ICANON != 0
	}
	p.until("the first size", func() bool { return strings.Contains(p.stdout.String(), "30 100") })
	equal(t, "line mode during the shell", lineMode(), false)
	resize(t, keyboard, 70, 20)
	p.until("the new size", func() bool { return strings.Contains(p.stdout.String(), "20 70") })
	_, err := keyboard.WriteString("\x03") // Ctrl-C is the container's, not Drydock's.
	must(t, err)
	p.exits(9)
	equal(t, "line mode afterwards", lineMode(), true)
}
