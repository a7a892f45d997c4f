package sandboxtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"drydock/sandbox"
)

// fails lets code assert that something is refused.
const fails = `
def fails(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return True
    return False
`

// isolation sets out a file, a variable and a listener of the host's, and has the program look for them.
func (s suite) isolation() {
	file := filepath.Join(s.TempDir(), "host-only")
	s.must(os.WriteFile(file, nil, 0o644))
	s.Setenv("HOST_ONLY", "1")
	// Apptainer would obey these.
	s.Setenv("APPTAINER_BIND", filepath.Dir(file))
	s.Setenv("APPTAINERENV_HOST_ONLY", "1")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	s.start(s.python(fails + fmt.Sprintf(`
import ctypes, pwd, socket
UID, FILE, PORT = %d, %q, %d
`, sandbox.UID, file, listener.Addr().(*net.TCPAddr).Port) + `
assert os.getpid() == 1 and [p for p in os.listdir("/proc") if p.isdigit()] == ["1"]
assert os.getresuid() == os.getresgid() == (UID,) * 3
assert pwd.getpwuid(UID).pw_name == "drydock" == socket.gethostname()
assert len(os.listdir("/proc/self/fd")) == 4, "descriptors are inherited"

status = dict(line.rstrip("\n").split(":\t", 1) for line in open("/proc/self/status") if ":\t" in line)
assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd")} == {0}, status
assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2"), status
assert ctypes.CDLL(None).umount2(b"/work", 2) != 0

assert not os.path.exists(FILE) and "HOST_ONLY" not in os.environ
assert "/opt/venv/bin" in os.environ["PATH"], "the image's variables are missing"
for folder in ("/", "/etc", "/dev", "/opt/venv", "/var/tmp"):
    assert fails(open, folder + "/new", "w"), folder
for path in ("/etc/passwd", "/etc/hostname", "/etc/resolv.conf", os.__file__):
    assert fails(open, path, "a"), path
assert os.statvfs("/proc/sys").f_flag & os.ST_RDONLY

assert fails(socket.create_connection, ("127.0.0.1", PORT), 5)
assert len(open("/proc/net/route").readlines()) <= 1, "there is a route"
own = socket.socket()
own.bind(("localhost", 0))
own.listen()
socket.create_connection(own.getsockname())

for folder in ("/work", "/tmp"):
    assert os.listdir(folder) == [], folder
    with open(folder + "/run", "w") as script:
        script.write("#!/bin/sh\nexit 0\n")
    os.chmod(folder + "/run", 0o755)
    assert os.system(folder + "/run") == 0, folder
`)).succeeds()
}

// neighbours runs a container beside another and after it, and finds nothing of the first.
func (s suite) neighbours() {
	spec := s.python(`
import socket
for folder in ("/work", "/tmp", "/dev/shm"):
    os.mkdir(folder + "/taken")
port, name = socket.socket(), socket.socket(socket.AF_UNIX)
port.bind(("127.0.0.1", 4000))
name.bind("\0taken")
print("ready")
sys.stdin.read()`)
	first := s.start(spec)
	first.expect("ready")
	s.start(spec).expect("ready")
	s.must(first.CloseInput())
	first.succeeds()
	s.start(spec).expect("ready")
}

func (s suite) memory() {
	const hoard = `
def hoard(megabytes):
    return [b"x" * (1 << 20) for _ in range(megabytes)]
`
	// Pages that forked processes share count once.
	s.start(s.python(hoard + `
kept = hoard(60)
for _ in range(4):
    if os.fork() == 0:
        time.sleep(1e6)
time.sleep(0.3)`)).succeeds()

	// A runtime may measure and not prevent, so each program stays until it is ended.
	for what, code := range map[string]string{
		"alone":           "kept = hoard(200)",
		"with its files":  "with open('/tmp/big', 'wb') as f:\n    for _ in range(80):\n        f.write(b'x' * (1 << 20))\nkept = hoard(80)",
		"in shared pages": "import mmap\nkept = mmap.mmap(-1, 200 << 20)\nfor _ in range(200):\n    kept.write(b'x' * (1 << 20))",
	} {
		p := s.start(s.python(hoard + code + "\ntime.sleep(20)"))
		if _, exit := p.finish(); !exit.OutOfMemory || exit.Code == 0 {
			s.Errorf("a program that takes too much memory %s ended with %+v: %s", what, exit, p.stderr)
		}
	}
}

// processes fills two containers at once, as each has the whole limit to itself.
func (s suite) processes() {
	spec := s.python(`
import threading
for count in range(1, 1000):
    try:
        if count % 2:
            threading.Thread(target=time.sleep, args=(1e6,), daemon=True).start()
        else:
            os.spawnv(os.P_NOWAIT, "/bin/sleep", ["sleep", "1000"])
    except (OSError, RuntimeError):
        break
print(count)
sys.stdin.read()`)
	for range 2 {
		s.start(spec).expect(fmt.Sprint(limits.Processes))
	}
}

func (s suite) disk() {
	spec := s.python(fails + `
def fill(path, megabytes):
    with open(path, "wb") as f:
        for _ in range(megabytes):
            f.write(b"x" * (1 << 20))

for folder in ("/work", "/tmp"):
    fill(folder + "/fits", 3)
    assert fails(fill, folder + "/big", 2), folder
assert fails(fill, "/dev/shm/big", 80)
`)
	spec.Limits.Disk = 4 << 20
	s.start(spec).succeeds()

	// Empty folders take no space. Either their number is limited, or their memory counts.
	spec.Command = s.python(fails + `assert any(fails(os.mkdir, "/work/%d" % n) for n in range(10**6))`).Command
	p := s.start(spec)
	if _, exit := p.finish(); exit.Code != 0 && !exit.OutOfMemory {
		s.Errorf("a million folders ended with %+v: %s", exit, p.stderr)
	}
}
