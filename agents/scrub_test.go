package agents

import "testing"

func TestScrubMakesTwoRunsAlike(t *testing.T) {
	for _, runs := range [][2]string{
		{"<cart.Item object at 0x7f3a1c2b9d60>", "<cart.Item object at 0x55d0c81e2f10>"},
		{"assert <cart.Ite...7f3a1c2b9d60> == 1", "assert <cart.Ite...7f99e01a44f0> == 1"},
		{"<MagicMock name='open' id='140230118232'>", "<MagicMock name='open' id='139871003316'>"},
		{"<Thread(Thread-1, started 140230118232832)>", "<Thread(Thread-1, started 139871003316544)>"},
		{"expected:<shop.Cart@1b6d3586> but was:<[I@4554617>", "expected:<shop.Cart@74a14482> but was:<[I@1540e19d>"},
		{"Cart$$Lambda$14/0x0000000800c01a18@5ca881b5", "Cart$$Lambda$15/0x0000000800c02000@24d46ca6"},
		{"'/tmp/pytest-of-me/pytest-3/test_a0/x.txt'", "'/tmp/pytest-of-you/pytest-17/test_a0/x.txt'"},
		{"No such file: '/tmp/tmpk3_x9q2a/out.txt'", "No such file: '/tmp/tmp0b7zzw1m/out.txt'"},
		{"/tmp/junit8812340971/cart4471120098.csv", "/tmp/junit120397712/cart99120031.csv"},
		{"http://127.0.0.1:41873/get", "http://127.0.0.1:36001/get"},
		{"job 0b9e2c1a-7d3f-4a55-9c01-2f6a8e4b7d10", "job f31c77aa-0e12-4b9d-8a3e-51c0d9e6f2b4"},
		{"Ran 1 test in 0.004s (pid 31)", "Ran 1 test in 1.250s (pid 207)"},
	} {
		if a, b := Scrub(runs[0]), Scrub(runs[1]); a != b {
			t.Errorf("%q differs from %q", a, b)
		}
	}
}

func TestScrubKeepsWhatATestCompares(t *testing.T) {
	for _, text := range []string{
		"assert 0xff00ff == 0xDEADBEEF",
		"assert '1.5s' == '2.0s'",
		"assert 1234567890 == 12.5",
		"mail bob@facade.example",
		"open('/tmp/report.txt')",
		"http://localhost:8080/",
		"cart/total.py:12: in total",
	} {
		if got := Scrub(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
