package apptainer

import (
	"context"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drydock/internal/clean"
	"drydock/sandbox"
)

//go:embed enter.py
var enterScript string

const (
	python = "/opt/venv/bin/python"
	// These are a container engine's, so that a test meets the same world on both.
	openFiles, bytesPerInode, sharedMemory = 8192, 4096, 64 << 20
	// startTimeout allows for a network file system under load.
	startTimeout = 5 * time.Minute
)

// orders is what enter.py is told.
type orders struct {
	Command   []string          `json:"command"`
	Env       map[string]string `json:"env"`
	UID       int               `json:"uid"`
	Files     map[string]string `json:"files"`
	Scratch   map[string]string `json:"scratch"`
	Processes int64             `json:"processes"`
	OpenFiles int               `json:"open_files"`
	Terminal  bool              `json:"terminal"`
	Seccomp   string            `json:"seccomp"`
}

func (r *Runtime) orders(image *unpacked, spec sandbox.Spec) orders {
	limits := spec.Limits.OrDefault()
	o := orders{
		Command: spec.Command, Env: map[string]string{"HOSTNAME": hostname}, UID: sandbox.UID, Files: image.files,
		Scratch: map[string]string{}, Processes: limits.Processes, OpenFiles: openFiles, Terminal: spec.Terminal,
		Seccomp: hex.EncodeToString(seccompFilter()),
	}
	if !r.ownCount {
		o.Processes += sharedHeadroom
	}
	if spec.Terminal {
		o.Env["TERM"] = "xterm"
	}
	for _, pair := range slices.Concat(image.env, spec.Env) {
		name, value, _ := strings.Cut(pair, "=")
		o.Env[name] = value
	}
	// There is no control group to read the limits from.
	o.Env["SANDBOX_MEMORY"], o.Env["SANDBOX_PROCESSES"] = strconv.FormatInt(limits.Memory, 10), strconv.FormatInt(limits.Processes, 10)
	sized := func(bytes int64) string { return fmt.Sprintf("size=%d,nr_inodes=%d", bytes, bytes/bytesPerInode) }
	o.Scratch["/dev/shm"] = sized(sharedMemory)
	for _, dir := range spec.Scratch {
		o.Scratch[dir] = sized(limits.Disk)
	}
	return o
}

func (r *Runtime) command(image *unpacked) *exec.Cmd {
	args := []string{
		"--silent", "--nocolor", "exec", "--containall", "--no-init", "--no-eval", "--no-privs", "--net", "--network", "none",
		"--hostname", hostname, "--no-home", "--no-mount", "sys,tmp,home,cwd,hostfs,bind-paths", "--pwd", "/",
	}
	if os.Geteuid() == 0 {
		// Even without capabilities, root owns the kernel's settings.
		args = append(args, "--security", fmt.Sprintf("uid:%d,gid:%[1]d", sandbox.UID))
	}
	cmd := exec.Command(r.info.Program, append(args, image.dir, python, "-I", "-S", "-c", enterScript)...)
	// In a session of its own, it is out of reach of the user's terminal and its Ctrl-C.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", hostEnvironment(), &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Start runs a program in a new container. The program does not start unless the
// container is seen, from outside, to be isolated. One that cannot be run ends with 127.
func (r *Runtime) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(spec.Command) == 0 || seccompFilter() == nil {
		return nil, fmt.Errorf("the command %q cannot be sandboxed on %s", spec.Command, r.info.Platform)
	}
	image, err := r.image(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	line, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer line.Close()
	cmd := r.command(image)
	cmd.ExtraFiles = []*os.File{theirs}
	b, err := r.launch(cmd, spec)
	if err != nil {
		return nil, err
	}
	_ = line.SetDeadline(time.Now().Add(startTimeout))
	defer context.AfterFunc(ctx, func() { _ = line.Close() })()
	if err := b.enter(line, r.orders(image, spec), spec.Limits.OrDefault().Memory); err != nil {
		_ = b.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, b.explain(err)
	}
	return b, nil
}

// socketPair returns a line on which the kernel says which process is speaking.
func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "host"), os.NewFile(uintptr(fds[1]), "container")
	defer ours.Close()
	var conn net.Conn
	if err = unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err == nil {
		conn, err = net.FileConn(ours)
	}
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// errSilent stands for an Apptainer that ended before enter.py spoke.
var errSilent = errors.New("it printed nothing")

// enter takes enter.py through its steps: orders, its word that it is ready, our check,
// and the command. Any text from it is a reason for failure.
func (b *box) enter(line *net.UnixConn, o orders, memory int64) error {
	if err := json.NewEncoder(line).Encode(o); err != nil {
		return errSilent
	}
	said, sender := make([]byte, 4096), make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, senderLen, _, _, err := line.ReadMsgUnix(said, sender)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it was not ready after %s", startTimeout)
	case err != nil || n == 0:
		return errSilent
	case said[0] != 0:
		return errors.New(clean.Line(string(said[:n]), 400))
	}
	messages, err := unix.ParseSocketControlMessage(sender[:senderLen])
	if err != nil || len(messages) != 1 {
		return errors.New("the kernel does not say which process is the container's")
	}
	credentials, err := unix.ParseUnixCredentials(&messages[0])
	if err != nil {
		return err
	}
	pid := int(credentials.Pid)
	if b.first, err = os.FindProcess(pid); err != nil {
		return err
	}
	if err := checkIsolation(pid); err != nil {
		return err
	}
	m, err := openMeter(pid, o.Scratch)
	if err != nil {
		return err
	}
	b.watching.Go(func() { b.watch(m, memory) })
	if _, err := line.Write([]byte{0}); err != nil {
		return errSilent
	}
	return nil
}

// checkIsolation goes by the host's view of a process, and not by what it says.
func checkIsolation(pid int) error {
	for _, kind := range []string{"pid", "net", "mnt", "ipc", "uts", "user"} {
		ours, _ := os.Readlink("/proc/self/ns/" + kind)
		theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
		if err != nil {
			return fmt.Errorf("its isolation cannot be checked: %w", err)
		}
		if theirs == ours {
			return fmt.Errorf("it shares the host's %s namespace; allow that namespace in apptainer.conf", kind)
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return fmt.Errorf("its isolation cannot be checked: %w", err)
	}
	const none = "0000000000000000"
	for name, want := range map[string]string{"CapPrm": none, "CapBnd": none, "NoNewPrivs": "1", "Seccomp": "2"} {
		if got := word(status, name); got != want {
			return fmt.Errorf("it has kept privileges: %s is %q", name, got)
		}
	}
	return nil
}

// explain words a failure to start, once the box is closed. No other image would fare better.
func (b *box) explain(err error) error {
	reason := err.Error()
	if printed := clean.Line(b.stderr.String(), 600); errors.Is(err, errSilent) && printed != "" {
		reason = printed
	}
	if strings.Contains(reason, "user namespace") {
		reason += "; the sandbox needs user namespaces, so " + askForNamespaces
	}
	return unavailable("Apptainer could not start an isolated container: %s", reason)
}

// flush puts a folder's files on disk, so that a power cut leaves no image with holes.
func flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = unix.Syncfs(int(f.Fd())) // Some network file systems cannot.
	return f.Close()
}
