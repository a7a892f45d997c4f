package apptainer

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// denied are the calls that need no capability and that a container engine refuses
// too: they reach the user's keys, make namespaces, or open much of the kernel.
var denied = []uint32{
	unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY,
	unix.SYS_UNSHARE, unix.SYS_SETNS,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	unix.SYS_MOVE_PAGES, unix.SYS_MIGRATE_PAGES, unix.SYS_QUOTACTL,
}

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "ppc64le": unix.AUDIT_ARCH_PPC64LE}

// seccompFilter returns a classic BPF program, or nil on an architecture that it does
// not know. Not every Apptainer is built with seccomp, so enter.py installs it.
func seccompFilter() []byte {
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return nil
	}
	const (
		load, answer            = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
		equal, atLeast, anyBit  = unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_JMP | unix.BPF_JSET
		number, arch, argument0 = 0, 4, 16
		refuse, absent          = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM), unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
		// x32 calls have their own numbers, from here on.
		x32 = 0x40000000
	)
	program := []unix.SockFilter{
		{Code: load, K: arch}, {Code: equal, K: architecture, Jt: 1}, {Code: answer, K: absent},
		{Code: load, K: number}, {Code: atLeast, K: x32, Jf: 1}, {Code: answer, K: absent},
		// The flags of clone3 cannot be seen from here. Libraries fall back to clone.
		{Code: equal, K: unix.SYS_CLONE3, Jf: 1}, {Code: answer, K: absent},
	}
	for _, call := range denied {
		program = append(program, unix.SockFilter{Code: equal, K: call, Jf: 1}, unix.SockFilter{Code: answer, K: refuse})
	}
	for _, rule := range []struct {
		call  uint32
		test  uint16
		value uint32
	}{
		{unix.SYS_CLONE, anyBit, unix.CLONE_NEWUSER},
		// A network namespace does not cut off a virtual machine's host.
		{unix.SYS_SOCKET, equal, unix.AF_VSOCK},
	} {
		program = append(program, []unix.SockFilter{
			{Code: equal, K: rule.call, Jf: 4}, {Code: load, K: argument0},
			{Code: rule.test, K: rule.value, Jf: 1}, {Code: answer, K: refuse}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
		}...)
	}
	data, _ := binary.Append(nil, binary.NativeEndian, append(program, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}))
	return data
}
