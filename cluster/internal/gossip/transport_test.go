package gossip

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/quiet"
	"github.com/linkraft/linkraft/codec"
)

const secret = "the secret of the pools in these tests"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, id string) *Pool {
	p := must(Open(Config{Addr: "127.0.0.1:0", Secrets: []string{secret}, Self: codec.Announcement{ID: id}, Log: quiet.New(nil)}))
	t.Cleanup(func() { p.Close() })
	return p
}

// relabelled is a genuine message under the older cipher's number, which would take its last byte for padding.
func relabelled(header []byte) []byte {
	sealer := must(cipher.NewGCM(must(aes.NewCipher(must(newKeyring([]string{secret})).GetPrimaryKey()))))
	nonce := make([]byte, sealer.NonceSize())
	return sealer.Seal(slices.Concat(header, []byte{0}, nonce), nonce, []byte(strings.Repeat("\xff", 32)), header)
}

func TestAMessageWithItsCipherChangedStopsNoNode(t *testing.T) {
	p := open(t, "a")
	datagram := relabelled(nil)
	stream := relabelled(binary.BigEndian.AppendUint32([]byte{sealedStream}, uint32(len(datagram))))

	udp := must(net.Dial("udp", p.Addr()))
	defer udp.Close()
	must(udp.Write(datagram))

	for _, size := range []int{len(stream), 1} {
		conn := must(net.Dial("tcp", p.Addr()))
		for piece := range slices.Chunk(stream, size) {
			conn.Write(piece) // the node may have hung up
		}
		io.Copy(io.Discard, conn)
		conn.Close()
	}

	seed := must(net.Listen("tcp", "127.0.0.1:0"))
	defer seed.Close()
	go func() {
		if conn, err := seed.Accept(); err == nil {
			defer conn.Close()
			conn.Write(stream)
			io.Copy(io.Discard, conn)
		}
	}()
	if err := p.join(t.Context(), seed.Addr().String()); err == nil || !strings.Contains(err.Error(), errNotSealed.Error()) {
		t.Errorf("joining a seed that answers with it: %v", err)
	}

	// Datagrams are read in order, so an answer to a later one shows that the first was survived.
	other := open(t, "b")
	if err := other.join(t.Context(), p.Addr()); err != nil {
		t.Fatal(err)
	}
	addr := net.UDPAddrFromAddrPort(netip.MustParseAddrPort(p.Addr()))
	for deadline := time.Now().Add(time.Minute); ; {
		_, err := other.list.Ping(p.list.LocalNode().Name, addr)
		if err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
