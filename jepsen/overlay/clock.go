package overlay

// ClockVariable names, in the environment of a skewed build, a file of one
// native int64: the seconds by which its wall clock is off.
const ClockVariable = "JEPSEN_CLOCK_FILE"

// SkewedClock edits package time itself, so that TLS, Raft and gossip see the
// wrong time too. The file is mapped, so the clock can jump while the node
// runs. The monotonic clock stays right, as it does on a real machine.
func SkewedClock() []Edit {
	const file = "$GOROOT/src/time/time.go"
	return []Edit{
		{file, "\t_ \"unsafe\"", "\t\"syscall\"\n\t\"unsafe\""},
		{file, "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n", `func Now() Time {
	sec, nsec, mono := runtimeNow()
	sec += *skewSeconds
`},
		{file, "\nfunc unixTime(", `
var skewSeconds = func() *int64 {
	path, _ := syscall.Getenv("` + ClockVariable + `")
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		panic("open ` + ClockVariable + `: " + err.Error())
	}
	page, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic("map ` + ClockVariable + `: " + err.Error())
	}
	return (*int64)(unsafe.Pointer(&page[0]))
}()

func unixTime(`},
	}
}
